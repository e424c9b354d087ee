"""Compression, standard input and records from Python."""

import bz2
import gzip
import hashlib
import io
import itertools
import json
import lzma
import pickle
import random
import sys
import zlib

import numpy as np
import pyarrow as pa
import pytest
from reading import list_texts, open_test_reader, parse_records, read_records, run_read, save_file
from support import HAUSA, generate_prose

from tsafta.errors import UsageError
from tsafta.io import limits

COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
JSONL = "".join(json.dumps({"text": text}) + "\n" for text in HAUSA).encode()
CSV = "".join(["id,text\n", *(f'{index},"{text}"\n' for index, text in enumerate(HAUSA))]).encode()
TEXT = "\n".join(HAUSA).encode()


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_decompression_multiple_members_reads_all(tmp_path, suffix):
    members = map(COMPRESSORS[suffix], [JSONL[:99], b"", JSONL[99:]])
    reader = open_test_reader(
        save_file(tmp_path, f"in.jsonl.{suffix}", b"".join(members) + bytes(8))
    )
    assert list_texts(parse_records(reader, reader.iter_chunks(100))) == HAUSA
    assert not reader.warnings


def test_decompression_wrong_suffix_uses_magic_bytes(tmp_path):
    assert list_texts(read_records(save_file(tmp_path, "a.jsonl.gz", JSONL))) == HAUSA
    assert list_texts(read_records(save_file(tmp_path, "b.jsonl", gzip.compress(JSONL)))) == HAUSA


