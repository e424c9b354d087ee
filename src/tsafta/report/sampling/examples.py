"""The examples that `report.html` shows and `review.json` stores."""

import msgspec

from tsafta.report.sampling.highlights import Passage

MAX_ID_LENGTH = 300  # in characters


class Finding(msgspec.Struct):
    """One row of `FINDING_SCHEMA`, with its `detail` masked."""

    code: str
    value: float | None
    limit: float | None
    detail: str
    removes: bool


class Example(msgspec.Struct, omit_defaults=True):
    """A sampled record: masked, truncated and highlighted.

    Attributes:
        record_index: The record's index in the whole run.
        texts: One passage for a document, two for a pair.
        scores: The scores of the rules that applied to the record.
        unedited_texts: The texts as read. Only the example of an edit has them.
        representative_texts: The texts of the kept record that `duplicate_of` names.
        other_targets: The other kept translations of a pair's source.
        site: The site of the record's URL, unless that is personal data.
        language: Under `--lang auto`, the label that the record was given.
    """

    id: str
    record_index: int = msgspec.field(name="record")
    is_kept: bool = msgspec.field(name="kept")
    texts: list[Passage]
    findings: list[Finding] = []
    edits: list[str] = []
    scores: dict[str, float] = msgspec.field(default_factory=dict, name="measures")
    cluster_size: int = msgspec.field(default=1, name="copies")
    unedited_texts: list[Passage] = msgspec.field(default_factory=list, name="before")
    duplicate_of: str | None = None
    representative_texts: list[Passage] = msgspec.field(default_factory=list, name="original")
    other_targets: list[Passage] = []
    site: str | None = None
    language: str | None = None

    @property
    def reason(self) -> str | None:
        """The code that removed the record."""
        return next((finding.code for finding in self.findings if finding.removes), None)


ExamplesByGroup = dict[str, list[Example]]  # each list is ordered by priority
