"""A reviewer's label of a record, and the removals that it overrides."""

from enum import IntFlag

from tsafta.core.rules import Code

LABEL_SCORE = "review_label"  # the key in `Batch.scores` of each record's `Label`

ACCEPTED_IN_REVIEW = Code("accepted_in_review", "A filter failed it, but a label keeps it.")
REJECTED_IN_REVIEW = Code("rejected_in_review", "A label removes it, or its site.")

# A judgment of a text says nothing about rights, test sets or duplicates.
FINAL_CODES = frozenset(
    {
        REJECTED_IN_REVIEW.name,
        *("empty", "licence", "excluded_domain", "missing_field", "contaminated"),
        *("exact_duplicate", "near_duplicate"),
    }
)
# A good site still has menus and pages in other languages, so its label overrides only these.
SITE_CODES = frozenset({"machine_translated", "gambling", "adult"})


class Label(IntFlag):
    """The bits of a record's label. `RESTORED` is added when a removal has been overridden."""

    NONE = 0
    ACCEPTED = 1
    SITE_ACCEPTED = 2
    REJECTED = 4
    RESTORED = 8


def get_overriding_labels(code: str) -> Label:
    """Return the labels under which a removal with `code` becomes a flag.

    They include `REJECTED`, so that the `labels` step is the one that removes such a record.
    """
    if code in FINAL_CODES:
        return Label.NONE
    site_label = Label.SITE_ACCEPTED if code in SITE_CODES else Label.NONE
    return Label.ACCEPTED | Label.REJECTED | site_label
