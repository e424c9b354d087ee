"""Merges the report of an appended batch into the report of the run."""

from collections import Counter
from itertools import pairwise
from typing import Any

import msgspec

from tsafta.pipeline.output import DATASETS_TYPES_PATH
from tsafta.pipeline.part_files import list_part_files
from tsafta.provenance.licences import parse_licences
from tsafta.provenance.rights import compute_rights
from tsafta.runtime.storage import Storage

Section = dict[str, Any]

# For each list of entries, by its key: the fields that identify an entry.
ENTRY_KEYS = {
    "by_source": ("name", "url", "license", "version", "collected_at"),
    "lines": ("line",),
    "domains": ("domain",),
    "sites": ("site",),
    "by_combination": ("keywords",),
    "overlaps": ("codes",),
}
# For the lists that hold the largest entries only: the fields to rank by, and the maximum length.
RANKED_LISTS = {
    "lines": (("cut",), 100),
    "domains": (("read",), 15),
    "sites": (("kept_characters", "removed_characters"), 100),
    "by_combination": (("found",), 100),
    "overlaps": (("pairs",), None),
}
CONCATENATED_LISTS = ("inputs", "slides")
NON_ADDITIVE_KEYS = (
    "limit",
    "format_version",
    "settings",
    "features",
    "funnel",
)  # the new value applies
SCALAR_TYPES = {"bool", "int64", "float64", "string"}


def merge_reports(old: Section, new: Section, run: Storage, staged: Storage) -> Section:
    """Return the report of all batches, and declare their field types in `staged` if necessary.

    Args:
        old: The report of the run.
        new: The report of the appended batch alone.
        run: The run directory.
        staged: The staging directory, which holds the batch's records.
    """
    new = msgspec.json.decode(msgspec.json.encode(new))
    report = _merge_values("", old, new)
    report["settings"] = new["settings"] | {"read": old["settings"]["read"]}
    report["funnel"] = _merge_funnels(old, new)
    report["batches"] = [
        *(old.get("batches") or [_describe_batch(old, old["files"])]),
        _describe_batch(new, staged.list_files()),
    ]
    if sources := report.get("sources"):
        for entry in (sources["corpus"], *sources["by_source"]):
            licences = [item for name in entry["licences"] for item in parse_licences(name)]
            entry |= compute_rights(licences) if licences else {}
    if (taxonomy := report.get("taxonomy")) and None not in (
        rates := [old["taxonomy"]["pass_rate"], new["taxonomy"]["pass_rate"]]
    ):
        taxonomy["pass_rate"] = _compute_mean(rates, [old["read"], new["read"]])
    _merge_written_features(report, old["written"]["kept"], new["written"]["kept"], staged)
    if report["settings"]["output"]["format"] == "parquet":
        _declare_parquet_features(report, old, run, staged)
    if checksums := {item.get("sha256") for item in old["inputs"]} - {None}:
        report["warnings"] += [
            f"The run already has an input with the same content as {item['name']}. Its records "
            "have new ids, to which earlier labels do not apply."
            for item in new["inputs"]
            if item.get("sha256") in checksums
        ]
    return report


def _declare_parquet_features(report: Section, old: Section, run: Storage, staged: Storage) -> None:
    """`datasets` loads Parquet files with different fields only if the card declares them all."""
    from tsafta.io.parquet.features import read_features

    old_files = list_part_files(old["files"], "kept")
    new_files = list_part_files(staged.list_files(), "kept")
    if old_files and new_files:
        kept = report["written"]["kept"]
        old_features = kept.get("features") or read_features(run.read(old_files[0]))
        if old_features != (new_features := read_features(staged.read(new_files[0]))):
            kept["features"] = _merge_features(old_features, new_features)


def _describe_batch(report: Section, files: list[str]) -> Section:
    return {
        **{key: report[key] for key in ("started", "tsafta", "read", "kept", "removed")},
        "inputs": len(report["inputs"]),
        "files": [*list_part_files(files, "kept"), *list_part_files(files, "removed")],
    }


def _merge_funnels(old: Section, new: Section) -> list[Section]:
    """Add the counts of each step. A step that only one report has removed nothing in the other."""
    old_counts, new_counts = _get_step_counts(old), _get_step_counts(new)
    names = list(new_counts)
    for previous, name in pairwise(old_counts):
        if name not in names:
            names.insert(names.index(previous) + 1, name)
    funnel = []
    old_count: int = old["read"]
    new_count: int = new["read"]
    for name in names:
        old_count, new_count = old_counts.get(name, old_count), new_counts.get(name, new_count)
        funnel.append({"step": name, "remaining": old_count + new_count})
    return funnel


