"""Remote input, from a loopback HTTP server that also mocks the Hub API."""

import gzip
import hashlib
import io
import json
import os
import random
import re
import socket
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import HfFileSystem, constants
from hypothesis import given
from hypothesis import strategies as st
from reading import list_texts, run_read
from support import HAUSA, generate_prose

from tsafta.errors import TransferError, UsageError
from tsafta.io.sources import remote
from tsafta.io.sources.ranges import RangeFile, fetch_index

JSONL = "".join(json.dumps({"text": text}) + "\n" for text in HAUSA).encode()
REPO = "HuggingFaceFW/fineweb-2"


def build_parquet(texts, rows):
    file = io.BytesIO()
    pq.write_table(
        pa.table({"text": texts, "dump": ["CC"] * len(texts)}), file, row_group_size=rows
    )
    return file.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, unquote(self.path.partition("?")[0])
        body = self.build_body(path)
        if body is None:
            self.send_response(404)
            self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            return
        requested_range = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        self.send_response(206 if requested_range and server.ranges else 200)
        if requested_range and server.ranges:
            start, end = (
                int(requested_range[1]),
                min(int(requested_range[2] or len(body)) + 1, len(body)),
            )
            self.send_header("Content-Range", f"bytes {start}-{end - 1}/{len(body)}")
            body = body[start:end]
        if server.sizes in (True, self.command):
            self.send_header("Content-Length", len(body))
        self.send_header("ETag", '"v1"')
        self.end_headers()
        if self.command != "HEAD":
            server.responses.append((path, len(body)))
            self.wfile.write(body[: server.disconnect_offset])

    do_HEAD = do_GET  # noqa: N815

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def build_body(self, path):
        files = self.server.files
        if path == f"/api/datasets/{REPO}":
            return json.dumps({"id": REPO}).encode()
        if path.startswith(f"/api/datasets/{REPO}/paths-info"):
            return b"[]"
        if tree := re.fullmatch(f"/api/datasets/{REPO}/tree/main/(.*)", path):
            entries = [
                {
                    "type": "file",
                    "path": name,
                    "oid": "0",
                    "size": len(body),
                    "lfs": {
                        "oid": hashlib.sha256(body).hexdigest(),
                        "size": len(body),
                        "pointerSize": 1,
                    },
                }
                for name, body in files.items()
                if name.startswith(tree[1] + "/")
            ]
            return json.dumps(entries).encode() if entries else None
        return files.get(path.removeprefix(f"/datasets/{REPO}/resolve/main").lstrip("/"))

    def log_message(self, *_):
        pass


def resolve_loopback(resolve, host, *arguments, **options):
    assert host == "127.0.0.1"
    return resolve(host, *arguments, **options)


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.responses, server.ranges, server.sizes, server.disconnect_offset = (
            {},
            [],
            True,
            True,
            None,
        )
        server.handle_error = lambda *_: None  # a client may disconnect early
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", re.sub(r"\w+://[^/]+", server.url, template)
        )
        monkeypatch.setattr(socket, "getaddrinfo", partial(resolve_loopback, socket.getaddrinfo))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        HfFileSystem.clear_instance_cache()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
        HfFileSystem.clear_instance_cache()


@pytest.mark.parametrize(("ranges", "sizes"), [(True, True), (False, True), (False, False)])
def test_http_input_any_server_returns_records(tmp_path, server, ranges, sizes):
    server.ranges, server.sizes = ranges, sizes
    server.files = {"a.jsonl.gz": gzip.compress(JSONL), "b/c.parquet": build_parquet(HAUSA, 2)}
    urls = [f"{server.url}/{name}?token=secret" for name in server.files]
    kept, _, report = run_read(tmp_path, urls, 600)
    assert list_texts(kept) == HAUSA * 2
    assert (kept[0]["id"], kept[-1]["id"]) == ("a.jsonl.gz:1", "b/c.parquet:8")
    assert (report["inputs"][0]["etag"], report["inputs"][0]["sha256"]) == ('"v1"', None)
    assert "secret" not in json.dumps(report)


