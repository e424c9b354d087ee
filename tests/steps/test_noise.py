import random
import unicodedata

import pyarrow as pa
import pytest
from support import build_batch, build_context

from tsafta.arrow.strings import to_large_string
from tsafta.core.text_column import TextColumn
from tsafta.steps.clean.noise import Noise, NoiseSettings
from tsafta.text.noise import remove_noise
from tsafta.text.whitespace import Edit, normalize_column, normalize_whitespace


def apply_noise(text, **settings):
    batch = build_batch([text])
    Noise(NoiseSettings(**settings), build_context("hau")).apply(batch)
    return batch.text.array[0].as_py(), set(batch.edits)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Ọ̀yọ́ ní ọdún yìí, wọ́n sì ń retí",
        "ห้องนี้ 25 m² น้ำ ½ ถ้วย ﬁ",
        "دانش\u200cآموزان ශ්\u200dරී 👩\u200d🏫 ❤\ufe0f",
        "ខ្ញុំ\u200bទៅ\u200bផ្សារ ไป\u200bตลาด",
        "ᠮᠣᠩᠭᠣᠯ\u202fᠤᠨ",
        "لغة C++\u200e هي",
        "Oʻzbek o'zbek o’zbek o`zbek",
        "layi\nna biyu\n\nsakin layi",
        "3 < 5 kuma 7 > 2, <3 => 0<m<3",
        "idan x<a kuma y>b, ko a<b and c=2 so d>3",
        "Musa <musa@example.org> da <https://example.org/a?b=1>",
        "kira <PHONE> ko <EMAIL>, <ID> <IP> <CARD> <IBAN> <URL> <ADDRESS> <TIME> <unk>",
        "List<String> da vector<int>, <sunanka> da <sunan gari>",
        "<<Barka>> da <Kano>",
        "https://example.org/?q=1&copy=2&reg=kano&not=3&amp=1 AT&T R&D; Q&A",
        "[a] farko [b] na biyu [i] [1] [[shafi]] [/a]",
    ],
)
def test_noise_clean_text_is_unchanged(text):
    assert apply_noise(text) == (text, set())


@pytest.mark.parametrize(
    ("text", "expected", "edit"),
    [
        ("  a  b\t\tc\xa0d\u2009e\u3000 ", "a b c d e", "whitespace"),
        ("a\r\nb\rc\u2028d\x85e\x0cf \n g", "a\nb\nc\nd\ne\nf\ng", "whitespace"),
        ("a\r\n\r\nb\u2029c\n \n \n\nd\n", "a\n\nb\n\nc\n\nd", "whitespace"),
        ("a\x00b\x07\x9d c\x7f", "ab c", "control_characters"),
        ("wuri,\ufffd kuma", "wuri, kuma", "replacement_characters"),
        (
            "\ufeffmaka\xadranta \u200b\u200bda \u202agari\u202c\u200f",
            "makaranta da gari",
            "invisible_characters",
        ),
        ("طوله\u200f 10\u200f امتار", "طوله 10 امتار", "invisible_characters"),
        ("ไป\u200b\u200bตลาด \u200bวันนี้", "ไป\u200bตลาด วันนี้", "invisible_characters"),
        ("O\u0323\u0300yo\u0301\u0323", "Ọ̀yọ́", "nfc"),
        ("ป\u0e48\u0e39 ب\u0651\u064e \u1112\u1161\u11ab", "ปู่ ب\u064e\u0651 한", "nfc"),
    ],
)
def test_noise_irregular_characters_get_edit_code(text, expected, edit):
    assert apply_noise(text) == (expected, {edit})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<h1>Kai</h1><p>jihar <b>Ka</b>no</p>", "Kai\n\njihar Kano"),
        (
            "<ul>\n<li>gero</li>\n<li>dawa</li>\n</ul>wake<br>masara<BR />\nrogo",
            "gero\ndawa\nwake\nmasara\nrogo",
        ),
        ("<table><tr><td>a</td><td>b</td></tr><tr><td>c</td></tr></table>", "a b\nc"),
        (
            "a<style>p{color:red}</style>b <SCRIPT type=text/javascript>if (1 < 2) x()</SCRIPT>c",
            "a b c",
        ),
        ("<a href=\"/a?b>c\" title='d' target=_blank>Kano</a><o:p></o:p>", "Kano"),
        ("<P ALIGN=CENTER><FONT SIZE=2>Kano</FONT>", "Kano"),
        ("<!DOCTYPE html><!-- <b>boye</b> -->Kano<![CDATA[ ta Dabo]]>", "Kano ta Dabo"),
        ('<doc id="7">Kano<ref name="a"/> <kanun>birni</kanun>', "Kano birni"),
        ("a <!-- sauran labari ya biyo", "a sauran labari ya biyo"),
        ("a <script>sauran labari", "a sauran labari"),
        ('<div class="a" Manoma sun ce ruwa ya zo 7 > 2', "Manoma sun ce ruwa ya zo 7 > 2"),
        ('Kano <img src="https://example.org/a.png', "Kano"),
        ("<p>Musa <musa@example.org> ya ce 3 < 5</p>", "Musa <musa@example.org> ya ce 3 < 5"),
        ('<span style="font-family:"Arial","serif"">Kano</span>', "Kano"),
        ("10<sup>6</sup> m<sup>2</sup>", "10⁶ m²"),
        ("&#x198;asa &amp; bu&#599;e&nbsp;&quot;a&quot;&nbsp b &#146;", 'Ƙasa & buɗe "a" b ’'),
        ("&amp;amp;eacute; &lt;p&gt;Kano&lt;/p&gt; 3 &lt; 5", "é\n\nKano\n\n3 < 5"),
        ("&#55357;&#56832;", "😀"),
        ("[quote=Musa][b]Barka[/b][/quote][url=https://example.org]nan[/url]", "Barka\nnan"),
    ],
)
def test_noise_markup_is_removed_and_text_kept(text, expected):
    assert apply_noise(text) == (expected, {"markup"})


