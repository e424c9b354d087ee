"""Bodies that are stored encoded or decoded, and captures that are not pages."""

import gzip
import zlib

import pyarrow as pa
import pytest
from reading import list_texts, open_test_reader, parse_records, read_records, save_file
from support import HAUSA

PAGE = f"<html><body><p>{HAUSA[0]}</p></body></html>".encode()
COMPRESSORS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda body: pa.compress(body, "brotli", asbytes=True),
}


def build_record(url, block, record_type="response", content_type="application/http"):
    return (
        f"WARC/1.0\r\nWARC-Type: {record_type}\r\nWARC-Target-URI: <{url}>\r\n"
        f"Content-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    ).encode() + (block + b"\r\n\r\n")


def build_response(body, headers="Content-Type: text/html", url="https://example.org/a"):
    return build_record(url, f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n".encode() + body)


@pytest.mark.parametrize("encoding", COMPRESSORS)
@pytest.mark.parametrize("is_compressed", [False, True])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_warc_declared_encodings_apply_only_if_stored(
    tmp_path, encoding, is_compressed, is_chunked
):
    body = COMPRESSORS[encoding](PAGE) if is_compressed else PAGE
    body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body) if is_chunked else body
    headers = f"Content-Encoding: {encoding}\r\nTransfer-Encoding: chunked\r\nContent-Length: 9"
    assert list_texts(
        read_records(save_file(tmp_path, "a.warc", build_response(body, headers)))
    ) == [HAUSA[0]]


@pytest.mark.parametrize("encoding", ["gzip", "br", "none", "UTF-8"])
@pytest.mark.parametrize("body", [b"\r\n\r\n" + PAGE, PAGE.decode().encode("utf-16")], ids=len)
def test_warc_decoded_body_with_any_header_is_read(tmp_path, encoding, body):
    record = build_response(body, f"Content-Encoding: {encoding}")
    assert list_texts(read_records(save_file(tmp_path, "a.warc", record))) == [HAUSA[0]]


def test_warc_crawler_files_are_counted_and_skipped(tmp_path):
    plain = "Content-Type: text/plain"
    records = [
        build_response(b"User-agent: *", plain, "https://example.org/robots.txt"),
        build_response(PAGE, url="http://example.org:8080/robots.txt?x=1"),
        build_response(b"Contact: x", plain, "https://example.org/.well-known/security.txt"),
        build_record(
            "metadata://gnu.org/software/wget/warc/wget.log", b"a", "resource", plain[14:]
        ),
        build_record("urn:X-wpull:log", b"a", "resource", "text/plain"),
        build_response(HAUSA[1].encode(), plain, "https://example.org/stories/robots.txt"),
        build_record("file:///labari.txt", HAUSA[2].encode(), "resource", "text/plain"),
    ]
    reader = open_test_reader(save_file(tmp_path, "a.warc", b"".join(records)))
    assert list_texts(parse_records(reader, reader.iter_chunks(1000))) == HAUSA[1:3]
    assert "5 captures" in reader.warnings[0]
