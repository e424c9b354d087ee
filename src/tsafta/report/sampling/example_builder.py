"""Conversion of the sample table to examples. It masks every text, whatever the run's settings."""

from collections import Counter
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import to_large_string
from tsafta.core.step import SCORE_DECIMALS
from tsafta.native.dtypes import BoolArray
from tsafta.pii.normalization import PiiKind
from tsafta.report.sampling.examples import MAX_ID_LENGTH, Example, ExamplesByGroup, Finding
from tsafta.report.sampling.highlights import (
    Passage,
    extract_passage,
    find_dialect_spans,
    find_term_spans,
)
from tsafta.report.sampling.tables import MAX_TEXT_LENGTH, SCORE_PREFIX
from tsafta.steps.clean.privacy import Privacy
from tsafta.text.masks import MASK_PATTERN

# Truncation can split an address so that it no longer matches. This suffix is therefore dropped.
UNSAFE_SUFFIX_LENGTH = 300
MAX_DETAIL_LENGTH = 1000
MASK_CODES = frozenset(name.lower() for name in PiiKind.__members__)
# Encoding repair and noise removal would hide the evidence for these reasons.
REASONS_SHOWN_AS_READ = ("unreadable", "empty", "damaged_encoding", "markup")


class _MaskedTexts(NamedTuple):
    """The versions of one text column, with one string for each row of the sample table."""

    final: list[str]
    as_read: list[str]
    cleaned: list[str]  # as the filters saw it


def build_examples(
    samples: pa.Table, representatives: pa.Table, privacy: Privacy
) -> ExamplesByGroup:
    """Build the examples of every group.

    Args:
        samples: The merged tables of `build_sample_table`.
        representatives: The merged tables of `build_representative_table`.
        privacy: The step that masks personal data.
    """
    text_indices = range(len(privacy.context.target_languages))
    columns = [
        _MaskedTexts(
            _mask_texts(samples[f"final-{index}"], privacy),
            *_mask_original_texts(samples[f"original-{index}"], privacy),
        )
        for index in text_indices
    ]
    raw_lines = privacy.mask_unparsed_lines(
        to_large_string(_mask_original_texts(samples["raw"], privacy)[0])
    )
    ids, representative_ids, sites = (
        privacy.mask_strings(samples[name].fill_null("").to_pylist())
        for name in ("id", "duplicate_of", "site")
    )
    findings = pc.list_flatten(samples["findings"])
    details = iter(_mask_texts(pc.struct_field(findings, "detail"), privacy))
    masked_terms = _mask_highlight_terms(findings, privacy)
    texts_by_id = _index_representatives(representatives, privacy)
    text_names = [f"{state}-{index}" for state in ("original", "final") for index in text_indices]
    truncated_mask = np.any([_find_truncated(samples[name]) for name in text_names], axis=0)

    examples: ExamplesByGroup = {}
    for index, row in enumerate(samples.drop_columns(["raw", "id", *text_names]).to_pylist()):
        example = _parse_row(row, ids[index], [next(details) for _ in row["findings"]])
        unedited_texts = [column.as_read[index] for column in columns]
        if example.is_kept:
            texts = [column.final[index] for column in columns]
        elif example.reason in REASONS_SHOWN_AS_READ:
            texts = [text or raw_lines[index].as_py() for text in unedited_texts]
        else:
            texts = [column.cleaned[index] or raw_lines[index].as_py() for column in columns]

        kind, _, code = row["group"].partition("/")
        if kind == "edited" and code in MASK_CODES:
            example.texts = [_highlight_terms(text, [f"<{code}>"]) for text in texts]
        elif kind == "edited":
            # If personal data matched only after an edit, the unedited text still exposes it.
            if any(map(_has_new_masks, unedited_texts, texts)):
                continue
            is_truncated = bool(truncated_mask[index])
            example.texts, example.unedited_texts = (
                [Passage(text, is_end_truncated=is_truncated) for text in version]
                for version in (texts, unedited_texts)
            )
        elif row.get("spans"):
            # Spans are character offsets, which a mask added for the report invalidates.
            has_same_offsets = samples["final-0"][index].as_py().startswith(texts[0])
            language_spans = row["spans"] if has_same_offsets else []
            dialect_code = privacy.context.profiles[0].code
            spans = find_dialect_spans(texts[0], dialect_code, language_spans, row["markers"])
            example.texts = [extract_passage(texts[0], spans)]
        else:
            example.texts = _highlight_findings(texts, row["findings"], masked_terms)
        if not example.is_kept and row["duplicate_of"] is not None:
            example.duplicate_of = representative_ids[index][:MAX_ID_LENGTH]
            # An id that several records have is ambiguous.
            if len(records := texts_by_id.get(row["duplicate_of"], [])) == 1:
                example.representative_texts = [extract_passage(text, []) for text in records[0]]
        example.other_targets = [
            extract_passage(pair[-1], [])
            for pair in texts_by_id.get(row["conflict_key"], [])
            if pair != texts
        ]
        example.language = row["language"] if privacy.context.is_auto else None
        example.site = row["site"] if row["site"] == sites[index] else None
        examples.setdefault(row["group"], []).append(example)
    return examples