@pytest.mark.parametrize(
    ("settings", "text", "expected", "edit"),
    [
        ({"urls": "remove"}, "ที่https://example.org/1และ", "ที่ และ", "url"),
        ({"urls": "remove"}, "ที่ https://example.org/และ", "ที่ และ", "url"),
        (
            {"urls": "remove"},
            "duba www.example.org/a_(b)?c=1, ko (http://a.ng).",
            "duba, ko.",
            "url",
        ),
        ({"urls": "remove"}, "انظر https://example.org/wiki/مصر_القديمة هنا", "انظر هنا", "url"),
        (
            {"emoji": "remove"},
            "barka😀da 👩🏽\u200d🏫 zuwa 🇳🇬 1\ufe0f\u20e3 © #2 ❤\ufe0f!",
            "barka da zuwa © #2!",
            "emoji",
        ),
        ({"newlines": "space"}, "a\nb\n\nc", "a b c", "newlines"),
    ],
)
def test_noise_optional_edits_apply_only_when_enabled(settings, text, expected, edit):
    assert apply_noise(text, **settings) == (expected, {edit})
    assert apply_noise(text) == (text, set())


def test_noise_pair_cleans_both_columns():
    batch = build_batch(["a  b", "c"])
    batch.texts.append(TextColumn("target", to_large_string(["d", "<b>e</b>"])))
    Noise(NoiseSettings(), build_context("hau")).apply(batch)
    assert [text.array.to_pylist() for text in batch.texts] == [["a b", "c"], ["d", "e"]]
    assert {code: rows.tolist() for code, rows in batch.edits.items()} == {
        "whitespace": [True, False],
        "markup": [False, True],
    }


FRAGMENTS = [
    *"ae ọกب+)<>&;/[]  \n\n\r\t\x00\x85\xa0\xad\u200b\u200c\u200e\u200f\u2029\u202f\ufeff\ufffd",
    *"\u0301\u0323\u0316\u0e48\u0e39\u0651\u064e\u1112\u1161\u11ab\u212b\u0958\u1820\U0002f800😀",
    *["<b>", "</p>", "<br>", "&amp;", "&lt;", "&#769;", "&nbsp;", "<!--", "-->", "[b]", "[/b]", "www.a"],
]  # fmt: skip


def generate_texts(count):
    rng = random.Random(5)
    return ["".join(rng.choices(FRAGMENTS, k=rng.randrange(14))) for _ in range(count)]


def test_whitespace_kernel_random_texts_match_reference():
    texts = generate_texts(6000)
    normalized, edits = normalize_column(to_large_string(["not in the slice ", *texts])[1:])
    normalized.validate(full=True)
    assert list(zip(normalized.to_pylist(), edits.tolist(), strict=True)) == [
        normalize_whitespace(t) for t in texts
    ]


@pytest.mark.parametrize("extras", [(), (Edit.URL, Edit.EMOJI, Edit.NEWLINES)])
def test_remove_noise_second_pass_changes_nothing(extras):
    once = remove_noise(to_large_string(generate_texts(4000)), extras).texts
    twice, edits = remove_noise(once, extras)
    assert twice.to_pylist() == once.to_pylist()
    assert not edits.any()
    assert all(unicodedata.is_normalized("NFC", text) for text in once.to_pylist())


@pytest.mark.parametrize(
    "fragment",
    ["<a ", '<a b="', "<!--", "<script>", "<![CDATA[", "&amp;", "[b=", "[/", " ", "\u0301\u0323"],
)
def test_remove_noise_many_unclosed_openers_keep_following_text(fragment):
    assert (
        remove_noise(pa.array([fragment * 20_000 + " karshe"], pa.large_string()))
        .texts[0]
        .as_py()
        .endswith("karshe")
    )
