"""`report.json`: the counts, warnings, inputs and settings of a run."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from tsafta.core.catalog import READ_STEP
from tsafta.languages.codes import get_english_name
from tsafta.pipeline.planner import Pipeline
from tsafta.pipeline.runner import RunTotals
from tsafta.pipeline.shards import ShardPlan
from tsafta.redaction import redact_message, redact_settings
from tsafta.version import __version__

FORMAT_VERSION = 1


def build_report(
    job_name: str,
    pipeline: Pipeline,
    totals: RunTotals,
    plan: ShardPlan,
    settings: dict[str, Any],
    start_time: float,
    elapsed_seconds: float,
) -> dict[str, Any]:
    """Build the contents of `report.json`, with credentials redacted and personal data masked.

    Args:
        job_name: The command that ran, such as `clean`.
        pipeline: The steps of the run.
        totals: The counts and collector summaries of all shards.
        plan: The inputs and their shards.
        settings: The effective settings, by section.
        start_time: Seconds since the Unix epoch.
        elapsed_seconds: The duration of the run.
    """
    read_count, removed_count = totals.file_record_counts.total(), totals.reasons.total()
    sections = {name: summary.section for name, summary in totals.summaries.items()}
    warnings = [*plan.warnings, *totals.warnings]
    warnings += [text for summary in totals.summaries.values() for text in summary.warnings]
    if not read_count:
        warnings.append("The input holds no records.")
    if removed_count > read_count / 2:
        language_counts = Counter((sections.get("language") or {}).get("found", {}))
        warnings.append(_describe_high_removal_rate(read_count, totals.reasons, language_counts))
    step_names = [READ_STEP, *(step.name for step in pipeline.all_steps if not step.is_internal)]
    report = {
        "tsafta": __version__,
        "format_version": FORMAT_VERSION,
        "job": job_name,
        "started": datetime.fromtimestamp(start_time, UTC).isoformat(timespec="seconds"),
        "seconds": round(elapsed_seconds, 2),
        "read": read_count,
        "kept": read_count - removed_count,
        "removed": removed_count,
        "funnel": [{"step": name, "remaining": totals.remaining[name]} for name in step_names],
        "reasons": _sort_by_count(totals.reasons),
        "edits": _sort_by_count(totals.edits),
        "flags": _sort_by_count(totals.flags),
        **({"moved": _list_moves(totals.outcome_changes)} if settings["run"]["reuse"] else {}),
        "warnings": list(dict.fromkeys(map(redact_message, warnings))),
        **{name: section for name, section in sections.items() if section is not None},
        "inputs": [
            description | {"records": totals.file_record_counts[file_index]}
            for file_index, description in enumerate(plan.inputs)
        ],
        "written": totals.written,
        "settings": redact_settings(settings),
    }
    return mask_report(report, pipeline.mask_strings)


def mask_report(
    report: dict[str, Any], mask_strings: Callable[[list[str]], list[str]]
) -> dict[str, Any]:
    """Mask every key and string value except checksums, in one call of `mask_strings`."""
    distinct_strings: dict[str, str] = {}
    _map_strings(report, lambda text: distinct_strings.setdefault(text, text))
    replacements = dict(zip(distinct_strings, mask_strings(list(distinct_strings)), strict=True))
    return _map_strings(report, replacements.__getitem__)


def _map_strings(value: Any, transform: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {
            _map_strings(key, transform): item if key == "sha256" else _map_strings(item, transform)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_map_strings(item, transform) for item in value]
    return transform(value) if isinstance(value, str) else value


def _sort_by_count(counts: Counter[Any]) -> dict[Any, int]:
    """Sort by descending count, then by key. Drop zero counts."""
    return dict(sorted((+counts).items(), key=lambda item: (-item[1], item[0])))


def _list_moves(counts: Counter[tuple[str, str]]) -> list[dict[str, Any]]:
    return [
        {"before": old_outcome, "now": new_outcome, "records": count}
        for (old_outcome, new_outcome), count in _sort_by_count(counts).items()
    ]


def _describe_high_removal_rate(
    read_count: int, reason_counts: Counter[str], language_counts: Counter[str]
) -> str:
    reason, count = next(iter(_sort_by_count(reason_counts).items()))
    warning = (
        f"{reason_counts.total() / read_count:.0%} of the input was removed, "
        f"mostly as {reason} ({count:,} of {read_count:,} records)."
    )
    if language_counts:
        label, count = next(iter(_sort_by_count(language_counts).items()))
        code = label.partition("_")[0]
        name = "no known language" if code == "und" else get_english_name(code)
        warning += f" The language found most is {label} ({name}), in {count:,} records."
    return warning
