"""`output.enrich`: metadata fields that describe each kept record in its final form."""

import hashlib
import os
from datetime import UTC, datetime
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import (
    JSON_TYPE,
    as_json,
    as_strings,
    as_text,
    combine_chunks,
    find_name,
    to_json_column,
)
from tsafta.arrow.json_scalars import concat_strings, to_string_scalar
from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.step import Step
from tsafta.errors import UsageError
from tsafta.io.sources.remote import FINEWEB2
from tsafta.native.dtypes import BoolArray
from tsafta.provenance.urls import split_record_urls
from tsafta.steps.clean.privacy import Privacy, build_name_masker

UUID_URN = r"(?i)^<urn:uuid:([^<>]+)>$"
# A heuristic: the content type by the words in a URL. The first match takes precedence.
CONTENT_TYPES = {
    "wiki": r"wiki(pedia|source|books|voyage|quote)?",
    "forum": r"forums?|threads?|viewtopic|showthread|webboard",
    "blog": r"blogs?|blogspot|wordpress",
    "news": r"news",
    "product": r"shop|products?",
}


class UnwrapIds(Step[Settings]):
    """Replaces `<urn:uuid:X>` ids with `X`. It runs first, so that `duplicate_of` uses `X` too."""

    name = "unwrap_ids"
    is_internal = True

    @property
    def is_enabled(self) -> bool:
        return self.context.settings["output"].enrich

    def apply(self, batch: Batch) -> None:
        if (name := find_name("id", batch.fields.column_names)) is None:
            return
        ids = combine_chunks(batch.fields[name])
        texts = as_strings(ids)
        is_wrapped = pc.fill_null(pc.match_substring_regex(texts, UUID_URN), False)
        if is_wrapped.true_count:
            bare_ids = pc.utf8_slice_codeunits(texts, len("<urn:uuid:"), -1)
            if ids.type == JSON_TYPE:
                bare_ids = to_json_column(pc.if_else(is_wrapped, as_json(bare_ids), ids.storage))
            else:
                bare_ids = pc.if_else(is_wrapped, bare_ids, texts).cast(ids.type)
            batch.fields = batch.fields.set_column(
                batch.fields.column_names.index(name), name, bare_ids
            )
            batch.annotate(
                "input_id", pc.if_else(is_wrapped, texts, None).cast(pa.string()), on="both"
            )


class Enrich(Step[Settings]):
    """Adds the metadata fields. It runs after `privacy`, so texts and URLs are already masked."""

    name = "enrich"
    is_internal = True

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.timestamp = _format_timestamp(context.start_time) if self.is_enabled else ""
        self.name_masker = build_name_masker(context)

    @property
    def is_enabled(self) -> bool:
        return self.context.settings["output"].enrich

    def apply(self, batch: Batch) -> None:
        text, nulls = batch.text.array, pa.nulls(len(batch), pa.large_string())
        hosts, paths = nulls, nulls
        for field_hosts, field_paths in split_record_urls(batch):
            hosts, paths = pc.coalesce(hosts, field_hosts), pc.coalesce(paths, field_paths)
        score = batch.annotations.get("language_score", (nulls,))[0]
        keywords = to_large_string(batch.scores.get("keyword", nulls))
        fields = {
            "text_hash": _hash_texts(text, batch.kept_mask),
            "text_length": pc.utf8_length(text),
            "domain": _to_explicit_nulls(hosts),
            "url_path": _to_explicit_nulls(paths),
            "cleaned_timestamp": pa.repeat(self.timestamp, len(batch)),
            "content_type": _classify_urls(hosts, paths),
            "language_confidence": _to_explicit_nulls(score) if score is nulls else score,
            "keyword": _to_explicit_nulls(
                self._mask_strings(pc.if_else(pc.equal(keywords, ""), None, keywords))
            ),
        }
        self._add_source_name(batch)
        for name, values in fields.items():
            batch.annotate(name, values)

    def _add_source_name(self, batch: Batch) -> None:
        """Add `source_name` from the manifest or the file name, where the input has no value."""
        file_sources = [
            "FineWeb-2" if file_name.startswith(FINEWEB2) else file_name
            for file_name in batch.file_names
        ]
        names = self._mask_strings(to_large_string(file_sources)).take(batch.file_index)
        if "source_name" in batch.annotations:
            names = pc.coalesce(as_strings(batch.annotations["source_name"].values), names)
        if "source_name" in batch.fields.column_names:
            has_input_value = pc.not_equal(as_text(batch.fields["source_name"]), "")
            names = pc.if_else(has_input_value.fill_null(False), None, names)
        batch.annotate("source_name", names.cast(pa.string()), on="both")

    def _mask_strings(self, values: pa.Array) -> pa.Array:
        """Mask keywords or file names, which `privacy` has not processed."""
        if Privacy.name not in self.context.selected_steps:
            return values
        distinct = values.dictionary_encode()
        masked = self.name_masker.mask_strings(distinct.dictionary.to_pylist())
        return to_large_string(masked).take(distinct.indices)


def _format_timestamp(start_time: float) -> str:
    """Return SOURCE_DATE_EPOCH if it is set, and else `start_time`, in ISO 8601 format."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    try:
        moment = datetime.fromtimestamp(int(epoch or start_time), UTC)
    except (ValueError, OverflowError, OSError):
        raise UsageError(f"SOURCE_DATE_EPOCH must be seconds since 1970, got {epoch!r}.") from None
    return moment.isoformat()


def _hash_texts(texts: pa.LargeStringArray, selected_mask: BoolArray) -> pa.Array:
    """Return the SHA-256 hex digest of each selected text, and null for the others."""
    data, offsets = get_buffers(texts)
    view = data.data
    return pa.array(
        [
            hashlib.sha256(view[start:end]).hexdigest() if is_selected else None
            for (start, end), is_selected in zip(
                pairwise(offsets.tolist()), selected_mask.tolist(), strict=True
            )
        ],
        pa.string(),
    )


def _classify_urls(hosts: pa.Array, paths: pa.Array) -> pa.Array:
    """Return a key of `CONTENT_TYPES`, `web` for any other URL, or `text` without a URL."""
    urls = pc.utf8_lower(concat_strings(hosts, paths))
    content_types = pc.if_else(urls.is_valid(), to_string_scalar("web"), to_string_scalar("text"))
    for content_type, pattern in reversed(CONTENT_TYPES.items()):
        is_match = pc.match_substring_regex(urls, rf"(^|[./])({pattern})([./]|$)")
        content_types = pc.if_else(
            is_match.fill_null(False), to_string_scalar(content_type), content_types
        )
    return content_types.cast(pa.string())


def _to_explicit_nulls(values: pa.Array) -> pa.Array:
    """Convert nulls to JSON `null`, so that the field is written for every record."""
    return to_json_column(as_json(values).fill_null("null"))
