"""DOCX, EPUB and PDF."""

import random
import textwrap

import pytest
from documents import build_docx, build_epub, build_pdf, format_word_paragraph
from reading import list_texts, read_records, run_read, save_file
from support import HAUSA, generate_prose

from tsafta.errors import UsageError
from tsafta.io.documents import paragraphs


def read_texts(tmp_path, name, content, **settings):
    return list_texts(read_records(save_file(tmp_path, name, content), **settings))


def format_run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def test_docx_revisions_boxes_and_tables_give_the_visible_text(tmp_path):
    box = f"<w:txbxContent>{format_word_paragraph('Akwati')}</w:txbxContent>"
    cells = "".join(f"<w:tc>{format_word_paragraph(text)}</w:tc>" for text in ("Kano", "12"))
    body = (
        f"<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>{format_run('Ru')}<w:ins>{format_run('wa')}</w:ins>"
        f"<w:del><w:r><w:br/><w:delText>old</w:delText></w:r></w:del><w:moveFrom>{format_run('moved')}</w:moveFrom>"
        f"{format_run('hidden', '<w:vanish/>')}<w:r><w:instrText>PAGE</w:instrText><w:noBreakHyphen/></w:r>"
        f"<w:hyperlink>{format_run('ruwa')}</w:hyperlink></w:p>"
        f"<w:p><w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r></w:p>"
        f"<w:sdt><w:sdtContent><w:tbl><w:tr>{cells}</w:tr></w:tbl></w:sdtContent></w:sdt>"
    )
    content = build_docx(body, f"<w:footnote>{format_word_paragraph('Bayani')}</w:footnote>")
    assert read_texts(tmp_path, "a.docx", content) == ["Ruwa-ruwa\nAkwati\nKano\t12\nBayani"]


def test_docx_text_unit_selects_the_record(tmp_path, monkeypatch):
    monkeypatch.setattr(paragraphs, "MAX_SECTION_LENGTH", 200)
    content = build_docx("".join(map(format_word_paragraph, HAUSA[:4])))
    assert read_texts(tmp_path, "a.docx", content) == ["\n".join(HAUSA[:2]), "\n".join(HAUSA[2:4])]
    assert read_texts(tmp_path, "a.docx", content, text_unit="file") == ["\n".join(HAUSA[:4])]
    assert read_texts(tmp_path, "download", content, text_unit="paragraph") == HAUSA[:4]


def test_epub_chapters_follow_the_spine(tmp_path):
    chapters = [
        '<h1>Babi</h1><p>Ruwa\nya <i>zo</i><span epub:type="pagebreak">7</span>.<a id="x"/></p><p>Ɗan&nbsp;gida</p>',
        "<script/><p>Na biyu<br/>layi</p>",
    ]
    expected = ["Babi\nRuwa ya zo.\nƊan\xa0gida", "Na biyu\nlayi"]
    assert read_texts(tmp_path, "a.epub", build_epub(chapters)) == expected


def test_epub_encrypted_chapter_raises(tmp_path):
    encryption = (
        '<encryption xmlns="urn:e"><CipherReference URI="OPS/babi%200.xhtml"/></encryption>'
    )
    with pytest.raises(UsageError, match="DRM"):
        read_texts(tmp_path, "a.epub", build_epub(["x"], {"META-INF/encryption.xml": encryption}))


@pytest.mark.parametrize("column_count", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_pdf_wrapped_pages_give_the_paragraphs_without_headers(tmp_path, seed, column_count):
    rng = random.Random(seed)
    texts = [generate_prose(rng, rng.randrange(30, 90)).encode("ascii", "ignore").decode().capitalize() for _ in range(20)]  # fmt: skip
    lines = [line for text in texts for line in textwrap.wrap(text, 40, initial_indent="  ")]
    pages = []
    for start in range(0, len(lines), 20 * column_count):
        body = [
            (20 + 280 * (index // 20) + 12 * line.startswith(" "), 700 - 12 * (index % 20), line.strip())
            for index, line in enumerate(lines[start : start + 20 * column_count])
        ]  # fmt: skip
        pages.append([(20, 760, "Labarin Kano"), *body, (300, 30, f"- {len(pages) + 1} -")])
    assert read_texts(tmp_path, "a.pdf", build_pdf(pages), text_unit="paragraph") == texts


@pytest.mark.parametrize(
    ("head", "tail", "expected"),
    [("tatta-", "unawa", "tattaunawa"), ("manya-", "manya", "manya-manya"), ("Kano-", "Zariya", "Kano-Zariya"), ("mai-", "gida", "mai-gida")],
)  # fmt: skip
def test_pdf_line_end_hyphen_stays_only_in_compounds(tmp_path, head, tail, expected):
    page = [(20, 700, f"Sai mai-gida ya ce za a yi {head}"), (20, 688, f"{tail} a gobe.")]
    assert read_texts(tmp_path, "a.pdf", build_pdf([page])) == [f"Sai mai-gida ya ce za a yi {expected} a gobe."]  # fmt: skip


def test_pdf_right_to_left_line_is_in_logical_order(tmp_path):
    unicode_map = dict(zip("abcdefg", ["س", "لا", "م", "ع", "ا", "ف", "ي"], strict=True))
    content = build_pdf([[(20, 700, ".(BBC) gf 2024 ced cba")]], unicode_map)
    assert read_texts(tmp_path, "a.pdf", content) == ["سلام عام 2024 في (BBC)."]


def test_pdf_misnamed_ethiopic_vowels_are_restored(tmp_path):
    content = build_pdf([[(20, 700, "Aab Eab bIa USA")]], {"a": "ን", "b": "ድ"})
    assert read_texts(tmp_path, "a.pdf", content) == ["አንድ እንድ ድኢን USA"]


def test_pdf_scan_raises_and_partial_scan_warns(tmp_path):
    with pytest.raises(UsageError, match=r"a\.pdf has no text layer.*OCR"):
        run_read(tmp_path, save_file(tmp_path, "a.pdf", build_pdf([[], []])))
    report = run_read(tmp_path, save_file(tmp_path, "a.pdf", build_pdf([[], [(9, 9, "Ruwa")]])))[2]
    assert "1 of the 2 pages" in report["warnings"][0]


@pytest.mark.parametrize("name", ["a.docx", "a.epub", "a.pdf"])
def test_book_corrupt_file_raises(tmp_path, name):
    for content in (b"", b"Sannu", build_docx("<w:p>"), build_pdf([[]])[:60]):
        with pytest.raises(UsageError, match=name):
            read_texts(tmp_path, name, content)