def test_decompression_truncated_file_keeps_complete_lines(tmp_path):
    rng = random.Random(0)
    compressed = gzip.compress("\n".join(generate_prose(rng, 9) for _ in range(30_000)).encode(), 1)
    for truncated_size in (5, 300, 1 << 17, len(compressed) // 2, len(compressed) - 20):
        reader = open_test_reader(
            save_file(tmp_path, "in.txt.gz", compressed[:truncated_size]), text_unit="line"
        )
        expected = zlib.decompressobj(31).decompress(compressed[:truncated_size])
        assert b"".join(reader.iter_chunks(1 << 16)) == expected[: expected.rfind(b"\n") + 1]
        assert "in.txt.gz is truncated" in reader.warnings[0]


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("limit", [None, 99])
def test_decompression_truncated_file_warns(tmp_path, suffix, limit):
    compressed = (
        COMPRESSORS[suffix](CSV + b'9,"Half of\nan art') + COMPRESSORS[suffix](b'icle"\n' * 50)[:14]
    )
    kept, removed, report = run_read(
        tmp_path, save_file(tmp_path, f"in.csv.{suffix}", compressed), limit=limit
    )
    assert (list_texts(kept), removed) == (HAUSA, [])
    assert f"in.csv.{suffix} is truncated" in report["warnings"][0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.jsonl.gz", gzip.compress(JSONL)[:-8] + bytes(8)),
        ("in.jsonl.xz", lzma.compress(JSONL)[:40] + bytes(500)),
        ("in.parquet", b"PAR1\x15" + bytes(50)),
        ("in.parquet", b"version https://git-lfs.github.com/spec/v1\n"),
        ("in.xlsx", b"PK\x03\x04" + bytes(50)),
        ("in.xlsx", TEXT),
        ("in.db", TEXT),
        ("in.warc", TEXT),
        ("in.arrow", TEXT),
        ("in.jsonl", b"<!DOCTYPE html><p>Sign in</p>"),
        ("in.pdf", b"%PDF-1.7\n"),
        ("in.docx", b"PK\x03\x04word/document.xml"),
        ("in.bin", random.Random(0).randbytes(5000)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_read_invalid_file_raises_without_output(tmp_path, name, content):
    with pytest.raises(UsageError, match=name):
        run_read(
            tmp_path, [save_file(tmp_path, "good.jsonl", JSONL), save_file(tmp_path, name, content)]
        )
    assert not (tmp_path / "out").exists()


def test_read_size_over_limit_raises(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", 1 << 20)
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 1 << 20)
    with pytest.raises(UsageError, match="over 200 times its size"):
        read_records(save_file(tmp_path, "a.txt.gz", gzip.compress(b"\n" * (3 << 20))))
    for name in ("b.txt", "b.csv", "b.html", "b.json"):
        with pytest.raises(UsageError, match=f"{name} has a record of over 1 MB"):
            run_read(tmp_path, save_file(tmp_path, name, b"a" * (3 << 20)), 1 << 18)


@pytest.mark.parametrize(
    "content",
    [
        JSONL,
        gzip.compress(JSONL),
        CSV,
        TEXT,
        json.dumps([{"text": text} for text in HAUSA], indent=1).encode("utf-16"),
    ],
    ids=range(5),
)
def test_read_stdin_returns_records_and_digest(tmp_path, monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    kept, _, report = run_read(tmp_path, "-", 400)
    assert list_texts(kept) == HAUSA
    digest = hashlib.sha256(content).hexdigest()
    assert report["inputs"] == [
        {"name": "stdin", "size": len(content), "sha256": digest, "records": 8}
    ]


@pytest.mark.parametrize(
    "create_input",
    [
        lambda: HAUSA,
        lambda: iter(HAUSA),
        lambda: np.array(HAUSA),
        lambda: [{"text": text, "n": np.int64(1), 3: {None: 1}} for text in HAUSA],
        lambda: ({"content": text} | {"text": text} for text in HAUSA),
        lambda: {"text": HAUSA},
        lambda: pa.table({"text": pa.array(HAUSA, pa.string_view())}),
        lambda: pa.table({"text": HAUSA}).to_reader(3),
        lambda: pa.record_batch({"text": HAUSA}),
        lambda: pa.chunked_array([HAUSA]),
        lambda: io.StringIO(JSONL.decode()),
    ],
)
def test_read_python_objects_returns_records(tmp_path, create_input):
    kept, _, _ = run_read(tmp_path, create_input(), 400)
    assert list_texts(kept) == HAUSA
    assert kept[1]["id"] == "input:2"


def test_read_frames_and_datasets_keeps_columns(tmp_path):
    pandas, polars, datasets = map(pytest.importorskip, ["pandas", "polars", "datasets"])
    columns = {"text": HAUSA, "year": [2020, None] * 4}
    dataset = datasets.Dataset.from_dict({name: values[::-1] for name, values in columns.items()})
    dataset = dataset.select(range(7, -1, -1))
    mixed = pandas.DataFrame(columns | {"mixed": [1, "a"] * 4})
    frames = [
        pandas.DataFrame(columns, index=range(8, 0, -1)),
        mixed,
        polars.DataFrame(columns),
        polars.LazyFrame(columns),
    ]
    for inputs in [*frames, dataset, dataset.to_iterable_dataset()]:
        kept, _, _ = run_read(tmp_path, inputs, 400)
        assert {name: [record[name] for record in kept] for name in columns} == columns
    for inputs in (mixed["text"], polars.Series(HAUSA), dataset["text"]):
        assert list_texts(run_read(tmp_path, inputs)[0]) == HAUSA
    with pytest.raises(UsageError, match="one split of the dataset: train, test"):
        run_read(tmp_path, datasets.DatasetDict(train=dataset, test=dataset))


def test_read_table_list_or_single_split_returns_all_rows(tmp_path):
    table = pa.table({"text": HAUSA})
    kept, _, _ = run_read(tmp_path, [table, table[:1]])
    assert (list_texts(kept), kept[-1]["id"]) == ([*HAUSA, HAUSA[0]], "input-2:1")
    assert list_texts(run_read(tmp_path, {"train": table})[0]) == HAUSA


def test_read_doubly_compressed_file_raises(tmp_path):
    with pytest.raises(UsageError, match="compressed twice"):
        read_records(
            save_file(tmp_path, "in.jsonl.gz", gzip.compress(gzip.compress(b'{"text": "a"}')))
        )


def test_read_list_with_sentence_is_treated_as_texts(tmp_path):
    texts = ["-", "missing.csv", HAUSA[0]]
    assert list_texts(run_read(tmp_path, texts)[0]) == texts
    with pytest.raises(UsageError, match="No input found at my data"):
        run_read(tmp_path, ["my data"])


def test_read_infinite_iterator_stops_at_limit(tmp_path):
    kept, _, report = run_read(tmp_path, itertools.cycle(HAUSA), limit=3)
    assert list_texts(kept) == HAUSA[:3]
    assert report["inputs"][0]["no_sha256"] == "it was read only in part"


def test_reader_pickle_in_memory_input_excludes_records():
    reader = open_test_reader(HAUSA * 1000)
    assert reader.detect_text_fields() == ("text",)
    assert len(pickle.dumps(reader)) < 1000
