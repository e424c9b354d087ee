"""The language step. All sample text is model-written."""

import pytest
from support import HAUSA, build_batch, build_context, clean_records

from tsafta.steps.clean.language import Language

PAGE = "\n".join(HAUSA[:4])
ENGLISH = "The council said that the new market would open before the end of the year."
FRENCH = "Nous utilisons des cookies pour améliorer votre expérience sur notre site."
RUSSIAN = "В этом году во многих сёлах собрали хороший урожай пшеницы."
UZBEK = "Oʻzbekistonning koʻplab qishloqlarida bu yil bugʻdoy hosili moʻl boʻldi."
UZBEK_CYRILLIC = "Ўзбекистоннинг кўплаб қишлоқларида бу йил буғдой ҳосили мўл бўлди."
ARABIC = "أعلنت وزارة الصحة اليوم عن افتتاح مستشفى جديد في العاصمة لتقديم الخدمات الطبية للمواطنين"
ENCYCLOPEDIC = "تقع المدينة على الضفة الشرقية للنهر، وقد تأسست في القرن التاسع عشر، ويبلغ عدد سكانها نحو ثلاثين ألف نسمة يعمل معظمهم في الزراعة وصناعة النسيج."
DARIJA = "واش نتا مزيان أخويا؟ أنا غادي نمشي للدار دابا حيت عييت بزاف"
ARABIZI = "salam, je suis très content hit lyoum ghadi nchouf sa7bi f la gare"
KRIO = "Di gɔvmɛnt dɔn tɔk se dɛn go mek di rod we pwɛl na wi say bifo di ren bigin."
AJAMI = "مَنُومَا سُنْ ثٜىٰ رُوَنْ سَمَا يَا زُو دَ وُرِ أَ بَنَ كُمَ سُنَا سَا رَنْ سَامُنْ أَمْفَانِنْ غُونَا"
PIDGIN = "Di goment don tok say dem go repair di road wey spoil for our area before rain start."


def apply_language(texts, *languages, **settings):
    batch, step = (
        build_batch(texts),
        Language(Language.Settings(**settings), build_context(*languages)),
    )
    batch.active_mask = batch.kept_mask.copy()
    step.apply(batch)
    return batch, step


def get_outcomes(texts, *languages, **settings):
    """Return the language of each kept text, and the reason of each removed one."""
    batch, _ = apply_language(texts, *languages, **settings)
    reasons = {row["row"]: row["code"] for table in batch.findings for row in table.to_pylist()}
    labels = batch.annotations["language"][0].to_pylist()
    return [reasons.get(row, label) for row, label in enumerate(labels)]


@pytest.mark.parametrize(
    ("languages", "texts", "expected"),
    [
        ("hau", [HAUSA[0], ENGLISH, ARABIC], "hau_Latn wrong_language wrong_language"),
        ("hau en", [HAUSA[0], ENGLISH, FRENCH], "hau_Latn eng_Latn wrong_language"),
        ("uz", [UZBEK, UZBEK_CYRILLIC, RUSSIAN], "uzn_Latn uzn_Cyrl wrong_language"),
        ("uzn_Latn", [UZBEK, UZBEK_CYRILLIC, RUSSIAN], "uzn_Latn wrong_script wrong_language"),
        ("ary", [DARIJA, ARABIZI, FRENCH], "ary_Arab ary_Latn wrong_language"),
        ("ary", [f"{DARIJA} {ARABIC}", ENCYCLOPEDIC], "ary_Arab wrong_language"),
        ("pcm", [PIDGIN, ENGLISH], "pcm_Latn wrong_language"),
        ("eng", [PIDGIN, ENGLISH], "wrong_language eng_Latn"),
        ("uz", ["Bosh sahifa | Yangiliklar | Sport | Aloqa"], "uzn_Latn"),
        ("hau", ["", "OK", "Спасибо всем", "Thank you very much", "2024"], "und und und und und"),
        (
            "hau",
            ["asdf qwer zxcv hjkl uiop vbnm sdfgh", "12 45 78 90 33 21"],
            "wrong_language wrong_language",
        ),
        ("kri", [KRIO, ENGLISH, RUSSIAN], "kri_Latn wrong_language wrong_language"),
        ("hau_Arab", [AJAMI, ARABIC, HAUSA[0]], "und_Arab wrong_language wrong_script"),
    ],
)
def test_language_sample_texts_get_expected_outcomes(languages, texts, expected):
    assert get_outcomes(texts, *languages.split()) == expected.split()


