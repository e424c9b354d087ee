"""Sampling of a corpus of any size, at evenly spaced offsets if its format is seekable."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.core.batch import Batch
from tsafta.errors import UsageError
from tsafta.io.documents.plain_text import PlainTextReader
from tsafta.io.lines import LineReader
from tsafta.io.pairs.detection import open_detected_reader
from tsafta.io.pairs.fields import PairReadSettings
from tsafta.io.pairs.readers import is_tmx
from tsafta.io.pairs.tmx import TmxReader
from tsafta.io.reader import Chunk, Reader, estimate_chunk_weight
from tsafta.io.sources.discovery import find_sources
from tsafta.io.sources.source import Source
from tsafta.languages.codes import find_code
from tsafta.languages.profile import find_profile
from tsafta.pipeline.batch_reader import make_batch
from tsafta.pipeline.shards import resolve_text_fields

MAX_FILES = 64  # that are sampled from an input larger than the budget
MAX_SAMPLE_MB = 1_000_000
BYTE_RANGE_SIZE = 128 << 10  # of one read from a line-based file
ROW_GROUP_BYTES = 4 << 20  # of one read from any other file
TMX_LANGUAGE_PATTERN = re.compile(r"""(?:<tuv\s[^>]*?|\ssrc)lang=["']([A-Za-z]{2,3})\b""")

# How an input was read: completely, at evenly spaced offsets, or only from its start.
SamplingMethod = Literal["whole", "spread", "start"]

log = logging.getLogger("tsafta")


@dataclass
class CorpusSample:
    """The sampled records of an input.

    Attributes:
        batches: One batch for each sampled file that has records.
        metadata: The `sample` object in the JSON output of `inspect` and `impact`.
        plain_text_file_count: The number of sampled files that are plain text.
    """

    batches: list[Batch]
    metadata: dict[str, Any]
    plain_text_file_count: int

    @property
    def texts(self) -> pa.LargeStringArray:
        """The texts of all readable records, by batch and then by text column."""
        parts = [
            text.array.filter(batch.kept_mask) for batch in self.batches for text in batch.texts
        ]
        return pa.concat_arrays([pa.array([], pa.large_string()), *parts])


class _FileSample(NamedTuple):
    method: SamplingMethod
    scale: float  # the size of the file divided by the size of `chunks`, if that is known
    chunks: list[Chunk]


def take_sample(inputs: Any, settings: PairReadSettings, megabytes: float) -> CorpusSample:
    """Read about `megabytes` of `inputs`, divided among the files in proportion to their sizes.

    Raises:
        UsageError: `megabytes` is out of range, or an input cannot be read.
    """
    if not 0 < megabytes < MAX_SAMPLE_MB:
        raise UsageError(
            f"--sample-mb must be above 0 and below {MAX_SAMPLE_MB:,}, got {megabytes:g}."
        )
    sources, budget_bytes = find_sources(inputs), int(megabytes * 1e6)
    sizes = np.array([source.size or budget_bytes * bool(source.pipe) for source in sources])
    total_bytes = max(int(sizes.sum()), 1)
    # A weight is the fraction of the input that a sampled file represents.
    file_indices, weights = np.arange(len(sources)), sizes / total_bytes
    if len(sources) > MAX_FILES and total_bytes > budget_bytes:
        # Systematic sampling: select the files that contain evenly spaced byte offsets.
        offsets = (np.arange(MAX_FILES) + 0.5) * total_bytes / MAX_FILES
        containing_files = np.searchsorted(np.cumsum(sizes), offsets)
        file_indices, offset_counts = np.unique(containing_files, return_counts=True)
        weights = offset_counts / MAX_FILES

    batches: list[Batch] = []
    methods = {"spread"} if len(file_indices) < len(sources) else set()
    plain_text_file_count, estimated_record_count = 0, 0.0
    readers = resolve_text_fields(_open_reader(sources[index], settings) for index in file_indices)
    for index, weight, (reader, fields) in zip(file_indices, weights, readers, strict=True):
        method, scale, chunks = _sample_file(reader, int(budget_bytes * weight))
        parsed_chunks = [(0, rows) for rows in map(reader.parse_chunk, chunks) if rows.count]
        if parsed_chunks:
            batches.append(make_batch(len(batches), [reader.source.name], parsed_chunks, fields))
        methods.add(method)
        plain_text_file_count += isinstance(reader, PlainTextReader)
        file_multiplier = weight * total_bytes / sizes[index] if sizes[index] else 1
        record_count = sum(rows.count for _, rows in parsed_chunks)
        estimated_record_count += file_multiplier * scale * record_count
        for warning in (*reader.source.warnings, *reader.warnings):
            log.warning(warning)

    overall_method = next((name for name in ("start", "spread") if name in methods), "whole")
    has_pipe = any(source.pipe for source in sources)
    metadata = {
        "taken": overall_method,
        "files": len(file_indices),
        "of_files": len(sources),
        "records": sum(map(len, batches)),
        "of_records": None if overall_method == "start" else round(estimated_record_count),
        "of_bytes": None if has_pipe else sum(source.size for source in sources),
    }
    return CorpusSample(batches, metadata, plain_text_file_count)


