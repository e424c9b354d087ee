"""The card's front matter: https://huggingface.co/docs/hub/datasets-cards"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from tsafta.io.schemas import has_json_feature
from tsafta.io.writer import COMPRESSION_SUFFIXES
from tsafta.languages.codes import get_shortest_code
from tsafta.languages.profile import Profile
from tsafta.report.card.front_matter import format_front_matter, split_card
from tsafta.report.card.licence import build_licence_metadata, get_licence_summary
from tsafta.text.masks import MASK_PATTERN

SIZE_LABELS = ("1K", "10K", "100K", "1M", "10M", "100M", "1B", "10B", "100B", "1T")
NO_QUOTING = 3  # `csv.QUOTE_NONE`


def build_front_matter(report: dict[str, Any], profiles: Sequence[Profile], title: str) -> str:
    """Return the YAML block with the languages, licences, data files and features of a run."""
    is_pairs = report["job"] == "audit"
    codes = list(dict.fromkeys(filter(None, map(_get_language_code, profiles))))
    multilinguality = (
        "monolingual" if len({profile.code for profile in profiles}) == 1 else "multilingual"
    )
    output, features = report["settings"]["output"], select_features(report)
    labels = list(report["written"]["kept"].get("by_language", ()))
    configs = [_build_config(output, "default", "kept/*" if labels else "kept")]
    configs += [_build_config(output, label, f"kept/{label}") for label in labels]
    metadata = {
        "pretty_name": title,
        "language": codes,
        **build_licence_metadata(get_licence_summary(report)),
        "multilinguality": ["translation" if is_pairs else multilinguality],
        "task_categories": ["translation" if is_pairs else "text-generation"],
        "tags": ["tsafta"],
        "size_categories": [_get_size_category(report["kept"])],
        "configs": configs,
    }
    if features and output["format"] in ("jsonl", "tmx"):
        infos = [{"config_name": config["config_name"], "features": features} for config in configs]
        metadata["dataset_info"] = infos if labels else {"features": features}
    elif features:  # only a config's features reach the CSV parser, which would read 007 as 7
        for config in configs:
            config["features"] = features
    return format_front_matter(metadata)


def select_features(report: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the features that the card declares; none where `datasets` must infer them."""
    features = report["written"]["kept"].get("features", [])
    if MASK_PATTERN.search(
        str(features)
    ):  # a masked field name may differ from the name in the files
        return []
    # `datasets` before 4.7 rejects a card with `dtype: json`, so the card declares that type only
    # if inference from the first records would fail.
    if has_json_feature(features) and report["written"]["kept"].get("features_inferable", True):
        return []
    return features


def add_subdirectory_pattern(card: str) -> str:
    """Return the card with its data file patterns changed from `/part-` to `/*/part-`."""
    metadata, body = split_card(card)
    return f"{format_front_matter(metadata).replace('/part-', '/*/part-')}\n{body}"


def _get_language_code(profile: Profile) -> str | None:
    """Return the shortest ISO 639 code of `profile`: the Hub accepts no other codes."""
    two_letter_codes = (alias for alias in profile.aliases if re.fullmatch("[a-z]{2}", alias))
    return next(two_letter_codes, None) or get_shortest_code(profile.code)


def _get_size_category(record_count: int) -> str:
    """Return the Hub's size category, such as `1K<n<10K`."""
    index = bisect_right([10 ** (power + 3) for power in range(len(SIZE_LABELS))], record_count)
    if index == len(SIZE_LABELS):
        return f"n>{SIZE_LABELS[-1]}"
    return f"{SIZE_LABELS[index - 1]}<n<{SIZE_LABELS[index]}" if index else f"n<{SIZE_LABELS[0]}"


def _build_config(output: dict[str, Any], name: str, directory: str) -> dict[str, Any]:
    """List the kept files explicitly, or `datasets` also loads `removed/` and the report."""
    suffix = {"lines": "tsv", "tmx": "jsonl"}.get(output["format"], output["format"])
    compression_suffix = "" if suffix == "parquet" else COMPRESSION_SUFFIXES[output["compression"]]
    data_files = [{"split": "train", "path": f"{directory}/part-*.{suffix}{compression_suffix}"}]
    config: dict[str, Any] = {"config_name": name, "data_files": data_files}
    if suffix in ("csv", "tsv"):  # "null" and "NA" are texts, not missing values
        config |= {"keep_default_na": False, "na_values": [""]}
    if suffix == "tsv":
        config |= {"sep": "\t", "quoting": NO_QUOTING}
    return config
