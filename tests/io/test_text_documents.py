"""MediaWiki dumps, subtitles and Telegram exports."""

import bz2
import gzip
import json

import pytest
from documents import build_dump, build_srt, build_telegram_chat, format_json, format_wiki_page
from hypothesis import given
from hypothesis import strategies as st
from reading import list_texts, open_test_reader, parse_records, read_records, run_read, save_file
from support import HAUSA

from tsafta.errors import UsageError
from tsafta.io.documents.wikitext import convert_wikitext

ASS_HEADER = "[Script Info]\nTitle: x\n\n[Events]\nFormat: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
TEXTS = [f"{HAUSA[index % 8]} {index}." for index in range(600)]  # longer than a file's head
FILES = {
    "a.xml": build_dump(format_wiki_page("Kano", text) for text in TEXTS),
    "a.srt": build_srt(TEXTS),
    "a.vtt": "WEBVTT\n\n" + build_srt(TEXTS).replace(",000", ".000").replace(",900", ".900"),
    "a.ass": ASS_HEADER + "".join(f"Dialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,{text}\n" for text in TEXTS),
    "a.json": format_json(build_telegram_chat(TEXTS)),
}  # fmt: skip
VARIANTS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip().encode(),
    "outer blank lines": lambda text: f"\n\n{text}\n\n".encode(),
    "trailing spaces": lambda text: text.replace("\n", " \n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "multistream": lambda text: bz2.compress(text[:999].encode()) + bz2.compress(text[999:].encode()),
}  # fmt: skip


def read_texts(tmp_path, name, content, **settings):
    return list_texts(
        read_records(save_file(tmp_path, name, content), text_unit="line", **settings)
    )


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", FILES)
def test_reader_file_variant_gives_the_same_texts(tmp_path, name, variant):
    content = VARIANTS[variant](FILES[name])
    assert read_texts(tmp_path, name, content) == read_texts(tmp_path, "download", content) == TEXTS


@pytest.mark.parametrize("name", FILES)
def test_reader_legacy_encoding_is_requested(tmp_path, name):
    content = FILES[name].replace(" 599.", " café.").encode("cp1252", "ignore")
    with pytest.raises(UsageError, match="--encoding"):
        read_texts(tmp_path, name, content)
    assert read_texts(tmp_path, name, content, encoding="cp1252")[-1].endswith("café.")


@pytest.mark.parametrize("name", ["a.xml", "a.json"])
def test_reader_truncated_file_gives_complete_records_and_warns(tmp_path, name):
    for end in range(5000, 5300, 23):
        reader = open_test_reader(save_file(tmp_path, name, FILES[name].encode()[:end]))
        texts = list_texts(parse_records(reader, reader.iter_chunks(999)))
        assert texts == TEXTS[: max(len(texts), 1)]
        assert "truncated" in reader.warnings[0]


def test_dump_gives_the_last_revision_of_articles_only(tmp_path):
    pages = [
        format_wiki_page("Ƙasar Kano?", "Tsoho", "[[Fayil:a|thumb|Hoto]]Sabo[[Rukuni:Birni]]"),
        format_wiki_page("Kanoo", "#TURAWA [[Kano]]", extra='<redirect title="Kano"/>'),
        format_wiki_page("Talk:Kano", "Magana", namespace=1),
    ]
    path = save_file(tmp_path, "in/hawiki-pages-articles1.xml-p1p9", build_dump(pages))
    (record,), _, report = run_read(tmp_path, path.parent, 100)
    assert (record["title"], record["text"]) == ("Ƙasar Kano?", "Sabo")
    assert record["url"] == "https://ha.wikipedia.org/wiki/%C6%98asar_Kano%3F"
    assert "Skipped 2 pages" in report["warnings"][0]


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("'''Kano''' ({{IPA|x}}) [[birni]]n [[a|ƙasa]] ne<ref name=a>{{c|''x}}</ref><ref name=b/>.", "Kano birnin ƙasa ne."),
        ("''''ya'yan''' ''sa''", "'ya'yan sa"),
        ("Na {{convert|5|km|mi}} {{lang|ar|كانو}} {{formatnum:12}}", "Na 5 km كانو 12"),
        ("A\n== B ==\n=== C ===\n* d\n# e\n== F ==\n{{reflist}}\n== G ==", "A\nB\nC\nd\ne"),
        ("[[Hoto:a.JPG|thumb|[[b]] c]]A [[:en:B|b]] [http://a.example c][http://a.example][[en:Kano]]", "A b c"),
        ("__NOTOC__A<!-- [[b -->&amp;lt; R&D <nowiki>[[c]]</nowiki> <math>x^{{2}}</math>", "A&lt; R&D [[c]] $x^{{2}}$"),
        (f'{{| class="t"\n! Suna\n|-\n| 12 || {HAUSA[0]}\n|}}', HAUSA[0]),
        ('{| class="t"\n|-\n| width=5 | Kano [[a|b\n<div>c', "Kano b\nc"),
        ("10<sup>3</sup> 1<sup>st</sup>", "10³ 1st"),
        ("<syntaxhighlight>\nif a:\n  b\n</syntaxhighlight>", "```\nif a:\n  b\n```"),
    ],
)  # fmt: skip
def test_convert_wikitext_markup_gives_the_displayed_text(wikitext, expected):
    assert convert_wikitext(wikitext) == expected


