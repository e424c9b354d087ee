"""The dataset card of `split`."""

from collections.abc import Iterator, Sequence
from typing import Any

from tsafta.languages.profile import Profile
from tsafta.pipeline.run_directory import SPLIT_NAMES
from tsafta.report.card import body
from tsafta.report.card.front_matter import format_front_matter, split_card
from tsafta.report.card.licence import format_licence_section, get_licence_summary
from tsafta.report.card.metadata import build_front_matter
from tsafta.report.card.quoting import escape_markdown, format_table

HUB_SPLIT_NAMES = dict(zip(SPLIT_NAMES, ("train", "validation", "test"), strict=True))


def render_split_card(
    report: dict[str, Any], profiles: Sequence[Profile], runs: Sequence[dict[str, Any]]
) -> str:
    """Return the `README.md` of a split.

    Args:
        report: The report of the split.
        profiles: The languages of the records, as far as they are known.
        runs: The reports of the runs that the records are from.
    """
    written, settings = report["written"], report["settings"]["split"]
    labels = sorted({key for name in SPLIT_NAMES for key in written[name].get("by_language", ())})
    # `datasets` would infer the types from train alone.
    kept = written["train"] | {"by_language": labels, "features_inferable": False}
    is_pairs = report["settings"]["run"]["source_lang"] or any(r["job"] == "audit" for r in runs)
    as_run = report | {"job": "audit" if is_pairs else "clean", "written": {"kept": kept}}
    title = body.format_title(as_run, profiles)
    metadata = split_card(build_front_matter(as_run, profiles, title))[0]
    if not profiles:
        del metadata["language"], metadata["multilinguality"]
    for config in metadata["configs"]:
        config["data_files"] = list(_iter_data_files(config, written))
    group_by = "".join(f", or with an equal {escape_markdown(n)}" for n in settings["group_by"])
    parts = [
        format_front_matter(metadata),
        f"# {escape_markdown(title)}",
        f"{report['kept']:,} records, divided by `tsafta split` (version {report['tsafta']}) "
        f"on {report['started'][:10]}.",
        body.format_totals(report),
        "## Splits",
        format_table(
            ["split", "directory", "records"],
            [(HUB_SPLIT_NAMES[name], name, report["split"][name]) for name in SPLIT_NAMES],
        ),
        f"Records with equal or similar texts (threshold {settings['threshold']}){group_by} are in "
        f"one split. The seed was {settings['seed']}.",
        format_table(["set aside as", "records"], report["reasons"].items()),
        *(part for run in runs for part in (*body.render_sources(run), *body.render_steps(run))),
        *(() if runs else body.render_sources(report)),
        *body.render_fields(as_run),
        *body.render_limits(report["split"]["masked"], runs),
        format_licence_section(get_licence_summary(report)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _iter_data_files(config: dict[str, Any], written: dict[str, Any]) -> Iterator[dict[str, str]]:
    """Yield a run's file pattern for each split that has records: `datasets` rejects the others."""
    pattern, label = config["data_files"][0]["path"].removeprefix("kept"), config["config_name"]
    for name, hub_name in HUB_SPLIT_NAMES.items():
        if written[name]["records"] and label in ("default", *written[name].get("by_language", ())):
            yield {"split": hub_name, "path": name + pattern}
