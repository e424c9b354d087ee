"""Writes `report.html`, and the `review.json` that `tsafta review` opens."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from tsafta.core.catalog import Catalog
from tsafta.core.collector import Collector
from tsafta.core.task_context import STAGING_DIRECTORY
from tsafta.languages.codes import get_english_name
from tsafta.languages.profile import Profile
from tsafta.report.adult_content import select_adult_texts
from tsafta.report.charts import build_chart, build_rule_chart
from tsafta.report.html import render_template
from tsafta.report.review.command import load_invocation
from tsafta.report.review.sample import (
    SAMPLE_FILE,
    Language,
    build_review_sample,
    join_language_names,
)
from tsafta.report.sampling.axis import BIN_COUNT, LENGTH_AXIS
from tsafta.report.sampling.collector import EXAMPLES_FILE, ReportSampler
from tsafta.report.sampling.examples import Example, ExamplesByGroup
from tsafta.report.sampling.groups import LARGEST_CLUSTERS
from tsafta.report.site_examples import load_site_examples
from tsafta.report.summary import mask_report
from tsafta.runtime.storage import Storage
from tsafta.steps.clean.spam import ADULT
from tsafta.text.characters import Folding

PAGE_FILE = "report.html"
# For each code:
MAX_NEAREST_EXAMPLES = 4
MAX_RANDOM_EXAMPLES = 3
MAX_EDIT_EXAMPLES = 3
MAX_LANGUAGES = 12


class TitledExample(NamedTuple):
    """An example, and the heading under which the page lists it."""

    title: str
    example: Example


def write_staged_pages(
    report: dict[str, Any], collectors: Sequence[Collector], work_storage: Storage
) -> None:
    """Write both files to the staging directory, if `collectors` includes a `ReportSampler`."""
    sampler = next((item for item in collectors if isinstance(item, ReportSampler)), None)
    if sampler is None:
        return
    is_run_masked = any(entry["step"] == sampler.privacy.name for entry in report["funnel"])
    if not is_run_masked:  # users share the page, so it is always masked
        report = mask_report(report, sampler.privacy.mask_strings)
    examples = msgspec.msgpack.decode(work_storage.read(EXAMPLES_FILE), type=ExamplesByGroup)
    catalog = sampler.context.catalog
    target_languages = [
        [_describe_language(profile, report["job"]) for profile in profiles]
        for profiles in sampler.context.target_languages
    ]
    evidence = report["evidence"]
    reason_examples = {
        code: _select_finding_examples(examples, "removed", code) for code in report["reasons"]
    }
    flag_examples = {
        code: _select_finding_examples(examples, "flagged", code) for code in report["flags"]
    }
    edit_examples = {code: _select_edit_examples(examples, code) for code in report["edits"]}
    kept_examples = _select_kept_examples(examples)
    cluster_examples = examples.get(LARGEST_CLUSTERS, [])
    site_examples = load_site_examples(work_storage, sampler.privacy)
    moved_examples = {name: group for name, group in examples.items() if name.startswith("moved/")}
    groups = (*reason_examples.values(), *flag_examples.values(), *edit_examples.values())
    shown_examples = [
        *(example for group in (*groups, kept_examples) for _, example in group),
        *(example for group in (cluster_examples, *site_examples.values()) for example in group),
        *(example for group in moved_examples.values() for example in group),
    ]
    page = render_template(
        "report.html",
        report=report,
        catalog=catalog,
        language_names=list(map(join_language_names, target_languages)),
        is_run_masked=is_run_masked,
        funnel=_build_funnel(report, catalog),
        reason_examples=reason_examples,
        flag_examples=flag_examples,
        edit_examples=edit_examples,
        kept_examples=kept_examples,
        cluster_examples=cluster_examples,
        site_examples=site_examples,
        moved_examples=moved_examples,
        adult_records=_find_adult_records(shown_examples, sampler.context.folding),
        score_charts=[
            build_rule_chart(catalog.rules[name], histogram)
            for name, histogram in evidence["measures"].items()
        ],
        length_charts=[
            build_chart("Length in characters", LENGTH_AXIS, counts, [0] * BIN_COUNT)
            for counts in evidence["lengths"]
        ],
        detected_languages=_list_detected_languages(report.get("language", {})),
    )
    invocation = load_invocation(work_storage, len(report["inputs"]), sampler.privacy.mask_strings)
    sample = build_review_sample(report, target_languages, examples, catalog, invocation)
    work_storage.write(f"{STAGING_DIRECTORY}/{PAGE_FILE}", page.encode())
    work_storage.write(f"{STAGING_DIRECTORY}/{SAMPLE_FILE}", msgspec.json.encode(sample))


def _find_adult_records(examples: Sequence[Example], folding: Folding) -> set[int]:
    """Return the record indices of the examples that have an `adult` finding or adult terms."""

    def iter_texts(example: Example) -> Iterable[str]:
        passages = (*example.texts, *example.unedited_texts, *example.representative_texts)
        return (passage.text for passage in passages)

    adult_texts = select_adult_texts((t for item in examples for t in iter_texts(item)), folding)
    return {
        example.record_index
        for example in examples
        if not adult_texts.isdisjoint(iter_texts(example))
        or any(finding.code == ADULT.name for finding in example.findings)
    }


def _describe_language(profile: Profile, job_name: str) -> Language:
    """Only the review of `mine` offers the companion languages as answers."""
    codes = profile.companions if job_name == "mine" else ()
    companions = [Language(code, get_english_name(code)) for code in codes]
    return Language(profile.label, profile.name or profile.code, profile.countries, companions)


def _build_funnel(report: dict[str, Any], catalog: Catalog) -> list[dict[str, Any]]:
    """Add to each funnel entry its `removed` count and its `reasons`."""
    step_by_reason = {code: declaration.step for code, declaration in catalog.reasons.items()}
    funnel, previous_count = [], report["read"]
    for entry in report["funnel"]:
        reasons = [code for code in report["reasons"] if step_by_reason.get(code) == entry["step"]]
        funnel.append(entry | {"removed": previous_count - entry["remaining"], "reasons": reasons})
        previous_count = entry["remaining"]
    return funnel


def _select_finding_examples(
    examples: ExamplesByGroup, kind: str, code: str
) -> list[TitledExample]:
    """Select the examples nearest to the limit, if the code has one, and then random ones."""
    nearest = examples.get(f"nearest/{kind}/{code}", [])
    random = examples.get(f"random/{kind}/{code}", [])
    findings = (finding for example in nearest for finding in example.findings)
    if any(finding.limit for finding in findings if finding.code == code):
        return _take_distinct_examples(
            ("Near the threshold", nearest, MAX_NEAREST_EXAMPLES),
            ("At random", random, MAX_RANDOM_EXAMPLES),
        )
    simplest_first = sorted([*nearest, *random], key=lambda example: len(example.findings))
    return _take_distinct_examples(("", simplest_first, MAX_NEAREST_EXAMPLES + MAX_RANDOM_EXAMPLES))


def _select_edit_examples(examples: ExamplesByGroup, code: str) -> list[TitledExample]:
    """Prefer texts with few other edits, in which this edit is easy to see."""
    candidates = sorted(examples.get(f"edited/{code}", []), key=lambda example: len(example.edits))
    return _take_distinct_examples(("", candidates, MAX_EDIT_EXAMPLES))


def _select_kept_examples(examples: ExamplesByGroup) -> list[TitledExample]:
    near_groups = [group for name, group in examples.items() if name.startswith("random/near/")]
    interleaved = [
        group[index]
        for index in range(MAX_RANDOM_EXAMPLES)
        for group in near_groups
        if index < len(group)
    ]
    return _take_distinct_examples(
        ("At random", examples.get("random/kept", []), MAX_RANDOM_EXAMPLES),
        ("Near a threshold", interleaved, MAX_RANDOM_EXAMPLES),
    )


def _take_distinct_examples(*sections: tuple[str, list[Example], int]) -> list[TitledExample]:
    """Take examples from each (title, candidates, maximum count), and skip repeated texts."""
    selected: dict[tuple[str, ...], TitledExample] = {}
    for title, candidates, max_count in sections:
        capacity = len(selected) + max_count
        for example in candidates:
            if len(selected) < capacity:
                texts = tuple(passage.text or example.id for passage in example.texts)
                selected.setdefault(texts, TitledExample(title, example))
    return list(selected.values())


def _list_detected_languages(section: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {
            "label": label,
            "name": "Unknown" if label[:3] == "und" else get_english_name(label.partition("_")[0]),
            "read": read_count,
            "kept": section["kept"].get(label, 0),
        }
        for label, read_count in list(section.get("found", {}).items())[:MAX_LANGUAGES]
    ]
