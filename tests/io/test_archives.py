"""Zip and tar files."""

import gzip
import hashlib
import io

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from documents import build_docx, build_pdf, build_tar, build_zip, format_word_paragraph
from reading import list_texts, run_read, save_file
from support import HAUSA

from tsafta.errors import UsageError
from tsafta.io import limits
from tsafta.io.sources.discovery import find_sources


def build_members():
    pq.write_table(pa.table({"text": [HAUSA[4]]}), table := io.BytesIO())
    return {
        "./data/part10.txt": HAUSA[1],
        "./data/part2.jsonl.gz": gzip.compress(f'{{"text": "{HAUSA[0]}"}}'.encode()),
        "data/x.docx": build_docx(format_word_paragraph(HAUSA[2])),
        "data/y.zip": build_zip({"inner.csv": f'id,text\na,"{HAUSA[3]}"'}),
        "data/z.parquet": table.getvalue(),
        "README.md": "Documentation",
        "__MACOSX/data/._part10.txt": "Resource fork",
        "photo.jpg": "Image",
    }


@pytest.mark.parametrize(
    ("name", "compression"),
    [("a.zip", None), ("download", None), ("a.tar", ""), ("a.tar.gz", "gz"), ("a.tgz", "gz"), ("a.tar.xz", "xz")],
)  # fmt: skip
def test_archive_mixed_members_are_read_like_a_directory(tmp_path, name, compression):
    members = build_members()
    content = build_zip(members) if compression is None else build_tar(members, compression)
    kept, removed, report = run_read(tmp_path, save_file(tmp_path, name, content))
    assert (list_texts(kept), removed) == (HAUSA[:5], [])
    assert "photo.jpg" in report["warnings"][0]
    checksums = {entry["archive_sha256"] for entry in report["inputs"]}
    assert checksums == {hashlib.sha256(content).hexdigest()}


def test_archive_two_workers_match_one(tmp_path):
    path = save_file(tmp_path, "a.zip", build_zip(build_members()))
    assert list_texts(run_read(tmp_path, path, 300, workers=2)[0]) == HAUSA[:5]


def test_archive_outside_paths_and_links_create_no_file(tmp_path):
    save_file(tmp_path, "outside.txt", HAUSA[7])
    members = {"../a.txt": HAUSA[0], f"{tmp_path}/b.txt": HAUSA[1], "link.txt": None}
    kept = run_read(tmp_path, save_file(tmp_path, "in/a.tar", build_tar(members)))[0]
    assert list_texts(kept) == HAUSA[:2]
    assert [path.name for path in tmp_path.rglob("*.txt")] == ["outside.txt"]


def test_archive_over_size_limit_raises(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", 1 << 20)
    large = {"a.txt": b"\n" * (3 << 20)}
    nested = {f"{index}.zip": build_zip({"a.txt": b"\n" * (1 << 19)}) for index in range(6)}
    for name, content in (("a.zip", build_zip(large)), ("a.tgz", build_tar(large, "gz")), ("b.zip", build_zip(nested))):  # fmt: skip
        with pytest.raises(UsageError, match=f"{name}.*over 200 times its size"):
            find_sources(save_file(tmp_path, name, content))


def test_archive_over_depth_limit_raises(tmp_path):
    content = build_zip({"a.txt": HAUSA[0]})
    for _ in range(limits.MAX_ARCHIVE_DEPTH):
        content = build_zip({"a.zip": content})
    with pytest.raises(UsageError, match="nested in 4 archives"):
        find_sources(save_file(tmp_path, "a.zip", content))


@pytest.mark.parametrize("size", [1536 + 20, 1024 + 20, 1024])
def test_tar_truncated_gives_complete_members_and_warns(tmp_path, size):
    content = build_tar({"a.txt": HAUSA[0], "b.txt": HAUSA[1]})[:size]
    kept, _, report = run_read(tmp_path, save_file(tmp_path, "a.tar", content))
    assert list_texts(kept) == HAUSA[:1]
    assert "a.tar is truncated" in report["warnings"][0]


@pytest.mark.parametrize(
    "content",
    [build_zip({"a.txt": HAUSA[0]})[:-30], build_zip({"a.jpg": "x"}), build_zip({}), b"<html>Sign in</html>", b""],
    ids=["truncated", "no data", "no member", "web page", "empty"],
)  # fmt: skip
def test_archive_invalid_raises(tmp_path, content):
    with pytest.raises(UsageError, match=r"a\.zip"):
        run_read(tmp_path, save_file(tmp_path, "a.zip", content))


def test_zip_corrupt_member_raises(tmp_path):
    content = bytearray(build_zip({"a.txt": HAUSA[0]}))
    content[60] ^= 1
    with pytest.raises(UsageError, match=r"Cannot read a\.txt"):
        run_read(tmp_path, save_file(tmp_path, "a.zip", bytes(content)))


def test_directory_files_without_new_text_only_warn(tmp_path):
    save_file(tmp_path, "in/a/a.txt", HAUSA[0])
    save_file(tmp_path, "in/a.zip", build_zip({"a.txt": HAUSA[0]}))
    save_file(tmp_path, "in/photos.zip", build_zip({"a.jpg": "x"}))
    save_file(tmp_path, "in/scan.pdf", build_pdf([[]]))
    save_file(tmp_path, "in/sitemap.xml", "<urlset/>")
    kept, _, report = run_read(tmp_path, tmp_path / "in")
    assert list_texts(kept) == HAUSA[:1]
    assert all(name in str(report["warnings"]) for name in ("a.zip", "photos.zip", "scan.pdf", "sitemap.xml"))  # fmt: skip


def test_archive_line_files_beside_a_paper_are_selected(tmp_path):
    content = build_zip({"dev.en": "Water", "dev.ha": "Ruwa", "paper.pdf": build_pdf([[]])})
    sources = find_sources(save_file(tmp_path, "a.zip", content))
    assert [source.name for source in sources] == ["dev.en", "dev.ha"]


def test_archive_remote_url_and_chained_member_are_read(tmp_path):
    fsspec.filesystem("memory").pipe("/archives/a.zip", build_zip({"a.txt": HAUSA[0]}))
    assert list_texts(run_read(tmp_path, "memory://archives/a.zip")[0]) == HAUSA[:1]
    assert list_texts(run_read(tmp_path, "zip://a.txt::memory://archives/a.zip")[0]) == HAUSA[:1]
