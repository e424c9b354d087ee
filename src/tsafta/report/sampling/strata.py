"""The names of the strata, as `report.json` and `review.json` store them.

Each record is in exactly one of:

    removed/CODE     Removed with that reason.
    flagged/toxic    Kept, but flagged as toxic.
    near/SCORE       Kept, with a score near its limit.
    kept             Any other kept record.

A review also has the strata `edited/CODE`, and for `mine` the strata `sentences/NAME`.
"""

from tsafta.core.catalog import Catalog, StepCode

KEPT_STRATUM = "kept"
TOXIC_CODE = "toxic"  # the only flag that a review question has an answer for
DUPLICATE_CODES = ("exact_duplicate", "near_duplicate")  # shown with the cluster's representative


def find_declaration(stratum: str, catalog: Catalog) -> StepCode | None:
    """Return the declaration of a stratum's code, or None if no step declares it."""
    kind, _, code = stratum.partition("/")
    return (catalog.edits if kind == "edited" else catalog.reasons).get(code)


def is_reviewable(stratum: str, catalog: Catalog) -> bool:
    """Return whether a speaker of the language can judge the decisions in a stratum."""
    if not stratum.startswith(("removed/", "edited/")):
        return True
    declaration = find_declaration(stratum, catalog)
    return declaration is not None and declaration.code.is_reviewable