def describe_sample(metadata: dict[str, Any]) -> str:
    """Describe a `CorpusSample.metadata` in one sentence."""
    record_count, file_count = metadata["records"], metadata["of_files"]
    files = "1 file" if file_count == 1 else f"{file_count:,} files"
    if metadata["taken"] == "whole":
        return f"Read all {record_count:,} records of {files}."
    if metadata["files"] < file_count:
        files = f"{metadata['files']:,} of {files}"
    if metadata["taken"] == "start":
        return f"Sampled {record_count:,} records from the start of {files}."
    return f"Sampled {record_count:,} of about {metadata['of_records']:,} records, across {files}."


def _open_reader(source: Source, settings: PairReadSettings) -> Reader:
    """A TMX file is read in the first two languages that it names."""
    if not is_tmx(source):
        return open_detected_reader(source, settings)
    tags = TMX_LANGUAGE_PATTERN.findall(source.head.replace(b"\0", b"").decode("latin-1"))
    codes = list(dict.fromkeys(filter(None, (find_code(tag.lower()) for tag in tags))))
    if len(codes) < 2:
        raise UsageError(f"The start of {source.name} does not name two known languages.")
    # The explicit code bypasses the reserved-word check: in `xml:lang`, `mix` is a language.
    first, second = (find_profile(code, {"code": code}) for code in codes[:2])
    return TmxReader(source, settings, (first, second))


def _sample_file(reader: Reader, budget_bytes: int) -> _FileSample:
    """Read evenly spaced parts if the file exceeds the budget and is seekable, else its start."""
    budget_bytes = max(budget_bytes, BYTE_RANGE_SIZE)
    if reader.source.size > budget_bytes:
        is_line_based = isinstance(getattr(reader, "reader", reader), LineReader)
        select_parts = _select_byte_ranges if is_line_based else _select_row_groups
        parts, scale = select_parts(reader, budget_bytes)
        if parts:
            chunks = list(map(reader.read_part, parts))
            return _FileSample("spread" if scale > 1 else "whole", scale, chunks)
    stream = reader.iter_chunks(min(budget_bytes, ROW_GROUP_BYTES))
    chunks = list(_take_chunks(stream, budget_bytes))
    return _FileSample("whole" if next(stream, None) is None else "start", 1.0, chunks)


def _select_byte_ranges(reader: Reader, budget_bytes: int) -> tuple[list[Any], float]:
    size = reader.source.size
    range_count = budget_bytes // BYTE_RANGE_SIZE if reader.plan_parts(size) else 0
    starts = (size * index // range_count for index in range(range_count))
    scale = size / max(range_count * BYTE_RANGE_SIZE, 1)
    return [(start, start + BYTE_RANGE_SIZE) for start in starts], scale


def _select_row_groups(reader: Reader, budget_bytes: int) -> tuple[list[Any], float]:
    all_parts = reader.plan_parts(ROW_GROUP_BYTES) or []  # each is a sequence of row groups
    part_count = min(max(budget_bytes // ROW_GROUP_BYTES, 1), len(all_parts))
    parts = [all_parts[len(all_parts) * index // part_count] for index in range(part_count)]
    return parts, sum(map(len, all_parts)) / max(sum(map(len, parts)), 1)


def _take_chunks(chunks: Iterator[Chunk], budget_bytes: int) -> Iterator[Chunk]:
    """Yield chunks up to and including the one that exceeds the budget."""
    for chunk in chunks:
        yield chunk
        budget_bytes -= estimate_chunk_weight(chunk, 1)
        if budget_bytes < 0:
            return
