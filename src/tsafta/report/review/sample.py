"""`review.json`: the masked records of a run that were sampled for review."""

from pathlib import Path
from typing import Any

import msgspec

from tsafta.core.catalog import Catalog
from tsafta.errors import UsageError
from tsafta.report.review.command import Invocation
from tsafta.report.sampling.examples import ExamplesByGroup
from tsafta.report.sampling.strata import is_reviewable

SAMPLE_FILE = "review.json"
FORMAT_VERSION = 1


class Language(msgspec.Struct):
    """A target language. Its `companions` are the languages that its speakers mix in."""

    label: str
    name: str
    countries: tuple[str, ...] = ()
    companions: list["Language"] = []


class ReviewSample(msgspec.Struct):
    """The contents of `review.json`.

    Attributes:
        steps: The names in the funnel.
        target_languages: The languages to keep in each text of a record.
        limits: The limit of each rule, by the name of its score.
        stratum_sizes: The number of records in each stratum.
        examples: The records that were sampled from each stratum.
        catalog: The run's rules and codes, so that a review needs no file of a user's step. It
            is None in older files, which only have the codes of built-in steps.
        invocation: What the command that repeats the run needs, besides its settings.
    """

    format_version: int
    job: str
    steps: list[str]
    target_languages: list[list[Language]] = msgspec.field(name="sides")
    limits: dict[str, int | float]
    stratum_sizes: dict[str, int] = msgspec.field(name="sizes")
    examples: ExamplesByGroup
    catalog: Catalog | None = None
    invocation: Invocation | None = None


class _VersionHeader(msgspec.Struct):
    format_version: int


def join_language_names(languages: list[Language]) -> str:
    """Return the names as alternatives, such as "Hausa or Yoruba"."""
    return " or ".join(language.name for language in languages) or "any language"


def build_review_sample(
    report: dict[str, Any],
    target_languages: list[list[Language]],
    examples: ExamplesByGroup,
    catalog: Catalog,
    invocation: Invocation | None = None,
) -> ReviewSample:
    """Select the random examples of each reviewable stratum."""
    evidence = report["evidence"]
    sizes = evidence["strata"] | {f"edited/{code}": size for code, size in report["edits"].items()}
    by_stratum = {group.removeprefix("random/"): members for group, members in examples.items()}
    strata = [name for name in sizes if name in by_stratum and is_reviewable(name, catalog)]
    sentence_sizes = report.get("corpus", {}).get("strata", {})
    return ReviewSample(
        format_version=FORMAT_VERSION,
        job=report["job"],
        steps=[entry["step"] for entry in report["funnel"]],
        target_languages=target_languages,
        limits={name: histogram["limit"] for name, histogram in evidence["measures"].items()},
        stratum_sizes={name: sizes[name] for name in strata}
        | {f"sentences/{name}": size for name, size in sentence_sizes.items()},
        examples={name: by_stratum[name] for name in strata},
        catalog=catalog,
        invocation=invocation,
    )


def read_review_sample(run_directory: Path) -> ReviewSample:
    """Read the `review.json` of a finished run.

    Raises:
        UsageError: The file is missing, damaged, or in a newer format.
    """
    path = run_directory / SAMPLE_FILE
    if not path.is_file() or not (run_directory / "report.json").is_file():
        raise UsageError(
            f"{run_directory} contains no finished run with a {SAMPLE_FILE}. Pass the local --out "
            "directory of clean, audit or mine."
        )
    content = path.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_VersionHeader).format_version
        if version > FORMAT_VERSION:
            raise UsageError(
                f"{path} has format version {version} and was written by a newer tsafta. "
                "Upgrade tsafta to review it."
            )
        return msgspec.json.decode(content, type=ReviewSample)
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged: {error}. Repeat the run.") from None
