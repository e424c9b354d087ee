"""The masked examples in the table of sites."""

import pyarrow.compute as pc

from tsafta.arrow.columns import combine_chunks
from tsafta.arrow.strings import to_large_string
from tsafta.report.sampling.example_builder import UNSAFE_SUFFIX_LENGTH
from tsafta.report.sampling.examples import MAX_ID_LENGTH, Example, Finding
from tsafta.report.sampling.highlights import Passage
from tsafta.runtime.storage import Storage
from tsafta.spam.site_table import EXAMPLES_FILE, MAX_EXAMPLE_LENGTH
from tsafta.steps.clean.privacy import Privacy


def load_site_examples(work_storage: Storage, privacy: Privacy) -> dict[int, list[Example]]:
    """Return the examples by the rank of their site. They are masked, whatever the settings."""
    if not work_storage.exists(EXAMPLES_FILE):
        return {}
    table = work_storage.read_table(EXAMPLES_FILE)
    table = table.filter(pc.utf8_length(table["text"]).fill_null(0).to_numpy() > 0)
    texts = privacy.mask_original_texts(to_large_string(combine_chunks(table["text"])))[1]
    ids = privacy.mask_strings(table["id"].fill_null("").to_pylist())
    examples: dict[int, list[Example]] = {}
    for row, text, record_id in zip(table.to_pylist(), texts.to_pylist(), ids, strict=True):
        is_truncated, reason = len(row["text"]) >= MAX_EXAMPLE_LENGTH, row["reason"]
        visible_text = text[:-UNSAFE_SUFFIX_LENGTH] if is_truncated else text
        example = Example(
            id=record_id[:MAX_ID_LENGTH],
            record_index=row["record_index"],
            is_kept=reason is None,
            texts=[Passage(visible_text, is_end_truncated=is_truncated)],
            findings=[Finding(reason, None, None, "", removes=True)] if reason else [],
        )
        examples.setdefault(row["rank"], []).append(example)
    return examples