@given(st.lists(st.sampled_from([*["[[", "]]", "{{", "}}", "{|", "|}", "|", "==", "''", "<ref>", "</ref>", "<b>", "*", "a:"], "\n", "ruwa"])))  # fmt: skip
def test_convert_wikitext_unbalanced_markup_leaves_no_marker(pieces):
    text = convert_wikitext(" ".join(pieces))
    assert not any(marker in text for marker in ("[[", "]]", "{{", "}}", "<ref>", "\x01", "\x02"))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.xml", "<corpus><s>Ruwa</s></corpus>"), ("a.rss", '<?xml version="1.0"?><rss/>'), ("wiki.xml", "<feed/>"), ("a.ttml", '<tt xmlns="urn:t"/>')],
)  # fmt: skip
def test_other_xml_raises(tmp_path, name, content):
    with pytest.raises(UsageError, match=f"{name} is XML"):
        read_texts(tmp_path, name, content)


@pytest.mark.parametrize("markup", ["{{a|", "[[a|", "<div>a", "<ref "])
def test_dump_page_of_unclosed_markup_is_unreadable(tmp_path, markup):
    content = build_dump([format_wiki_page("A", markup * 5000), format_wiki_page("B", "Ruwa")])
    raw, article = read_records(save_file(tmp_path, "a.xml", content))
    assert (raw, article["text"]) == (markup * 5000, "Ruwa")


def test_srt_wrapped_and_continued_cues_are_joined(tmp_path):
    cues = ["{\\an8}<i>Manoma sun ce\nruwa ya zo</i>", "da wuri.", "- Yaushe?\n- Jiya.", "", "Daga 00:01:00,000 zuwa 00:02:00,000", "1990", "ฝนมา\nเร็ว"]  # fmt: skip
    expected = ["Manoma sun ce ruwa ya zo da wuri.", "- Yaushe?", "- Jiya.", cues[4], "1990", "ฝนมาเร็ว"]  # fmt: skip
    assert read_texts(tmp_path, "a.srt", build_srt(cues)) == expected
    assert list_texts(read_records(tmp_path / "a.srt")) == ["\n".join(expected)]


def test_vtt_metadata_and_rolled_lines_are_dropped(tmp_path):
    content = (
        "WEBVTT - x\nKind: captions\n\nSTYLE\n::cue {}\n\nfirst\n00:01.000 --> 00:02.000 align:start\n"
        "<v Audu>Ruwa<00:01.500><c.x> &amp; iska.</c>\n\nNOTE a\nb\n\nsecond\n00:02.000 --> 00:03.000\n"
        " \nRuwa &amp; iska.\nSun zo.\n\nNOTE end"
    )
    assert read_texts(tmp_path, "a.vtt", content) == ["Ruwa & iska.", "Sun zo."]


