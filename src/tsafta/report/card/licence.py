"""The licence metadata and the licence section of the card.

A `summary` is the result of `LicenceAccounting.summarize_corpus`.
"""

import re
from typing import Any

from tsafta.provenance.licences import UNKNOWN, get_licence
from tsafta.provenance.rights import compute_rights
from tsafta.report.card.front_matter import format_front_matter, split_card
from tsafta.report.card.quoting import escape_markdown, format_table

# The ids of https://huggingface.co/docs/hub/repositories-licenses that licences.toml can produce.
HUB_IDS = """afl-3.0 agpl-3.0 apache-2.0 bsd cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-nc-2.0
cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0 cc-by-nc-sa-3.0
cc-by-nc-sa-4.0 cc-by-nd-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc0-1.0 cdla-permissive-1.0
cdla-permissive-2.0 cdla-sharing-1.0 etalab-2.0 gfdl gpl gpl-2.0 gpl-3.0 isc lgpl lgpl-2.1 lgpl-3.0
mit mpl-2.0 odbl odc-by pddl unknown unlicense wtfpl"""
SINGLE_VERSION_IDS = {"cc0": "cc0-1.0"}
HEADING = "## Licence"


def get_licence_summary(report: dict[str, Any]) -> dict[str, Any]:
    """Return the summary of a run. Without the `sources` step, every licence is unknown."""
    if "sources" in report:
        return report["sources"]["corpus"]
    return {"licences": {"unknown": report["kept"]}, **compute_rights([get_licence(UNKNOWN)])}


def build_licence_metadata(summary: dict[str, Any]) -> dict[str, Any]:
    """Return the `license` key of the front matter and, for `other`, `license_name`."""
    names = dict.fromkeys(
        name for expression in summary["licences"] for name in expression.split(" AND ")
    )
    ids = list(dict.fromkeys(map(_get_hub_id, names))) or ["unknown"]
    metadata: dict[str, Any] = {"license": ids if len(ids) > 1 else ids[0]}
    if ids == ["other"]:
        metadata["license_name"] = "-and-".join(names).lower().replace(" ", "-")
    return metadata


def format_licence_section(summary: dict[str, Any]) -> str:
    """Return the Markdown section on licences, permitted uses and conditions."""
    uses = {"train": "train on it", "redistribute": "pass it on", "commercial": "commercial use"}
    parts = [
        HEADING,
        format_table(["licence", "records"], summary["licences"].items()),
        format_table(["use", "allowed"], [(title, summary[use]) for use, title in uses.items()]),
        "\n".join(f"- {escape_markdown(condition)}" for condition in summary["conditions"]),
        "These are the licences as they were stated to tsafta. This is not legal advice.",
    ]
    return "\n\n".join(filter(None, parts))


def replace_licences(card: str, summary: dict[str, Any]) -> str:
    """Replace the licence metadata and section of `card`, and preserve the user's other edits."""
    metadata, body = split_card(card)
    metadata.pop("license_name", None)
    front_matter = format_front_matter(metadata | build_licence_metadata(summary))
    body = re.sub(rf"(?ms)^{HEADING}\n.*?(?=^#|\Z)", "", body)
    return f"{front_matter}\n{body.rstrip()}\n\n{format_licence_section(summary)}\n"


def _get_hub_id(name: str) -> str:
    name = SINGLE_VERSION_IDS.get(name.lower(), name.lower()).removesuffix("-or-later")
    family = re.sub(r"-[\d.]+$", "", name)
    return next((hub_id for hub_id in (name, family) if hub_id in HUB_IDS.split()), "other")
