import gzip
import hashlib
import json
import os
import random
import threading

import pytest
from reading import list_texts, open_test_reader, parse_records, run_read, save_file
from support import HAUSA

from tsafta.errors import UsageError
from tsafta.io.reader import RECORD_WEIGHT, ReadSettings
from tsafta.pipeline.batch_reader import read_batches

FRAGMENTS = [
    b'{"text": "a"}',
    b'{"text": "b", "n": [1]}',
    b'"',
    b'""',
    b",",
    b"\t",
    b"\n",
    b"\n",
    b"\n",
    b"\r\n",
    b"\r",
    b" ",
    b"{",
    b"}",
    b"[",
    b"]",
    b"\\",
    b"\xff",
    b"\0",
    b"\xef\xbb\xbf",
    "ɗa".encode(),
]
HEADERS = {
    "in.jsonl": b'{"text": "a"}\n',
    "in.json": b'[{"text": "a"},',
    "in.csv": b"id,text\n",
    "in.tsv": b"text\tn\n",
    "in.txt": b"",
}


def generate_malformed_file(rng, name):
    return HEADERS[name] + b"".join(rng.choices(FRAGMENTS, k=rng.randrange(80)))


@pytest.mark.parametrize("name", HEADERS)
def test_reader_any_chunk_size_yields_same_records(tmp_path, name):
    rng = random.Random(name)
    for _ in range(60):
        unit = rng.choice(["line", "paragraph"])
        reader = open_test_reader(
            save_file(tmp_path, name, generate_malformed_file(rng, name)),
            encoding="utf-8",
            text_unit=unit,
        )
        expected, size = parse_records(reader, reader.iter_chunks(1 << 20)), rng.randrange(1, 300)
        assert parse_records(reader, reader.iter_chunks(size)) == expected
        if parts := reader.plan_parts(size):
            assert parse_records(reader, map(reader.read_part, parts)) == expected


def test_read_mixed_formats_any_shard_size_yields_same_records(tmp_path):
    rng = random.Random(0)
    paths = [save_file(tmp_path, name, generate_malformed_file(rng, name)) for name in HEADERS]
    paths += [
        save_file(tmp_path, f"{name}.gz", gzip.compress(generate_malformed_file(rng, name)))
        for name in HEADERS
    ]
    runs = [run_read(tmp_path, paths, size, encoding="utf-8") for size in (500, 9000, 1 << 20)]
    for kept, removed, report in runs:
        assert (kept, removed, report["inputs"]) == (*runs[0][:2], runs[0][2]["inputs"])
        assert len({record["id"] for record in kept + removed}) == report["read"]
    hashes = [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]
    assert [description["sha256"] for description in runs[0][2]["inputs"]] == hashes


@pytest.mark.parametrize(
    ("name", "compress"), [("in.txt", bytes), ("in.txt.gz", gzip.compress), ("in.csv", bytes)]
)
def test_plan_shards_short_records_limits_records_per_shard(tmp_path, name, compress):
    size = 1 << 18
    run_read(tmp_path, save_file(tmp_path, name, compress(b"ab\n" * 20_000)), size)
    counts = [len(path.read_bytes().splitlines()) for path in (tmp_path / "out" / "kept").iterdir()]
    assert sum(counts) == 20_000
    assert max(counts) <= 2 * size // RECORD_WEIGHT


def test_read_pipe_and_files_with_two_workers_keeps_order(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    text = "\n".join(HAUSA).encode()
    threading.Thread(target=pipe.write_bytes, args=[text], daemon=True).start()
    paths = [
        pipe,
        save_file(tmp_path, "a.txt", text),
        save_file(tmp_path, "b.txt.gz", gzip.compress(text)),
    ]
    assert list_texts(run_read(tmp_path, paths, 500, workers=2)[0]) == HAUSA * 3


def test_plan_shards_sparse_fields_makes_more_shards(tmp_path):
    path = save_file(
        tmp_path, "in.jsonl", "".join(f'{{"text":"a","k{index % 60}":1}}\n' for index in range(900))
    )
    assert len(run_read(tmp_path, path, 1 << 18)[0]) == 900
    assert len(list((tmp_path / "out" / "kept").iterdir())) > 2


def test_read_limit_reached_opens_no_further_file(tmp_path):
    paths = [
        save_file(tmp_path, name, "\n".join(HAUSA[:2]))
        for name in ("a.txt", "b.txt", "broken.parquet")
    ]
    assert [record["id"] for record in run_read(tmp_path, paths, limit=3)[0]] == [
        "a.txt:1",
        "a.txt:2",
        "b.txt:1",
    ]
    assert [len(batch) for batch in read_batches(paths, ReadSettings(limit=4))] == [2, 2]


def test_read_file_without_text_among_others_is_missing_text(tmp_path):
    paths = [
        save_file(tmp_path, f"{index}.json", json.dumps(record))
        for index, record in enumerate([{"id": 1}, {"text": "a"}])
    ]
    kept, (removed,), report = run_read(tmp_path, paths)
    assert (list_texts(kept), removed["reason"]) == (["a"], "missing_text")
    assert "0.json" in report["warnings"][0]
    with pytest.raises(UsageError, match="--text-field"):
        run_read(tmp_path, paths[0])


def test_read_batches_truncated_input_logs_warning(tmp_path, caplog):
    path = save_file(tmp_path, "in.txt.gz", gzip.compress(b"a\nb\n")[:-4])
    assert [batch.record_numbers.tolist() for batch in read_batches(path)] == [[1, 2]]
    assert "in.txt.gz is truncated" in caplog.text
