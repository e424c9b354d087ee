"""`audit` with PO, XLIFF, TMX and SQLite, and with several language pairs."""

import json
import sqlite3
from contextlib import closing

import pytest
from pairs import PAIRS, audit_files, audit_pairs, generate_pairs, list_reasons
from support import read_jsonl, write_jsonl

import tsafta

PO = r"""
msgid ""
msgstr "Language: ha\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;\n"

#, fuzzy
#~ msgid "Old"
#~ msgstr "Tsoho"

#: main.c:1
msgctxt "menu"
msgid "Open "
"\"%s\"\n"
msgstr "Bu\311\227e \"%s\"\n"
#, c-format, fuzzy
msgid "Close"
msgstr "Buɗe"

msgid "One file"
msgid_plural "%d files"
msgstr[0] "Babu fayil"
msgstr[1] "Fayil ɗaya"
msgstr[2] "Fayiloli %d"
"""
XLIFF_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original="app" source-language="en-US" target-language="ha"><body><group>
<trans-unit id="1"><source>Hi <g id="1"><x id="2" equiv-text="{name}"/></g></source>
<target state="final">Sannu <g id="1"><x id="2" equiv-text="{name}"/></g></target>
<alt-trans><source>Other</source><target>Wani</target></alt-trans></trans-unit>
<trans-unit id="2" translate="no"><source>OK</source></trans-unit>
<trans-unit id="3"><source>Close</source></trans-unit></group></body></file></xliff>"""
XLIFF_2 = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="ha"
trgLang="en"><file id="f"><unit id="1"><segment state="final">
<source>Sannu <pc id="1"><ph id="2" equiv="{name}"/></pc></source>
<target>Hi <pc id="1"><ph id="2" equiv="{name}"/></pc></target></segment>
<ignorable><source> </source></ignorable><segment><source>Rufe</source></segment>
</unit></file></xliff>"""
YORUBA = "Ìjọba ti bẹ̀rẹ̀ iṣẹ́ lórí ọ̀nà tó lọ sí ọjà, wọ́n sì sọ pé iṣẹ́ náà yóò parí láìpẹ́."


def list_pairs(records):
    return [(record["source"], record["target"]) for record in records]


def read_file(directory, name, content, **options):
    (directory / name).write_text(content, encoding="utf-8")
    return audit_files(directory / "out", directory / name, only="read", **options)


def test_po_entries_are_read_with_plurals_and_without_fuzzy_translations(tmp_path):
    kept, removed, _ = read_file(tmp_path, "ha.po", PO)
    assert list_pairs(kept) == [
        ('Open "%s"\n', 'Buɗe "%s"\n'),
        ("%d files", "Babu fayil"),
        ("One file", "Fayil ɗaya"),
        ("%d files", "Fayiloli %d"),
    ]
    assert kept[0]["context"] == "menu"
    assert [(row["reason"], row["fuzzy_translation"]) for row in removed] == [("empty", "Buɗe")]


@pytest.mark.parametrize(
    ("content", "message"),
    [(PO.replace("ha\\n", "yo\\n"), "declares the language 'yo'"), ('msgid "a\n', "Line 1")],
)
def test_po_invalid_file_raises_usage_error(tmp_path, content, message):
    with pytest.raises(tsafta.UsageError, match=message):
        read_file(tmp_path, "a.po", content)


@pytest.mark.parametrize(("name", "content"), [("a.xlf", XLIFF_1), ("a.xml", XLIFF_2)])
def test_xliff_units_are_read_by_declared_language(tmp_path, name, content):
    kept, removed, _ = read_file(tmp_path, name, content)
    assert list_pairs(kept) == [("Hi {name}", "Sannu {name}")]
    assert kept[0]["state"] == "final"
    assert [record["reason"] for record in removed] == ["empty"]


def test_tmx_output_is_read_back_unchanged(tmp_path):
    pairs = [*PAIRS[:2], ('a <b> & "c"\r\nd', "e ]]> f")]
    audit_pairs(tmp_path, pairs, only="read", format="tmx")
    kept, _, _ = audit_files(tmp_path / "next", tmp_path / "out/kept/part-00000.tmx", only="read")
    assert list_pairs(kept) == pairs


