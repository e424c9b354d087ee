"""The per-record steps of `clean` as a datatrove block."""

from typing import Any

from datatrove.data import Document
from datatrove.pipeline.filters.base_filter import BaseFilter
from datatrove.pipeline.writers.disk_base import DiskWriter

from tsafta.api.options import Names
from tsafta.config.loader import Assignments
from tsafta.jobs.record_cleaner import RecordCleaner


class TsaftaFilter(BaseFilter):
    """Repairs, filters and masks documents, and adds tsafta's fields to their metadata.

    The steps that need the whole corpus (boilerplate, spam and duplicates) do not run. Only the
    text is masked, in kept and in excluded documents. The metadata is not.
    """

    name = "tsafta"

    def __init__(
        self,
        lang: Names,
        settings: Assignments | None = None,
        exclusion_writer: DiskWriter | None = None,
        batch_size: int = 1000,
    ) -> None:
        """Configure the block.

        Args:
            lang: The languages to keep.
            settings: As `set` of `tsafta.clean`, such as `{"quality.min_words": 12}`.
            exclusion_writer: Receives the removed documents, with their `filter_reason`.
            batch_size: The number of documents that are processed at once.

        Raises:
            UsageError: `lang` or a setting is invalid.
        """
        super().__init__(exclusion_writer, batch_size)
        self.cleaner = RecordCleaner(lang, settings)

    def filter(self, doc: Document) -> bool | tuple[bool, str]:
        return self.filter_batch([doc])[0]

    def filter_batch(self, batch: list[Document]) -> list[bool | tuple[bool, str]]:
        decisions: list[Any] = []
        records = self.cleaner.clean_texts([document.text for document in batch])
        for document, record in zip(batch, records, strict=True):
            document.text, reason = record.pop("text"), record.pop("reason", None)
            document.metadata.update(record)
            decisions.append((False, reason) if reason else True)
        return decisions
