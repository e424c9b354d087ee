"""The `spans` step: annotate each kept text with its languages, markers and region.

It segments the texts again, because it runs after `privacy`, whose masks shift the offsets.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.ragged import compute_offsets, get_row_indices
from tsafta.arrow.strings import to_large_string
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.step import Step
from tsafta.dialect.spellings import standardize_spellings
from tsafta.dialect.varieties import expand_word_forms, is_listed, load_variety
from tsafta.native.dtypes import Array, IndexArray
from tsafta.steps.mine.dialect import Dialect, build_detector
from tsafta.steps.mine.passages import KeptPassages

MAX_MARKERS = 20
FALLBACK_MARKER_COUNT = 3  # a text without markers lists its words with the highest log ratios
MIN_REGION_WORDS = 2


class Spans(Step[Settings]):
    """Adds `markers`, `spans`, `code_switched`, `region` and optionally `text_unified`."""

    name = "spans"
    is_internal = True

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        if self.is_enabled:
            self.detector = build_detector(context)
            self.dialect_settings = context.settings[Dialect.name]

    @property
    def is_enabled(self) -> bool:
        return Dialect.name in self.context.selected_steps

    def apply(self, batch: Batch) -> None:
        rows = np.flatnonzero(batch.kept_mask)
        texts = batch.text.array.take(rows)
        passages = self.detector.segment_texts(texts)
        dialect_mask = passages.select_dialect_passages(self.dialect_settings.threshold)
        kept = KeptPassages(rows, texts, passages, dialect_mask)
        batch.attach_result(kept)

        text_indices, word_ids = _find_distinct_words(kept)
        annotations = {
            "markers": self._select_markers(kept, text_indices, word_ids),
            "spans": self._build_spans(kept),
            "code_switched": pa.array(kept.is_code_switched),
            "region": self._detect_regions(kept, text_indices, word_ids),
        }
        if self.dialect_settings.unify:
            annotations["text_unified"] = self._standardize_texts(kept)
        kept_indices = pa.array(np.cumsum(batch.kept_mask) - 1, mask=~batch.kept_mask)
        for name, values in annotations.items():
            batch.annotate(name, values.take(kept_indices))

    def _build_spans(self, kept: KeptPassages) -> pa.Array:
        """Merge the adjacent passages of a text that have the same label."""
        passages, detector = kept.passages, self.detector
        label_indices = np.where(kept.dialect_mask, detector.label_index, passages.competing_labels)
        languages = np.array(detector.model.labels)[label_indices]
        labels = np.char.add(np.char.add(languages, "_"), kept.scripts)
        boundaries = np.union1d(np.flatnonzero(labels[1:] != labels[:-1]) + 1, passages.offsets)
        starts = passages.words.starts[passages.word_offsets[boundaries[:-1]]]
        ends = passages.words.ends[passages.word_offsets[boundaries[1:]] - 1]
        span_labels = pa.array(labels[boundaries[:-1]], pa.string())
        spans = pa.StructArray.from_arrays(
            [starts.astype(np.int64), ends.astype(np.int64), span_labels],
            ["start", "end", "language"],
        )
        return pa.ListArray.from_arrays(np.searchsorted(boundaries, passages.offsets), spans)

    def _select_markers(
        self, kept: KeptPassages, text_indices: IndexArray, word_ids: Array
    ) -> pa.Array:
        """Return each text's markers with the highest log ratios, in order of first occurrence."""
        is_marker, text_count = kept.passages.is_marker[word_ids], len(kept.rows)
        log_ratios = self.detector.compute_log_ratios(kept.passages.evidence)[word_ids]
        has_marker = np.bincount(text_indices, is_marker, text_count) > 0
        candidates = np.flatnonzero(is_marker | (~has_marker[text_indices] & (log_ratios > 0)))
        candidates = candidates[np.lexsort((-log_ratios[candidates], text_indices[candidates]))]
        candidate_texts = text_indices[candidates]
        ranks = np.arange(len(candidates)) - np.searchsorted(candidate_texts, candidate_texts)
        limits = np.where(has_marker, MAX_MARKERS, FALLBACK_MARKER_COUNT)
        selected = np.sort(candidates[ranks < limits[candidate_texts]])
        markers = kept.passages.words.written.take(word_ids[selected]).cast(pa.string())
        offsets = compute_offsets(np.bincount(text_indices[selected], minlength=text_count))
        return pa.ListArray.from_arrays(offsets, markers)

    def _detect_regions(
        self, kept: KeptPassages, text_indices: IndexArray, word_ids: Array
    ) -> pa.Array:
        """Return the region with the most words in each text, or null for a tie or too few."""
        regions, text_count = load_variety(self.detector.dialect).regions, len(kept.rows)
        votes = [np.full(text_count, MIN_REGION_WORDS - 1)]  # the votes for null
        for word_list in regions.values():
            is_regional = is_listed(kept.passages.words.forms, expand_word_forms(word_list))
            votes.append(np.bincount(text_indices, is_regional[word_ids], text_count))
        is_unique = (votes == np.max(votes, axis=0)).sum(axis=0) == 1
        return pa.array([None, *regions], pa.string()).take(np.argmax(votes, axis=0) * is_unique)

    def _standardize_texts(self, kept: KeptPassages) -> pa.Array:
        """Replace each word of the dialect's passages by its standard spelling."""
        words = kept.passages.words
        standard_array = standardize_spellings(self.detector.dialect, words.written)
        is_changed = np.asarray(pc.not_equal(words.written, standard_array))
        written, standard = words.written.to_pylist(), standard_array.to_pylist()
        changed = kept.dialect_word_indices[is_changed[words.ids[kept.dialect_word_indices]]]
        changed_by_text = np.split(changed, np.searchsorted(changed, words.offsets[1:-1]))
        results = []
        # For no texts, `np.split` still returns one array.
        for text, indices in zip(kept.texts.to_pylist(), changed_by_text, strict=False):
            segments, position = [], 0
            word_ids, token_starts = words.ids[indices].tolist(), words.starts[indices].tolist()
            for word_id, token_start in zip(word_ids, token_starts, strict=True):
                start = text.index(written[word_id], token_start)  # after leading punctuation
                segments += [text[position:start], standard[word_id]]
                position = start + len(written[word_id])
            results.append("".join(segments) + text[position:])
        return to_large_string(results)


def _find_distinct_words(kept: KeptPassages) -> tuple[IndexArray, Array]:
    """Return the text index and word id of the first occurrence of each dialect form in a text."""
    words = kept.passages.words
    text_indices = get_row_indices(words.offsets)[kept.dialect_word_indices]
    word_ids = words.ids[kept.dialect_word_indices]
    form_ids = words.forms.dictionary_encode().indices.to_numpy()[word_ids]
    firsts = np.sort(np.unique(text_indices << 32 | form_ids, return_index=True)[1])
    return text_indices[firsts], word_ids[firsts]