def test_sqlite_output_has_typed_columns_and_quoted_names(tmp_path):
    rows = [{"source": s, "target": t, "n": 7, 'A");--': [1], "N": "x"} for s, t in PAIRS[:3]]
    tsafta.audit([*rows, rows[0]], "eng", "hau", out=tmp_path, format="sqlite", workers=1)
    with closing(sqlite3.connect(tmp_path / "kept/part-00000.sqlite")) as database:
        query = 'SELECT source, target, n, N_, "A"");--", typeof(pair_score) FROM pairs'
        assert database.execute(query).fetchall() == [
            (*p, 7, "x", "[1]", "real") for p in PAIRS[:3]
        ]
    with closing(sqlite3.connect(tmp_path / "removed/part-00000.sqlite")) as database:
        ((findings,),) = database.execute("SELECT findings FROM pairs")
    assert json.loads(findings)[0]["code"] == "exact_duplicate"


def test_language_fields_rows_are_checked_against_their_own_languages(tmp_path):
    rows = [
        (*PAIRS[0], "en", "ha"),
        (*PAIRS[1][::-1], "hau", "eng_Latn"),
        (*PAIRS[2], "en", "yo"),
        (*PAIRS[3], "en", None),
        (*PAIRS[0], "English", "hau"),
    ]
    names = "source", "target", "from", "to"
    records = [dict(zip(names, row, strict=True), id=index) for index, row in enumerate(rows)]
    path = write_jsonl(tmp_path / "in.jsonl", records)
    fields = {"source_lang_field": "from", "target_lang_field": "to"}
    kept, removed, _ = audit_files(tmp_path / "out", path, None, None, **fields)
    assert [record["id"] for record in kept] == [0, 1]
    assert list_reasons(removed) == {
        2: "wrong_language",
        3: "unlisted_language",
        4: "exact_duplicate",
    }
    assert removed[-1]["duplicate_of"] == 0


def test_language_fields_interleaved_pairs_equal_separate_runs(tmp_path):
    corpora = {"hau": generate_pairs(300), "yor": generate_pairs(300, seed=1)}
    sources, targets = zip(*corpora["yor"], strict=True)
    corpora["yor"][100:140] = zip(sources[100:140], targets[103:143], strict=True)
    records = [
        {"id": f"{code}{row}", "source": pairs[row][0], "target": pairs[row][1], "to": code}
        for row in range(300)
        for code, pairs in corpora.items()
    ]
    options = {"skip": "language", "repair": True, "set": {"run.shard_bytes": 30_000}}
    path = write_jsonl(tmp_path / "in.jsonl", records)
    kept, _, report = audit_files(tmp_path / "all", path, None, target_lang_field="to", **options)
    assert report["edits"]["realigned"] > 30
    for code in corpora:
        write_jsonl(path, [record for record in records if record["to"] == code])
        expected = audit_files(tmp_path / code, path, code, **options)[0]
        assert [record for record in kept if record["to"] == code] == expected


def test_multiway_table_gives_one_pair_for_each_target(tmp_path):
    records = [
        {"id": 1, "en": PAIRS[0][0], "ha": PAIRS[0][1], "yo": YORUBA, "topic": "a"},
        {"id": 2, "en": PAIRS[1][0], "ha": PAIRS[1][1], "yo": PAIRS[1][1], "topic": "b"},
    ]
    options = {"only": "language", "format": "tmx", "workers": 1}
    report = tsafta.audit(records, "eng", "hau,yor", out=tmp_path, **options)
    kept = [
        json.loads(line) for line in (tmp_path / "kept/part-00000.jsonl").read_bytes().splitlines()
    ]
    assert [(record["id"], record["target"], record["topic"]) for record in kept] == [
        ("1:hau", PAIRS[0][1], "a"),
        ("1:yor", YORUBA, "a"),
        ("2:hau", PAIRS[1][1], "b"),
    ]
    assert list_reasons(read_jsonl(tmp_path / "removed")) == {"2:yor": "wrong_language"}
    assert "kept/part-00000.eng-yor.tmx" in report["files"]


def test_multiway_append_raises_usage_error(tmp_path):
    first, second = ([{"en": source, "ha": target, "yo": YORUBA}] for source, target in PAIRS[:2])
    tsafta.audit(first, "eng", "hau,yor", out=tmp_path, workers=1)
    with pytest.raises(tsafta.UsageError, match="several language pairs"):
        tsafta.audit(second, out=tmp_path, append=True, workers=1)
