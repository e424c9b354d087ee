import numpy as np
import pyarrow as pa
import pytest
import spam_samples as samples
from hypothesis import given, settings
from hypothesis import strategies as st
from spam_samples import predict_reasons, score_texts

from tsafta.arrow.strings import to_large_string
from tsafta.languages.profile import merge_all_foldings
from tsafta.spam import REASONS, decide_pages, describe_evidence, score_pages, sum_by_site
from tsafta.spam.scoring import NO_POOL
from tsafta.text.tokenizer import scan_texts

SPAM = [
    ("HAUSA_CATALOGUE", "hau_Latn", "https://ha.hexin-machinery.example/products/oem-factory/", "machine_translated"),
    ("WELSH_CATALOGUE", "cym_Latn", "https://cy.weida.example/packing-machine-product/", "machine_translated"),
    ("THAI_GAMBLING", "tha_Thai", "https://example.com/1", "gambling"),
    ("UZBEK_GAMBLING", "uzn_Latn", "https://example.com/1", "gambling"),
    ("ENGLISH_ADULT_PAGE", "eng_Latn", "https://example.com/1", "adult"),
]  # fmt: skip
NATIVE = [
    ("HAUSA_NEWS", "hau_Latn", "https://www.broadcaster.example/ha/labarai/manoma-a-kano-sun-yi-murna"),
    ("HAUSA_NEWS", "hau_Latn", "https://ha.hexin-machinery.example/oem-factory-product/"),
    ("HAUSA_NEWS", "hau_Latn", "https://casino-porn-slot777.xyz/casino"),
    ("WELSH_NEWS", "cym_Latn", "https://www.broadcaster.example/cy/newyddion/123"),
    ("WELSH_NEWS", "cym_Latn", "https://cy.broadcaster.example/newyddion/123"),
    ("THAI_POLICE_REPORT", "tha_Thai", "https://www.khao.example/crime/12345"),
    ("SWAHILI_BETTING_REPORT", "swh_Latn", "https://habari.example/vijana-na-kamari"),
    ("SWAHILI_SERMON", "swh_Latn", "https://sw.church.example/sermons/do-not-worry"),
    ("ENGLISH_POKER_ARTICLE", "eng_Latn", "https://history.example/poker"),
    ("ENGLISH_HEALTH_PAGE", "eng_Latn", "https://health.example/sex-and-pain"),
    ("ENGLISH_CATALOGUE", "eng_Latn", "https://www.machinery.example/packing-machine-product/"),
]  # fmt: skip
TEXTS = [getattr(samples, name) for name, *_ in SPAM + NATIVE]
URLS = [url for _, _, url, *_ in SPAM + NATIVE]


@pytest.mark.parametrize(("name", "lang", "url", "expected"), SPAM)
def test_score_pages_spam_is_removed_with_or_without_url(name, lang, url, expected):
    text = getattr(samples, name)
    assert predict_reasons([text], [url], lang) == predict_reasons([text]) == [expected]


@pytest.mark.parametrize(("name", "lang", "url"), NATIVE)
def test_score_pages_native_text_is_kept_with_or_without_url(name, lang, url):
    text = getattr(samples, name)
    assert predict_reasons([text], [url], lang) == predict_reasons([text]) == [None]


def test_score_pages_short_texts_are_kept():
    texts = ["", "Casino bonus, free spins, no deposit!", "fuck this porn xxx milf spam", "XNUMX"]
    assert predict_reasons(texts, ["https://ha.casino.example/"] * 4, "hau") == [None] * 4


def test_score_pages_editorial_site_is_exempt():
    urls = ["https://ha.wikipedia.org/wiki/Kamfani", "https://wikipedia.org.spam.example/"]
    assert predict_reasons([samples.HAUSA_CATALOGUE] * 2, urls) == [None, "machine_translated"]


def test_score_pages_only_exempt_rows_returns_no_removal():
    assert predict_reasons([samples.HAUSA_CATALOGUE], ["https://ha.wikipedia.org/"]) == [None]


def test_score_pages_unselected_row_is_kept_and_not_pooled():
    options = {"urls": ["https://a.example/"] * 2, "selected_mask": np.array([False, True])}
    texts = [samples.THAI_GAMBLING] * 2
    assert predict_reasons(texts, **options) == [None, "gambling"]
    assert score_texts(texts, **options).pool_keys[0] == NO_POOL


