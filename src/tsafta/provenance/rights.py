"""The rights in a corpus with several licences. The strictest licence determines each right."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

from tsafta.provenance.licences import (
    OR_LATER,
    STRICTNESS,
    UNKNOWN,
    Licence,
    Permission,
    load_licence_table,
)

# The attributes of `Licence` that a run can require, and their names in findings.
PURPOSES = {"commercial": "commercial use", "redistribute": "passing it on"}


def compute_rights(licences: Iterable[Licence]) -> dict[str, Any]:
    """Return the permissions, conditions and licence conflicts, as `report.json` states them.

    Args:
        licences: At least one licence.
    """
    sorted_licences = sorted(set(licences), key=lambda licence: (licence.strictness, licence.name))
    conflicts = [
        [first.name, second.name]
        for first, second in combinations(sorted_licences, 2)
        if _is_conflict(first, second)
    ]
    condition_names = {condition for licence in sorted_licences for condition in licence.conditions}
    condition_names |= {"keep_apart"} if conflicts else set()
    commercial = _select_strictest(licence.commercial for licence in sorted_licences)

    def combine_permissions(permissions: Iterable[Permission]) -> str:
        strictest = _select_strictest(permissions)
        return "non-commercial only" if (strictest, commercial) == ("yes", "no") else strictest

    return {
        "train": combine_permissions(licence.may_train for licence in sorted_licences),
        "redistribute": combine_permissions(licence.redistribute for licence in sorted_licences),
        "commercial": commercial,
        "conditions": [
            text
            for name, text in load_licence_table().conditions.items()
            if name in condition_names
        ],
        "strictest": sorted_licences[-1].name,
        "cannot_combine": conflicts,
    }


def _select_strictest(permissions: Iterable[Permission]) -> Permission:
    return max(permissions, key=STRICTNESS.index)


def _is_conflict(first: Licence, second: Licence) -> bool:
    """Return whether no licence for a combined work satisfies both `first` and `second`."""
    if first.redistribute != "yes" or second.redistribute != "yes":
        return False
    if first.share_alike and second.share_alike:
        return get_outbound_licences(first).isdisjoint(get_outbound_licences(second))
    copyleft, permissive = (first, second) if first.share_alike else (second, first)
    if not copyleft.share_alike:
        return False
    if (copyleft.commercial, permissive.commercial) == ("yes", "no"):
        return True
    incompatible = load_licence_table().incompatible
    excluded = incompatible.get(permissive.name, incompatible.get(permissive.family, frozenset()))
    return all(
        name in excluded or name.rpartition("-")[0] in excluded
        for name in get_outbound_licences(copyleft)
    )


def get_outbound_licences(licence: Licence) -> set[str]:
    """Return the licences that a combined work may have if it includes share-alike `licence`."""
    version = licence.version.removesuffix(OR_LATER)
    published = load_licence_table().versions[licence.family]
    is_exact = version and version == licence.version
    versions = [version] if is_exact else [later for later in published if later >= version]
    names = {f"{licence.family}-{version}" for version in versions}
    return names.union(*(load_licence_table().relicensing.get(name, ()) for name in names))


def explain_restriction(licences: Iterable[Licence], purposes: tuple[str, ...]) -> str | None:
    """Return why `licences` do not allow one of `purposes`, or None if they allow all."""
    for licence in licences:
        if forbidden := licence.list_forbidden_purposes(purposes):
            if licence.collection:
                return f"{licence.name} covers the collection; the page's own licence is unknown"
            if licence.family == UNKNOWN:
                return "the licence is unknown"
            return f"{licence.name} does not allow {PURPOSES[forbidden[0]]}"
    return None