def test_http_input_not_found_names_file(tmp_path, server):
    with pytest.raises(UsageError, match=r"a\.jsonl.*404") as error:
        run_read(tmp_path, f"{server.url}/a.jsonl?token=secret")
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("states_length", [True, False])
@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.parquet", "a.warc"])
def test_http_input_dropped_connection_resumes(tmp_path, server, caplog, name, states_length):
    rng = random.Random(0)
    texts = [generate_prose(rng, 100) for _ in range(2000)]
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
    capture = b"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: %d\r\n\r\n%b\r\n\r\n"
    server.files = {
        "a.jsonl": lines,
        "a.jsonl.gz": gzip.compress(lines),
        "a.parquet": build_parquet(texts, 1000),
        "a.warc": b"".join(capture % (len(text), text) for text in map(str.encode, texts)),
    }
    server.disconnect_offset, server.sizes = 150_000, states_length or "HEAD"
    url = f"{server.url}/{name}?token=secret"
    with pytest.raises(TransferError, match=f"{name} was interrupted") as error:
        run_read(tmp_path, url)
    assert "secret" not in str(error.value)
    server.disconnect_offset = None
    with caplog.at_level("INFO", "tsafta"):
        assert list_texts(run_read(tmp_path, url, overwrite=False)[0]) == texts
    assert "Resuming" in caplog.text


def test_remote_directory_or_glob_lists_in_natural_order(tmp_path):
    root = f"memory://{tmp_path.name}"
    fsspec.filesystem("memory").pipe(
        {f"{root}/{name}": JSONL for name in ("10.jsonl", "9.jsonl", "README.md")}
    )
    for inputs in (root, f"{root}/*.jsonl"):
        assert [entry["name"] for entry in run_read(tmp_path, inputs)[2]["inputs"]] == [
            "9.jsonl",
            "10.jsonl",
        ]


def test_fineweb2_subset_reads_train_split(tmp_path, server):
    body = build_parquet(HAUSA, 3)
    server.files = {
        f"data/hau_Latn/{name}.parquet": body
        for name in ("train/000_00001", "train/000_00000", "test/000_00000")
    }
    kept, _, report = run_read(tmp_path, "fineweb2:hau_Latn", 1000)
    assert list_texts(kept) == HAUSA * 2
    assert report["inputs"][0] == {
        "name": "fineweb2:hau_Latn/000_00000.parquet",
        "size": len(body),
        "sha256": hashlib.sha256(body).hexdigest(),
        "records": 8,
    }
    for name in ("fineweb2:xyz_Latn", "fineweb2:../x"):
        with pytest.raises(UsageError, match=name):
            run_read(tmp_path, name)


def test_fineweb2_limit_fetches_only_first_row_groups(tmp_path, server):
    rng = random.Random(0)
    texts = [generate_prose(rng, 100) for _ in range(6000)]
    body = build_parquet(texts, 200)
    server.files = {f"data/hau_Latn/train/000_0000{index}.parquet": body for index in range(2)}
    kept, _, _ = run_read(tmp_path, "fineweb2:hau_Latn", limit=10)
    assert list_texts(kept) == texts[:10]
    assert not any("00001" in path for path, _ in server.responses)
    assert sum(size for _, size in server.responses) < len(body) / 5


def make_wide_parquet(texts, row_group_size):
    """Eleven columns, as in FineWeb-2."""
    columns = {"text": texts} | {f"field{index}": range(len(texts)) for index in range(10)}
    pq.write_table(pa.table(columns), file := io.BytesIO(), row_group_size=row_group_size)
    return file.getvalue()


def test_fineweb2_many_shards_makes_one_request_per_row_group(tmp_path, server):
    rng = random.Random(0)
    texts = [generate_prose(rng, 60) for _ in range(4000)]
    server.files = {"data/hau_Latn/train/000_00000.parquet": make_wide_parquet(texts, 50)}
    kept, _, report = run_read(tmp_path, "fineweb2:hau_Latn", 100_000)
    assert list_texts(kept) == texts and report["written"]["kept"]["files"] > 10
    assert len([path for path, _ in server.responses if "/resolve/" in path]) <= 4000 // 50 + 6


def test_range_file_random_reads_match_content():
    rng = random.Random(0)
    content = make_wide_parquet([generate_prose(rng, 60) for _ in range(1000)], 100)
    for body in (content, content[:-20] + content[-8:], content[:-1], b"PAR1"):

        def fetch_range(start, end, body=body):
            return body[start:end]

        file = RangeFile(fetch_range, len(body), fetch_index(fetch_range, len(body)))
        for _ in range(300):
            offset, size = rng.randrange(len(body) + 2), rng.choice([-1, 0, 1, 900, 70_000])
            file.seek(offset)
            assert file.read(size) == (body[offset:] if size < 0 else body[offset : offset + size])


