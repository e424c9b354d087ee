"""Protected spans and markup residue, through the `noise` step and the prose view."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HAUSA, build_batch, build_context

from tsafta.steps.clean.noise import Noise, NoiseSettings
from tsafta.text.tokenizer import scan_texts

SPANS = [
    "\n```python\ndef f(a):\n    return  a &amp; '<b>'\n\n\n\tpass\n```\n",
    "\n```\nx  = [[a|b]]\n```\n",
    "\n~~~sh\necho  <br>\n~~~\n",
    "\n````md\n```js\nlet  a\n```\n````\n",
    "\n```\nif a:\n    print('```  ')```\n",
    "`<p>`",
    "`a  &lt; b`",
    "$a<b>c  + 1$",
    "$$\n  x  = <i> y\n$$",
    "\\(a  <b> c\\)",
    "\\[ x^2  <b> \\]",
    "\\begin{align}\n  a  &lt; b\n\\end{align}",
    "{\\displaystyle v={\\frac  {s}{t}}}",
    "<think>\nFirst  I must count.\n</think>",
]
PROSE = [
    "O`zbekiston  g`alaba qozondi va tog` tomonga yo`l oldi",
    "`Yan sanda  sun kama `yan fashi da `ya`yansu",
    "Ya biya $5 ko  $10, wato US$20 da US$30",
    "An ba shi $ dubu  ko $ biyu",
    "$$%% ^^&&  ##@@ %%$$",
    "~~~\nSannu  da zuwa",
]


def apply_noise(text, patterns=(), **settings):
    batch = build_batch([HAUSA[0], text, HAUSA[1]])
    context = replace(build_context("hau"), span_patterns=patterns)
    Noise(NoiseSettings(**settings), context).apply(batch)
    first, edited, last = batch.text.array.to_pylist()
    assert [first, last] == HAUSA[:2]
    return edited


def get_prose(text, patterns=()):
    return build_batch([text]).text.get_prose(patterns).array[0].as_py()


@pytest.mark.parametrize("span", SPANS)
def test_noise_protected_span_is_unchanged_and_its_context_cleaned(span):
    padded = span if span.startswith("\n") else f" {span} "
    assert apply_noise(f"<b>Ga</b>  shi{padded}nan&amp;can") == f"Ga shi{padded}nan&can"


@pytest.mark.parametrize("span", SPANS)
def test_get_prose_protected_span_has_no_words(span):
    assert get_prose(f"Ga shi {span} nan").split() == ["Ga", "shi", "nan"]


@pytest.mark.parametrize("text", PROSE)
def test_protected_spans_apostrophes_and_prices_are_prose(text):
    assert get_prose(text) == text
    assert apply_noise(text) == text.replace("  ", " ")


@pytest.mark.parametrize("template", ["```{}```", "```\n{}\n```", "`{}`"])
def test_get_prose_sentence_in_backticks_is_counted(template):
    assert HAUSA[0] in get_prose(template.format(HAUSA[0]))


def test_noise_truncated_code_block_keeps_indentation():
    assert apply_noise("Ga:\n```py\nif a:\n    b") == "Ga:\n```py\nif a:\n    b"


def test_noise_indentation_stays_in_lists_or_by_setting():
    text = "- gero\n  - dawa\n    1. masara\n   sakin layi"
    assert apply_noise(text) == text.replace("   sakin", "sakin")
    assert apply_noise(text, indentation="keep") == text


def test_span_patterns_of_a_job_are_protected():
    patterns = (r"%\d\$s", "</?link>")
    text = "Danna <link>%1$s</link> <b>yanzu</b>"
    assert apply_noise(text, patterns) == "Danna <link>%1$s</link> yanzu"
    assert get_prose(text, patterns).split() == ["Danna", "<b>yanzu</b>"]


FRAGMENTS = [*SPANS, "ɗaya", " ", "\n", "`", "$", "```", "\ufdd0", "0\ufdd1", "<b>", "{", "\\"]


@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join), min_size=1))
def test_get_prose_any_texts_keeps_offsets_and_matches_a_fresh_scan(texts):
    column = build_batch([*texts, *HAUSA * 4]).text
    prose = column.get_prose()
    assert prose.scan().line_starts.tolist() == column.scan().line_starts.tolist()
    assert prose.scan().word_hashes.tolist() == scan_texts(prose.array).word_hashes.tolist()
    for text in texts:
        assert apply_noise(text).count("\ufdd0") <= text.count("\ufdd0")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "'''Kano''' birni ne a [[Najeriya|ƙasar]].<ref>{{cite web|url=a}}</ref>",
            "Kano birni ne a ƙasar.",
        ),
        ("== Tarihi ==\n[[File:a.jpg|thumb|[[Dala]]]][[Kano]]\n[[Category:Birni]]", "Tarihi\nKano"),
        ("{{Infobox|suna={{lang|ha|Kano}}}}Birni [https://example.org nan]", "Birni nan"),
        ('[vc_row][vc_column width="2/3"]Sannu[/vc_column][/vc_row]', "Sannu"),
        ('[et_pb_text admin_label=”Text”]Sannu [gallery ids="1,2"]', "Sannu"),
        ("{\\an8}{\\i1\\c&HFFFFFF&}Sannu\\Nda zuwa{\\i0}", "Sannu\nda zuwa"),
        ("Sannu<00:01:10.120><c> da</c><00:01:11.150><c.red> zuwa</c>", "Sannu da zuwa"),
        ("Sannu_x000D_\nda_x000D_zuwa", "Sannu\nda\nzuwa"),
        ("\x1b[1;32mSannu\x1b[0m\x1b[K", "Sannu"),
        ("[32mSannu[0m", "Sannu"),
    ],
)
def test_noise_residue_is_removed(text, expected):
    assert apply_noise(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Sannu {{name}} da {{user|upper}}",
        'x[["a"]] da y[[i]] da z[[j]], [[1, 2], [3]] ko [[ -f a ]]',
        "Ya ce ''sannu'' == gaisuwa ==",
        "Tsayi [100m] ne, [dariya] [video] [my_link](a)",
        "{\\bf Kano} da {\\it Zariya}",
    ],
)
def test_noise_text_that_resembles_residue_is_unchanged(text):
    assert apply_noise(text) == text
