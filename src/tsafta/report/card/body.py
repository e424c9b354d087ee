"""Render the dataset card from a report in which personal data is already masked."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from tsafta.io.schemas import has_json_feature
from tsafta.languages.profile import Profile
from tsafta.provenance.accounting import UNLISTED
from tsafta.report.card.licence import format_licence_section, get_licence_summary
from tsafta.report.card.metadata import build_front_matter, select_features
from tsafta.report.card.quoting import escape_markdown, format_table
from tsafta.steps.split.input_runs import is_masked

CARD = "README.md"
MAX_INPUT_ROWS = 30
MAX_TITLE_LANGUAGES = 3
HUB_MODEL = re.compile(r"\w[\w.-]*/[\w.-]+")
MAX_SETTING_LENGTH = 200
FIELD_DESCRIPTIONS = {
    "id": "the input's id, else its file and record number",
    "text": "the cleaned text",
    "source": "the source text",
    "target": "its translation",
    "language": "the language found; und where the text is too short to tell",
    "language_score": "its probability",
    "foreign_lines": "lines in another language, moved out of the text",
    "quality_score": "0 (junk) to 1 (clean prose)",
    "cluster_size": "the number of duplicates that this record represents, including itself",
    "dialect_score": "how likely the text is to hold the dialect",
    "markers": "the words that indicate the dialect",
    "spans": "the language of each passage, in characters of the text",
    "code_switched": "whether the text mixes languages",
    "region": "the region that its words point to, if any",
    "text_unified": "the text with each dialect word in its usual spelling",
    "edits": "what changed the text",
    "flags": "findings that did not remove the record",
}


def render_card(report: dict[str, Any], profiles: Sequence[Profile]) -> str:
    """Return the `README.md` of a run, whose target languages have `profiles`."""
    title = format_title(report, profiles)
    parts = [
        build_front_matter(report, profiles, title),
        f"# {escape_markdown(title)}",
        f"{report['kept']:,} records, kept of {report['read']:,} by `tsafta {report['job']}` "
        f"(version {report['tsafta']}) on {report['started'][:10]}.",
        format_totals(report),
        *render_sources(report),
        *render_steps(report),
        *render_fields(report),
        *render_limits(is_masked(report), [report]),
        format_licence_section(get_licence_summary(report)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def format_title(report: dict[str, Any], profiles: Sequence[Profile]) -> str:
    """Return the name of the dataset."""
    names = list(dict.fromkeys(profile.name or profile.code for profile in profiles))
    subject = "Multilingual" if len(names) > MAX_TITLE_LANGUAGES else " and ".join(names) or "Text"
    return subject + (" translation pairs" if report["job"] == "audit" else " corpus")


def format_totals(report: dict[str, Any]) -> str:
    """Return the sentence on the size of the text; empty if a batch was not counted."""
    totals = report.get("totals", {})
    if totals.get("records") != report["kept"]:
        return ""
    sentence = f"The text has {totals['words']:,} words and {totals['characters']:,} characters."
    if tokenizer := report["settings"]["output"].get("tokenizer"):
        is_hub_name = HUB_MODEL.fullmatch(tokenizer) and not tokenizer.endswith(".json")
        name = escape_markdown(tokenizer if is_hub_name else _format_setting(tokenizer))
        sentence += f" The tokenizer {name} makes {totals['tokens']:,} tokens of it."
    return sentence


def render_sources(report: dict[str, Any]) -> Iterator[str]:
    """Yield the section on the sources and the inputs."""
    yield "## Sources"
    keys = ("name", "url", "version", "collected_at", "license", "read", "kept")
    entries = report.get("sources", {}).get("by_source", [])
    if any(entry["name"] != UNLISTED.name for entry in entries):
        titles = ["source", "address", "version", "collected", "licence as stated", "read", "kept"]
        yield format_table(titles, ([entry[key] for key in keys] for entry in entries))
    inputs = report["inputs"]
    rows = [(entry["name"], entry["records"], entry["sha256"]) for entry in inputs[:MAX_INPUT_ROWS]]
    yield format_table(["input", "records", "SHA-256"], rows)
    if len(inputs) > MAX_INPUT_ROWS:
        yield f"There were {len(inputs) - MAX_INPUT_ROWS:,} more inputs."


def render_steps(report: dict[str, Any]) -> Iterator[str]:
    """Yield the section on the steps and their outcomes."""
    yield "## How it was made"
    rows, previous_count = [], report["read"]
    for stage in report["funnel"]:
        settings = report["settings"].get(stage["step"], {}).items()
        assignments = [
            f"{key}={_format_setting(value)}"
            for key, value in settings
            if value not in (None, [], ())
        ]
        rows.append(
            [
                stage["step"],
                previous_count - stage["remaining"],
                stage["remaining"],
                ", ".join(assignments),
            ]
        )
        previous_count = stage["remaining"]
    yield format_table(["step", "removed", "remaining", "settings"], rows)
    yield format_table(["removed as", "records"], report["reasons"].items())
    yield format_table(["edit", "kept records"], report["edits"].items())
    yield format_table(["flag", "kept records"], report["flags"].items())
    yield format_table(
        ["language", "kept records"], report.get("language", {}).get("kept", {}).items()
    )


def _format_setting(value: Any) -> str:
    """Format a setting's value. A path is reduced to its file name, to hide local directories."""
    if isinstance(value, list | tuple):
        joined = " ".join(map(_format_setting, value))
        return joined if len(joined) <= MAX_SETTING_LENGTH else f"({len(value):,} values)"
    if isinstance(value, str):
        without_query = re.sub(r"(?s)(://.*?)[?#].*", r"\1", value)
        return re.sub(r"(?s).*[/\\]", "", without_query.rstrip("/"))
    return str(value).lower()


def render_fields(report: dict[str, Any]) -> Iterator[str]:
    """Yield the section on the fields."""
    names = [feature["name"] for feature in report["written"]["kept"].get("features", ())]
    input_fields = () if report["job"] == "audit" else ("source", "target")
    if rows := [
        (name, "" if name in input_fields else FIELD_DESCRIPTIONS.get(name, "")) for name in names
    ]:
        yield "## Fields"
        yield format_table(["field", "meaning"], rows)
    if has_json_feature(select_features(report)):
        yield "A field has values of several types, so loading needs `datasets` 4.7 or later."


def render_limits(has_masking: bool, runs: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Yield the section on personal data. `runs` are the reports of the runs that cleaned it."""
    yield "## Personal data and limits"
    exempt_fields = dict.fromkeys(
        name for run in runs for name in run["settings"].get("privacy", {}).get("keep_fields", ())
    )
    if not runs:
        yield "It is **not** known whether personal data was masked."
    elif not has_masking:
        yield "Personal data was **not** masked."
    else:
        yield (
            "E-mail addresses and phone, IP, card, IBAN and identity numbers were masked where they"
            " were found. Names and postal addresses were not."
            + (
                f" Left as they were: {escape_markdown(', '.join(exempt_fields))}."
                if exempt_fields
                else ""
            )
        )
    yield "All checks were automatic. Some bad records remain, and some good ones were removed."