@pytest.mark.parametrize(
    ("label", "subset"),
    [
        ("tgl_Latn", "fil_Latn"),
        ("fil_Latn", "fil_Latn"),
        ("pes_Arab", "fas_Arab"),
        ("zho_Hans_removed", "cmn_Hani_removed"),
        *((f"{code}_Latn",) * 2 for code in ("daf", "eml", "kzj", "nah", "oto", "tpw")),
    ],
)
def test_fineweb2_label_reads_matching_subset(tmp_path, server, label, subset):
    server.files = {f"data/{subset}/train/000_00000.parquet": build_parquet(HAUSA, 3)}
    assert list_texts(run_read(tmp_path, f"fineweb2:{label}")[0]) == HAUSA


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://u:p@a.example:8080/@b/c.jsonl?k=v#f", "https://a.example:8080/@b/c.jsonl"),
        ("HTTPS://a.example/c?secret", "HTTPS://a.example/c"),
        ("https://a.example?mail=u@b.example&key=secret", "https://a.example"),
        ("https://a.example/c;jsessionid=secret", "https://a.example/c"),
        ("http://token@[::1]:80/a@b?k=v", "http://[::1]:80/a@b"),
        ("ftp://u@b.example:p@a.example/c?k=v", "ftp://a.example/c"),
        ("s3://key:se/cr+et@bucket/c?X-Amz-Signature=a/b", "s3://bucket/c"),
        ("abfs://container/c?sv=1&sig=secret", "abfs://container/c"),
        ("zip://*.txt::https://u:p@a.example/c.zip?secret", "zip://*.txt::https://a.example/c.zip"),
        ("a.example/export?api_key=secret", "a.example/export"),
        (" u:p@a.example/c", "a.example/c"),
    ],
)
def test_redact_url_url_with_secret_removes_it(url, expected):
    assert remote.redact_url(url) == expected


@pytest.mark.parametrize(
    "url",
    [
        "s3://bucket/part-?/lang=hau/c#1.jsonl",
        "hf://datasets/a/b@refs/convert/parquet/c.parquet",
        "/data/a.example/index.html?page=2",
        "file:///data/index.html?page=2",
        "amina@a.example.txt",
        "part-?.jsonl",
        "fineweb2:hau_Latn",
    ],
)
def test_redact_url_path_or_pattern_is_unchanged(url):
    assert remote.redact_url(url) == url


@given(
    st.sampled_from(["http", "HTTPS", "ftp", "sftp", "s3", "gs", "az", "simplecache::https"]),
    st.text("aZ9/?#:+=%&", max_size=12),
    st.text("aZ9/?#:+=%&@", max_size=12),
)
def test_redact_url_unescaped_password_and_query_removes_both(scheme, password, query):
    url = f"{scheme}://user:x{password}@a.example/c.jsonl?key={query}"
    assert remote.redact_url(url) == f"{scheme}://a.example/c.jsonl"


@pytest.fixture
def s3_without_credentials(tmp_path, server, monkeypatch):
    s3fs = pytest.importorskip("s3fs")
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "missing"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    monkeypatch.setattr(fsspec.config, "conf", {})
    s3fs.S3FileSystem.clear_instance_cache()
    yield
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.mark.parametrize("url", ["s3://bucket/a.jsonl", "s3://bucket/a/", "s3://bucket/a/*.jsonl"])
@pytest.mark.parametrize("has_key_id", [False, True])
def test_s3_input_missing_credentials_names_variables(
    tmp_path, s3_without_credentials, monkeypatch, url, has_key_id
):
    if has_key_id:
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "made-up")
    with pytest.raises(UsageError, match=r"Cannot read s3://bucket/a.*Set AWS_ACCESS_KEY_ID"):
        run_read(tmp_path, url)


def test_s3_input_missing_s3fs_names_extra(tmp_path, s3_without_credentials, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(UsageError, match=r"s3://bucket/a.jsonl needs the s3 extra"):
        run_read(tmp_path, "s3://key:secret@bucket/a.jsonl")
