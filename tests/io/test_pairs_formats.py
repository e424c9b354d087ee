"""The input and output formats of `audit`."""

import csv
import gzip
import sqlite3
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pairs import ENGLISH, PAIRS, audit_files, audit_pairs, list_reasons
from support import HAUSA, write_jsonl

from tsafta import UsageError


def read_pairs(directory, inputs, **options):
    kept, removed, _ = audit_files(directory / "out", inputs, only="read", **options)
    assert removed == []
    return [(record["source"], record["target"]) for record in kept]


def write_lines(path, lines, ending="\n", encoding="utf-8"):
    path.write_bytes("".join(line + ending for line in lines).encode(encoding))
    return path


def build_tmx(units):
    return f'<?xml version="1.0"?>\n<tmx version="1.4"><header/><body>{units}</body></tmx>'


@pytest.mark.parametrize(
    "build_record",
    [
        lambda en, ha: {"translation": {"ha": ha, "en": en}},
        lambda en, ha: {"tgt": ha, "src": en},
        lambda en, ha: {"id": "x", "Hausa": ha, "English": en},
        lambda en, ha: {"sentence_hau_Latn": ha, "sentence_eng_Latn": en, "fr": en},
    ],
)
def test_pair_reader_known_field_names_selects_sides(tmp_path, build_record):
    path = write_jsonl(tmp_path / "in.jsonl", [build_record(*pair) for pair in PAIRS])
    assert read_pairs(tmp_path, path) == PAIRS


def test_pair_reader_ambiguous_fields_requires_options(tmp_path):
    records = [{"one": ha, "two": en, "three": en} for en, ha in PAIRS]
    path = write_jsonl(tmp_path / "in.jsonl", records)
    with pytest.raises(UsageError, match=r"one, two, three.*--source-field"):
        read_pairs(tmp_path, path)
    assert read_pairs(tmp_path, path, source_field="two", target_field="one") == PAIRS


def test_pair_reader_extra_language_and_source_field_are_kept(tmp_path):
    record = {"translation": {"en": ENGLISH[0], "ha": HAUSA[0], "fr": "Oui"}, "source": "radio"}
    (kept,), _, _ = audit_files(tmp_path / "out", write_jsonl(tmp_path / "in.jsonl", [record]))
    assert (kept["source"], kept["input_source"]) == (ENGLISH[0], "radio")
    assert kept["translation"] == {"fr": "Oui"}


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
@pytest.mark.parametrize("header", [[], [("en", "ha")]])
def test_pair_reader_delimited_file_returns_all_rows(tmp_path, name, delimiter, header):
    with (tmp_path / name).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(header + PAIRS)
    assert read_pairs(tmp_path, tmp_path / name) == PAIRS


def test_pair_reader_stray_tsv_quote_returns_all_rows(tmp_path):
    pairs = [(f'"{ENGLISH[0]}', HAUSA[0]), *PAIRS[1:4], (f'{ENGLISH[4]}"', HAUSA[4]), *PAIRS[5:]]
    path = write_lines(tmp_path / "in.tsv", ["en\tha", *map("\t".join, pairs)])
    assert read_pairs(tmp_path, path) == pairs


def test_pair_reader_parquet_sqlite_and_memory_return_pairs(tmp_path):
    records = [{"translation": {"en": en, "ha": ha}} for en, ha in PAIRS]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "in.parquet")
    with closing(sqlite3.connect(tmp_path / "in.db")) as database, database:
        database.execute("create table pairs (english text, hausa text)")
        database.executemany("insert into pairs values (?, ?)", PAIRS)
    for inputs in (tmp_path / "in.parquet", tmp_path / "in.db", records):
        assert read_pairs(tmp_path, inputs) == PAIRS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_tmx_reader_inline_codes_are_removed(tmp_path, encoding):
    unit = (
        '<tu><tuv xml:lang="ha-NG"><seg>Ruwa &amp; wuta</seg></tuv><tuv xml:lang="EN-GB">'
        '<seg><bpt i="1">&lt;b&gt;</bpt>Water<ept i="1">&lt;/b&gt;</ept> and <hi>fire</hi></seg>'
        "</tuv></tu>"
    )
    (tmp_path / "in.tmx").write_text(build_tmx(unit), encoding)
    assert read_pairs(tmp_path, tmp_path / "in.tmx") == [("Water and fire", "Ruwa & wuta")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_tmx('<tu><tuv xml:lang="fr"><seg>Eau</seg></tuv></tu>'), "Its languages: fr"),
        (build_tmx("<tu>"), "in.tmx"),
    ],
)
def test_tmx_reader_invalid_or_unmatched_file_raises(tmp_path, content, message):
    (tmp_path / "in.tmx").write_text(content)
    with pytest.raises(UsageError, match=message):
        read_pairs(tmp_path, tmp_path / "in.tmx")


def test_line_files_different_encodings_are_paired_by_name(tmp_path):
    target = write_lines(tmp_path / "train.en-ha.ha", [*HAUSA, ""], "\r\n", "utf-16")
    source = tmp_path / "train.en-ha.en.gz"
    source.write_bytes(gzip.compress("\n".join(ENGLISH).encode()))
    assert read_pairs(tmp_path, [target, source], set={"run.shard_bytes": 300}) == PAIRS


def test_line_files_blank_line_or_unicode_break_keeps_alignment(tmp_path):
    source = write_lines(tmp_path / "a.txt", ["One\u2028two", *ENGLISH[1:]])
    target = write_lines(tmp_path / "b.txt", ["", *HAUSA[1:]])
    kept, removed, _ = audit_files(tmp_path / "out", [source, target], only="read")
    assert [(record["source"], record["target"]) for record in kept] == PAIRS[1:]
    assert list(list_reasons(removed).values()) == ["empty"]


def test_line_files_unequal_length_or_no_partner_raises(tmp_path):
    files = [write_lines(tmp_path / "a.en", ENGLISH), write_lines(tmp_path / "a.ha", HAUSA[1:])]
    with pytest.raises(UsageError, match=r"a\.en has 8 lines and a\.ha has 7"):
        read_pairs(tmp_path, files)
    with pytest.raises(UsageError, match="no input matches it"):
        read_pairs(tmp_path, files[0])


def test_tsv_writer_line_breaks_become_spaces(tmp_path):
    pairs = [
        (f"a{character}b", f'"c{character}d') for character in "\t\n\r\v\f\x1c\x85\u2028\u2029"
    ]
    audit_pairs(tmp_path, pairs, only="read", format="lines")
    lines = {
        path.suffix: path.read_text("utf-8").splitlines() for path in tmp_path.glob("out/kept/*")
    }
    assert lines[".eng"] == ["a b"] * len(pairs)
    assert lines[".hau"] == ['"c d'] * len(pairs)
    rows = [line.split("\t")[:2] for line in lines[".tsv"]]
    assert rows == [["source", "target"]] + [["a b", '"c d']] * len(pairs)


@pytest.mark.parametrize(("output_format", "pattern"), [("tsv", "*.tsv"), ("lines", "*[gu]")])
def test_tsv_writer_stray_quotes_round_trip(tmp_path, output_format, pattern):
    pairs = [(f'"{ENGLISH[0]}" he said', f'"{HAUSA[0]}'), *PAIRS[1:]]
    audit_pairs(tmp_path, pairs, only="read", format=output_format)
    assert read_pairs(tmp_path / "again", sorted(tmp_path.glob(f"out/kept/{pattern}"))) == pairs
