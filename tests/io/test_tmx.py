"""Detecting translation memories, and reading their inline codes and language tags."""

import gzip

import pytest
from pairs import PAIRS, audit_files
from reading import read_records, save_file

from tsafta.arrow.columns import as_strings
from tsafta.errors import UsageError
from tsafta.io.pairs.fields import PairReadSettings
from tsafta.io.pairs.names import find_side_by_name, find_side_by_tag
from tsafta.io.pairs.readers import is_tmx, open_pair_readers
from tsafta.io.sources.discovery import find_sources
from tsafta.languages.profile import find_profile


def build_tmx(*variants, prolog=""):
    unit = "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in variants)
    return f'{prolog}<tmx version="1.4"><header/><body><tu>{unit}</tu></body></tmx>'


def read_target(path, language="hau"):
    languages = find_profile("eng"), find_profile(language)
    (reader,) = open_pair_readers(find_sources(path), PairReadSettings(), languages)
    (chunk,) = reader.iter_chunks(1 << 20)
    return as_strings(chunk["target"])[0].as_py()


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        ("wuri<ph>&lt;br/&gt;</ph>a bana", "wuri a bana"),
        ('wuri<ph x="1"/><ph x="2"/>a bana', "wuri a bana"),
        ("Ruwa.<ph>\\line</ph>Wuta", "Ruwa. Wuta"),
        ("wuri <ph>{0}</ph>a bana", "wuri a bana"),
        ("<ph/>(<ph/>wuri<ph/>)<ph/>.<ph/>", "(wuri)."),
        ("mano<ph>&amp;shy;</ph>ma", "manoma"),
        ("<bpt>&lt;b&gt;</bpt>M<ept>&lt;/b&gt;</ept>anoma", "Manoma"),
        ("ruwa<ept>&lt;/li&gt;</ept><bpt>&lt;li&gt;</bpt>wuta", "ruwa wuta"),
        ("ruwa<ut>\\par</ut>wuta", "ruwa wuta"),
    ],
)
def test_tmx_inline_code_separates_only_words(tmp_path, segment, expected):
    assert (
        read_target(save_file(tmp_path, "a.tmx", build_tmx(("en", "a"), ("ha", segment))))
        == expected
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "prolog",
    [
        '<?xml version="1.0"?>\r\n<!-- en -> ha, ƙasa <b> -->\r\n',
        '<!DOCTYPE tmx SYSTEM "tmx14.dtd" [<!ENTITY a "b>c"><!ELEMENT x ANY>]>',
        "<?tool a > b?>",
    ],
)
def test_tmx_any_prolog_is_detected_by_content(tmp_path, prolog, encoding):
    content = build_tmx(("en", "Water"), ("ha", "Ruwa"), prolog=prolog).encode(encoding)
    assert read_target(save_file(tmp_path, "memory.xml", content)) == "Ruwa"


@pytest.mark.parametrize("content", ["<!-- <tmx> --><html/>", "<", "<a b <tmx>", "a <tmx>"])
def test_is_tmx_other_root_returns_false(tmp_path, content):
    assert not is_tmx(*find_sources(save_file(tmp_path, "a.txt", content)))


def test_tmx_two_scripts_reads_the_requested_one(tmp_path):
    path = save_file(
        tmp_path, "a.tmx", build_tmx(("en", "Water"), ("uz-Cyrl", "Сув"), ("uz-Latn", "Suv"))
    )
    assert (read_target(path, "uzn_Latn"), read_target(path, "uzn_Cyrl")) == ("Suv", "Сув")


@pytest.mark.parametrize(
    ("tag", "language", "expected"),
    [
        ("uz-Cyrl", "uzn_Latn", None),
        ("UZ-CYRL-UZ", "uzn_Latn", None),
        ("uz-UZ-Cyrl", "uzn_Latn", None),
        ("uz-UZ", "uzn_Latn", 1),
        ("uz-Cyrl", "uzn", 1),
        ("zh-Hans", "cmn_Hani", 1),
        ("zh-Hans", "cmn_Hant", None),
    ],
)
def test_find_side_by_tag_other_script_returns_none(tag, language, expected):
    assert find_side_by_tag(tag, (find_profile("eng"), find_profile(language))) == expected


def test_find_side_by_name_other_script_returns_none():
    languages = find_profile("eng"), find_profile("uzn_Latn")
    assert [find_side_by_name(name, languages) for name in ("text_uz_Cyrl", "text_uz_Latn")] == [
        None,
        1,
    ]


def test_audit_directory_of_tmx_files_reads_all(tmp_path):
    first, second = (build_tmx(("en", source), ("ha", target)) for source, target in PAIRS[:2])
    save_file(tmp_path, "in/a.TMX", first)
    save_file(tmp_path, "in/b.tmx.gz", gzip.compress(second.encode()))
    kept, _, _ = audit_files(tmp_path / "out", tmp_path / "in", only="read")
    assert [(record["source"], record["target"]) for record in kept] == PAIRS[:2]
    with pytest.raises(UsageError, match="tsafta audit"):
        read_records(tmp_path / "in/a.TMX")