def test_score_pages_spam_at_end_of_long_page_is_sampled():
    text = " ".join([samples.HAUSA_NEWS] * 100 + [samples.UZBEK_GAMBLING] * 4)
    assert predict_reasons([text]) == ["gambling"]


def test_score_pages_folded_scan_gives_same_decisions():
    texts = to_large_string(TEXTS)
    scores = score_pages(texts, scan_texts(texts, merge_all_foldings()))
    reasons = decide_pages(scores, sum_by_site(scores)).reasons
    assert reasons.tolist() == samples.decide_texts(TEXTS).reasons.tolist()


@pytest.mark.parametrize("url", [None, "", "not a url", "12345", "file:///tmp/page"])
def test_score_pages_invalid_url_equals_no_url(url):
    actual, expected = score_texts(TEXTS[:1], [url]), score_texts(TEXTS[:1])
    assert all(map(np.array_equal, actual, expected))


def test_score_pages_sliced_and_dictionary_columns_match_plain_ones():
    texts = to_large_string(TEXTS).slice(2)
    languages = pa.array(["hau_Latn"] * len(texts)).dictionary_encode()
    actual = score_pages(texts, scan_texts(texts), pa.array(URLS).slice(2), languages)
    assert all(map(np.array_equal, actual, score_texts(TEXTS[2:], URLS[2:], "hau_Latn")))


def test_score_pages_empty_column_returns_empty_decisions():
    assert predict_reasons([]) == []


def test_score_pages_length_mismatch_raises():
    with pytest.raises(ValueError, match="urls has 1 rows and texts has 2"):
        score_texts(TEXTS[:2], URLS[:1])


@settings(max_examples=40, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(TEXTS),
            st.text(max_size=12),
            st.sampled_from(["", "http://ha.a.ng", "b.com/%", "//c.com/%E0%B8"]),
            st.text("%/?.aZ9ก", max_size=200),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_score_pages_row_is_independent_of_its_batch(rows):
    texts, urls = [row[0] + row[1] for row in rows], [row[2] + row[3] for row in rows]
    batch = score_texts(texts, urls, "hau")
    for index in range(len(rows)):
        single = score_texts([texts[index]], [urls[index]], "hau")
        assert all(np.array_equal(a[index], b[0]) for a, b in zip(batch, single, strict=True))


def describe_page(text, url, reason):
    scores = score_texts([text], [url], "hau")
    decisions = decide_pages(scores, sum_by_site(scores))
    return describe_evidence(scores, decisions, np.array([0]), reason)[0].as_py()


def test_describe_evidence_names_cues_and_no_personal_data():
    text = f"amina.bello@example.com +2348031234567 {samples.HAUSA_CATALOGUE}"
    evidence = describe_page(text, "https://ha.amina-bello.example/", "machine_translated")
    assert "placeholders of translation software: 1 (xnumx)" in evidence
    assert "sentences joined without a space: 3" in evidence
    assert "a language code in the URL" in evidence
    assert "amina" not in evidence and "803" not in evidence


def test_describe_evidence_prefix_match_quotes_term_not_word():
    evidence = describe_page(f"casinoamina1990 {samples.UZBEK_GAMBLING}", None, "gambling")
    assert "(casino, kazino)" in evidence


@pytest.mark.parametrize("reason", REASONS)
def test_describe_evidence_returns_one_sentence_per_row(reason):
    scores = score_texts(TEXTS, URLS)
    decisions = decide_pages(scores, sum_by_site(scores))
    for rows in (np.arange(len(TEXTS)), np.arange(0)):
        evidence = describe_evidence(scores, decisions, rows, reason).to_pylist()
        assert len(evidence) == len(rows) and all(evidence)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://k3xq.7h2d1a.example/190/315/", "gambling"),
        ("https://news.example/slotxo-552.html", "gambling"),
        ("https://www.radio.example/labarai/3", None),
        (None, None),
    ],
)
def test_score_pages_doorway_template_needs_evidence_in_url(url, expected):
    texts = [f"{'=' * 50} -->\n{samples.HAUSA_NEWS}", samples.HAUSA_NEWS]
    assert [predict_reasons([text], [url], "hau")[0] for text in texts] == [expected, None]
