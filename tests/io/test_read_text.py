import gzip
import random
import textwrap

import pytest
from reading import list_texts, open_test_reader, parse_records, read_records, run_read, save_file
from support import HAUSA

from tsafta.errors import UsageError

PARAGRAPHS = [" ".join(HAUSA[:3]), " ".join(HAUSA[3:6]), " ".join(HAUSA[6:])]
THAI = "ฝนตกหนักในภาคเหนือทำให้น้ำท่วมหลายหมู่บ้าน"


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("line", [" a", "b\u2028c", "d"]),
        ("paragraph", [" a\nb\u2028c", "d"]),
        ("file", [" a\nb\u2028c\n \n\nd"]),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_reader_each_unit_splits_records(tmp_path, unit, expected, end):
    path = save_file(tmp_path, "in.txt", "\ufeff\n a\nb\u2028c\n \n\nd\n".replace("\n", end))
    for size in (1, 7, 1000):
        assert list_texts(read_records(path, size, text_unit=unit)) == expected


@pytest.mark.parametrize("width", [50, 72, 100])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_text_reader_hard_wrapped_prose_raises(tmp_path, width, gap):
    path = save_file(
        tmp_path, "in.txt", gap.join(textwrap.fill(text, width) for text in PARAGRAPHS)
    )
    with pytest.raises(UsageError, match=r"read\.text_unit"):
        read_records(path)
    assert " ".join(list_texts(read_records(path, text_unit="line"))) == " ".join(PARAGRAPHS)


@pytest.mark.parametrize(
    "lines",
    [
        HAUSA,
        [text.lower().rstrip(".") for text in HAUSA],
        [f"{THAI} {index}" for index in range(30)],
        [text[:60] for text in HAUSA],
        [" ".join(random.Random(n).choices(" ".join(HAUSA).split(), k=8)) for n in range(500)],
        ["[Music] Sannu", "{a} b", "Text, in ji shi, ya zo."],
    ],
)
def test_text_reader_similar_line_lengths_reads_lines(tmp_path, lines):
    assert list_texts(read_records(save_file(tmp_path, "dev.hau", "\n".join(lines)))) == lines


def test_text_reader_invalid_utf8_line_is_unreadable(tmp_path):
    path = save_file(tmp_path, "in.txt", "ɗaya\n".encode() + b"caf\xe9\n" + "ƙarshe".encode())
    assert read_records(path) == [{"text": "ɗaya"}, "caf\\xe9", {"text": "ƙarshe"}]


def build_page(body, head=""):
    menu = '<nav><a href="/">Gida</a> <a href="/w">Wasanni</a></nav>'
    return f"<html><head>{head}<title>Labari</title><script>var x=1</script></head><body>{menu}<article>{body}</article><footer>Hakki 2024</footer></body></html>"


def test_html_reader_page_with_boilerplate_returns_main_text(tmp_path):
    html = build_page(
        f"<p>{HAUSA[0]}</p><p>{HAUSA[1]}</p>", '<link rel="canonical" href="https://example.org/a">'
    )
    expected = {
        "text": f"{HAUSA[0]}\n\n{HAUSA[1]}",
        "title": "Labari",
        "url": "https://example.org/a",
    }
    assert (
        read_records(save_file(tmp_path, "a.html", html))
        == read_records(save_file(tmp_path, "a", html))
        == [expected]
    )


@pytest.mark.parametrize(
    ("head", "codec", "option"),
    [
        ('<meta charset="TIS-620">', "cp874", "cp1252"),
        (
            '<meta http-equiv="Content-Type" content="text/html; charset=windows-874">',
            "cp874",
            None,
        ),
        ('<meta charset="utf-16">', "utf-8", None),
        ("", "cp874", None),
        ("", "utf-16", None),
        ("", "cp874", "cp874"),
    ],
)
def test_html_reader_declared_or_detected_charset_decodes_text(tmp_path, head, codec, option):
    path = save_file(tmp_path, "a.html", build_page(f"<p>{THAI}</p>", head).encode(codec))
    assert list_texts(read_records(path, encoding=option)) == [THAI]


@pytest.mark.parametrize(("label", "text"), [("tis-620", THAI), ("iso-8859-1", HAUSA[1])])
def test_clean_utf8_page_with_outdated_charset_is_repaired(tmp_path, label, text):
    path = save_file(tmp_path, "a.html", build_page(f"<p>{text}</p>", f'<meta charset="{label}">'))
    assert list_texts(run_read(tmp_path, path, only="encoding")[0]) == [text]


@pytest.mark.parametrize(
    "wrapper", ["<noscript>", '<div class="comments">', "<div>" * 50_000], ids=len
)
def test_html_reader_unusual_structure_keeps_text(tmp_path, wrapper):
    assert list_texts(
        read_records(save_file(tmp_path, "a.html", f"<body>{wrapper}<p>{HAUSA[0]}</p>"))
    ) == [HAUSA[0]]


def build_capture(kind, index, block, content_type="application/http; msgtype=response"):
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:uuid:{index}>\r\n"
        f"WARC-Target-URI: https://example.org/{index}\r\nWARC-Date: 2024-03-05T10:00:00Z\r\n"
        f"Content-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"


def build_response(index, body, headers="Content-Type: text/html", status="200 OK"):
    return build_capture(
        "response", index, f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body
    )


COMPRESSED_PAGE = gzip.compress(build_page(f"<p>{HAUSA[0]}</p>").encode())
CAPTURES = [
    build_capture("request", 0, b"GET / HTTP/1.1\r\n\r\n", "application/http; msgtype=request"),
    build_response(
        1, build_page(f"<p>{THAI}</p>").encode("cp874"), "Content-Type: text/html; charset=tis-620"
    ),
    build_response(2, b"\x89PNG", "Content-Type: image/png"),
    build_response(3, b"<p>Not found</p>", status="404 Not Found"),
    build_response(
        4,
        b"%x\r\n%b\r\n0\r\n\r\n" % (len(COMPRESSED_PAGE), COMPRESSED_PAGE),
        "Content-Type: text/html\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked",
    ),
    build_capture("conversion", 5, HAUSA[1].encode() + b"\n", "text/plain"),
]


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_warc_reader_mixed_captures_returns_pages(tmp_path, compress):
    reader = open_test_reader(save_file(tmp_path, "a.warc.gz", b"".join(map(compress, CAPTURES))))
    records = parse_records(reader, reader.iter_chunks(200))
    assert list_texts(records) == [THAI, HAUSA[0], HAUSA[1]]
    assert records[0] == {
        "id": "<urn:uuid:1>",
        "url": "https://example.org/1",
        "date": "2024-03-05T10:00:00Z",
        "text": THAI,
    }
    assert "Skipped 2 captures" in reader.warnings[0]


@pytest.mark.parametrize("missing_bytes", [10, 200, 300])
def test_warc_reader_truncated_file_warns(tmp_path, missing_bytes):
    reader = open_test_reader(save_file(tmp_path, "a.warc", b"".join(CAPTURES)[:-missing_bytes]))
    assert list_texts(parse_records(reader, reader.iter_chunks(200))) == [THAI, HAUSA[0]]
    assert "a.warc is truncated" in reader.warnings[0]


def test_warc_reader_corrupt_page_keeps_other_records(tmp_path):
    corrupt = build_response(
        9, COMPRESSED_PAGE[:20] + b"\xff" * 50, "Content-Type: text/html\r\nContent-Encoding: gzip"
    )
    first, second = read_records(save_file(tmp_path, "a.warc", corrupt + CAPTURES[-1]))
    assert first.startswith("HTTP/1.1 200")
    assert second["text"] == HAUSA[1]