def test_ass_events_are_sorted_without_comments_and_drawings(tmp_path):
    event = "{}: 0,0:00:0{}.00,0:00:09.00,Default,Audu,0,0,0,,{}\n".format
    events = event("Dialogue", 5, "Sun zo.") + event("Comment", 1, "Note") + event("Dialogue", 2, "{\\p1}m 0 0 l 9 9") + event("Dialogue", 3, "{\\i1}Ruwa,\\Nda iska.")  # fmt: skip
    assert read_texts(tmp_path, "a.ass", ASS_HEADER + events) == ["Ruwa, da iska.", "Sun zo."]


def test_ass_events_follow_the_format_line(tmp_path):
    content = (
        "[Events]\nFormat: End, Start, Text\nDialogue: 0:00:02.00,0:00:01.00,To, na ji, malam."
    )
    assert read_texts(tmp_path, "a.ass", content) == ["To, na ji, malam."]


def test_ass_event_with_missing_fields_raises(tmp_path):
    with pytest.raises(UsageError, match="lacks one of the fields"):
        read_texts(tmp_path, "a.ass", ASS_HEADER + "Dialogue: 0,0:00:01.00,0:00:02.00,Sun zo.")


def test_telegram_code_is_delimited(tmp_path):
    parts = [{"type": "code", "text": "<b>"}, {"type": "pre", "text": "if a:\n  b"}, "c"]
    content = format_json(build_telegram_chat([parts]))
    assert read_texts(tmp_path, "a.json", content) == ["`<b>`\n```\nif a:\n  b\n```\nc"]


def test_telegram_export_after_a_comment_is_recognized(tmp_path):
    assert read_texts(tmp_path, "a.json", "// export\n" + FILES["a.json"]) == TEXTS


def test_subtitles_without_cues_raise(tmp_path):
    with pytest.raises(UsageError, match="no SRT, WebVTT or ASS cue"):
        read_texts(tmp_path, "a.srt", HAUSA[0])


def test_telegram_account_export_writes_no_name_or_account_id(tmp_path):
    mention = {"type": "mention_name", "text": "Bello Tanko", "user_id": 770019}
    chat = build_telegram_chat(
        [[mention, " ya ", {"type": "bold", "text": "zo"}], "", '"messages": [ a']
    )
    chat["messages"].append({"id": 9, "type": "service", "actor": "Zulai Garba", "text": ""})
    export = {"about": "Your data from Telegram", "contacts": {"list": [{"first_name": "Zulai"}]}, "chats": {"list": [chat]}, "left_chats": {"list": [build_telegram_chat(["a", "b"])]}}  # fmt: skip
    kept, _, report = run_read(tmp_path, save_file(tmp_path, "result.json", json.dumps(export)))
    assert [(record["id"], record["sender"], record["text"]) for record in kept] == [("1", 1, "<ID> ya zo"), ("3", 1, '"messages": [ a'), ("2/1", 1, "a"), ("2/2", 2, "b")]  # fmt: skip
    assert "Skipped 2 messages" in report["warnings"][0]
    output = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert not any(value in output for value in (b"Zulai", b"Tanko", b"user77001", b"770019"))


def test_telegram_syntax_error_raises(tmp_path):
    with pytest.raises(UsageError, match="not valid JSON"):
        read_texts(tmp_path, "a.json", FILES["a.json"].replace('"id": 3,', '"id" 3,'))


def test_telegram_html_export_gives_messages_without_names(tmp_path):
    message = '<div class="message default" id="message{}"><div class="body"><div class="date" title="01.03.2024 09:00:00 UTC+01:00">09:00</div>{}<div class="text">\n{}\n</div></div></div>'.format
    mention = '<a href="" onclick="return ShowMentionName()">Bello</a>'
    history = message(1, '<div class="from_name">Zulai</div>', "Ruwa<br>ya <b>zo</b>") + message(2, "", f"Sannu {mention}")  # fmt: skip
    page = f'<!DOCTYPE html><title>Exported Data</title><div class="page_wrap"><div class="history">{history}</div></div>'
    fields = {"date": "2024-03-01T09:00:00", "sender": 1}
    expected = [
        fields | {"id": "1", "text": "Ruwa\nya zo"},
        fields | {"id": "2", "text": "Sannu <ID>"},
    ]
    assert read_records(save_file(tmp_path, "messages.html", page)) == expected