def _get_step_counts(report: Section) -> dict[str, int]:
    return {entry["step"]: entry["remaining"] for entry in report["funnel"]}


def _merge_values(key: str, old: Any, new: Any) -> Any:
    """Add counts, at any depth. Of other scalars, return the new one."""
    if old is None or new is None or key in NON_ADDITIVE_KEYS:
        return old if new is None else new
    if isinstance(old, dict) and isinstance(new, dict):
        merged = {name: _merge_values(name, old.get(name), new.get(name)) for name in old | new}
        is_ranking = all(type(value) is int for value in merged.values()) and all(
            list(counts.values()) == sorted(counts.values(), reverse=True) for counts in (old, new)
        )
        return dict(Counter(merged).most_common()) if is_ranking else merged
    if isinstance(old, list) and isinstance(new, list):
        return _merge_lists(key, old, new)
    return old + new if type(old) is int and type(new) is int else new


def _merge_lists(key: str, old: list[Any], new: list[Any]) -> list[Any]:
    if key in CONCATENATED_LISTS:
        return old + new
    if key in ENTRY_KEYS and all(isinstance(entry, dict) for entry in old + new):
        return _merge_entries(key, old, new)
    if len(old) == len(new) and (key == "lengths" or all(type(n) is int for n in old + new)):
        return [_merge_values("", *pair) for pair in zip(old, new, strict=True)]  # histograms
    return old + [item for item in new if item not in old]


def _merge_entries(key: str, old: list[Section], new: list[Section]) -> list[Section]:
    entries: dict[str, Section] = {}
    for entry in old + new:
        identity = repr([entry.get(name) for name in ENTRY_KEYS[key]])
        previous = entries.get(identity)
        entries[identity] = _merge_values("", previous, entry)
        for name, score in entry.items() if previous else ():
            if key == "sites" and previous and type(score) is type(previous.get(name)) is float:
                counts = [site["kept"] + site["removed"] for site in (previous, entry)]
                entries[identity][name] = _compute_mean([previous[name], score], counts)
    names, max_length = RANKED_LISTS.get(key, ((), None))
    return sorted(entries.values(), key=lambda e: -sum(e.get(n, 0) for n in names))[:max_length]


def _compute_mean(values: list[float], weights: list[int]) -> float:
    return round(sum(v * w for v, w in zip(values, weights, strict=True)) / sum(weights), 4)


def _merge_written_features(report: Section, old: Section, new: Section, staged: Storage) -> None:
    """`old` and `new` are the `kept` entries of `written`."""
    if not ("features" in old or "features" in new):
        return
    kept = report["written"]["kept"]
    kept["features"] = _merge_features(old.get("features", []), new.get("features", []))
    if report["settings"]["output"]["format"] != "jsonl":
        return
    first = old if "features" in old else new  # `datasets` infers the types from the first file
    is_inferable = first.get("features_inferable", True) and kept["features"] == first["features"]
    kept["features_inferable"] = is_inferable
    if not is_inferable or staged.exists(DATASETS_TYPES_PATH):
        content = msgspec.json.encode({"dataset_info": {"features": kept["features"]}})
        staged.write(DATASETS_TYPES_PATH, content + b"\n")


def _merge_features(old: list[Section], new: list[Section]) -> list[Section]:
    features: dict[str, Section] = {}
    for feature in old + new:
        name = feature["name"]
        features[name] = {"name": name} | _merge_types(features.get(name, feature), feature)
    return list(features.values())


def _merge_types(old: Section, new: Section) -> Section:
    dtypes = {old.get("dtype"), new.get("dtype")}
    if old == new or "null" in dtypes:
        return new if old.get("dtype") == "null" else old
    if "list" in old and "list" in new:
        return {"list": _merge_types(old["list"], new["list"])}
    if "struct" in old and "struct" in new:
        return {"struct": _merge_features(old["struct"], new["struct"])}
    if dtypes == {"int64", "float64"}:
        return {"dtype": "float64"}
    return {"dtype": "string" if dtypes <= SCALAR_TYPES else "json"}