def _parse_row(row: dict[str, Any], masked_id: str, masked_details: list[str]) -> Example:
    """Build an example that has no texts yet."""
    findings = [
        Finding(
            finding["code"],
            finding["value"],
            finding["limit"],
            detail[:MAX_DETAIL_LENGTH],
            finding["removes"],
        )
        for finding, detail in zip(row["findings"], masked_details, strict=True)
    ]
    scores = {
        name.removeprefix(SCORE_PREFIX): round(value, SCORE_DECIMALS)
        for name, value in row.items()
        if name.startswith(SCORE_PREFIX) and isfinite(value)
    }
    return Example(
        id=masked_id[:MAX_ID_LENGTH],
        record_index=row["record_index"],
        is_kept=row["is_kept"],
        texts=[],
        findings=findings,
        edits=row["edits"],
        scores=scores,
        cluster_size=row["cluster_size"],
    )


def _highlight_findings(
    texts: list[str], findings: list[dict[str, Any]], masked_terms: dict[str, str]
) -> list[Passage]:
    terms_by_text: dict[int, list[str]] = {}
    for finding in findings:
        for highlight in finding["highlights"] or ():
            term = masked_terms[highlight["term"]]
            terms_by_text.setdefault(highlight["text_index"], []).append(term)
    return [
        _highlight_terms(text, terms_by_text.get(index, [])) for index, text in enumerate(texts)
    ]


def _highlight_terms(text: str, terms: list[str]) -> Passage:
    return extract_passage(text, find_term_spans(text, terms))


def _mask_highlight_terms(findings: Any, privacy: Privacy) -> dict[str, str]:
    """Map each highlighted term to the form that it has in a masked text."""
    highlights = pc.list_flatten(pc.struct_field(findings, "highlights"))
    terms = pc.unique(pc.struct_field(highlights, "term"))
    return dict(zip(terms.to_pylist(), _mask_texts(terms, privacy), strict=True))


def _mask_texts(column: Any, privacy: Privacy) -> list[str]:
    texts = to_large_string(column).fill_null("")
    return _drop_unsafe_suffixes(privacy.masker.mask_column(texts).texts, texts)


def _mask_original_texts(column: Any, privacy: Privacy) -> tuple[list[str], list[str]]:
    """Return the masked texts as they were read, and after encoding repair and noise removal."""
    texts = to_large_string(column).fill_null("")
    as_read, cleaned, _ = privacy.mask_original_texts(texts)
    return _drop_unsafe_suffixes(as_read, texts), _drop_unsafe_suffixes(cleaned, texts)


def _find_truncated(texts: Any) -> BoolArray:
    return pc.utf8_length(texts).fill_null(0).to_numpy() >= MAX_TEXT_LENGTH


def _drop_unsafe_suffixes(masked_texts: pa.Array, unmasked_texts: pa.Array) -> list[str]:
    pairs = zip(masked_texts.to_pylist(), _find_truncated(unmasked_texts).tolist(), strict=True)
    return [text[:-UNSAFE_SUFFIX_LENGTH] if is_truncated else text for text, is_truncated in pairs]


def _has_new_masks(old_text: str, new_text: str) -> bool:
    return bool(Counter(MASK_PATTERN.findall(new_text)) - Counter(MASK_PATTERN.findall(old_text)))


def _index_representatives(table: pa.Table, privacy: Privacy) -> dict[str, list[list[str]]]:
    """Return the masked texts of the records that have each id or conflict key."""
    columns = [_mask_texts(column, privacy) for column in table.drop_columns("id").columns]
    records: dict[str, list[list[str]]] = {}
    for key, *texts in zip(table["id"].to_pylist(), *columns, strict=True):
        records.setdefault(key, []).append(texts)
    return records