def test_language_custom_limits_change_outcomes():
    assert get_outcomes(["Спасибо всем"], "hau", min_words=2) == ["wrong_language"]
    assert get_outcomes([ENGLISH], "hau", min_score=0) == ["eng_Latn"]


def test_language_unsupported_target_warns_once():
    batch, step = apply_language([PIDGIN], "wes", "hau")
    [warning] = step.summarize_run(step.collect_batch(batch, None), None).warnings
    assert "Cameroon Pidgin" in warning


def test_language_removed_record_is_explained_and_counted(tmp_path):
    kept, removed, _ = clean_records(tmp_path, [HAUSA[0], ENGLISH], only="language")
    assert kept[0]["language"] == "hau_Latn" and kept[0]["language_score"] > 0.95
    [finding] = removed[0]["findings"]
    assert finding["value"] < finding["limit"]
    assert finding["detail"] == "found English (eng_Latn); expected hau"
    batch, step = apply_language([HAUSA[0], ENGLISH, None], "hau")
    assert step.summarize_run(step.collect_batch(batch, None), None).section == {
        "found": {"eng_Latn": 1, "hau_Latn": 1},
        "kept": {"hau_Latn": 1},
    }


@pytest.mark.parametrize(
    "line",
    [
        "We use cookies to improve your experience.",
        "John Smith is a senior reporter who covers politics and business from our Lagos office.",
        FRENCH,
        RUSSIAN,
    ],
)
def test_language_foreign_line_moves_to_field(line):
    batch, _ = apply_language([f"{PAGE}\n{line}", f"{line}\n\n{PAGE}", PAGE], "hau")
    assert batch.text.array.to_pylist() == [PAGE] * 3
    assert batch.annotations["foreign_lines"][0].to_pylist() == [line, line, None]
    assert batch.edits["foreign_lines"].tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("hau", f"{PAGE}\n“{ENGLISH}”"),
        ("hau", f'{PAGE}\nYa ce "{ENGLISH}"'),
        ("hau", f"{PAGE}\nGa abin da ya rubuta:\n{ENGLISH}\n{ENGLISH}"),
        ("hau", f"{PAGE}\nMun sayi sabuwar mobile phone da power bank a online shop."),
        ("hau", f"{PAGE}\nManchester United Football Club"),
        ("hau", f"{PAGE}\nhttps://example.org/the-council-said-that-the-market-would-open"),
        ("ary", f"{DARIJA}\n{DARIJA}\n{ARABIC}\n{FRENCH}\n{ARABIZI}"),
        ("uzn_Latn", f"{UZBEK}\n{UZBEK}\n{UZBEK}\n{UZBEK_CYRILLIC}"),
    ],
)
def test_language_quotations_loanwords_and_companions_are_kept(language, text):
    batch, _ = apply_language([text], language)
    assert batch.kept_mask.all() and batch.text.array.to_pylist() == [text]


def test_language_cut_lines_disabled_keeps_text():
    batch, _ = apply_language([f"{PAGE}\n{ENGLISH}"], "hau", cut_lines=False)
    assert batch.text.array.to_pylist() == [f"{PAGE}\n{ENGLISH}"]


def test_language_foreign_line_with_email_is_masked(tmp_path):
    line = "If you have any questions about this story, please write to editor@gidan.ng today."
    [record], _, _ = clean_records(tmp_path, [f"{PAGE}\n{line}"])
    assert record["foreign_lines"] == line.replace("editor@gidan.ng", "<EMAIL>")
