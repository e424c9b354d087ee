"""`identify`, `languages` and `train language`."""

import json
import random

import pytest
from support import HAUSA, clean_records, run_command, write_jsonl

import tsafta
from tsafta.errors import UsageError
from tsafta.jobs.languages import languages
from tsafta.jobs.train_language import train_language


def generate_sentences(seed, count, consonants="qxzvth", vowels="aiu"):
    """Generate sentences of a synthetic language. Its vocabulary is independent of `seed`."""
    rng = random.Random(0)
    syllables = [
        first + vowel + last
        for first in consonants
        for vowel in vowels
        for last in ("", consonants[0])
    ]
    words = ["".join(rng.choices(syllables, k=rng.randint(1, 4))) for _ in range(900)]
    rng.seed(seed)
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return [" ".join(rng.choices(words, weights, k=14)) + "." for _ in range(count)]


def test_identification_fields_are_attributes_and_keys():
    [result] = tsafta.identify(HAUSA[0])
    assert result.language == result["language"] == result.top_langs[0]["language"] == "hau_Latn"
    assert list(json.loads(json.dumps(dict(result)))) == ["language", "language_score", "top_langs"]
    assert tsafta.identify(iter(HAUSA))[0] == result
    assert tsafta.identify([]) == []
    with pytest.raises(UsageError, match="takes strings"):
        tsafta.identify([3])


def test_identify_command_writes_one_line_per_record(tmp_path):
    path = write_jsonl(tmp_path / "in.jsonl", [{"id": 7, "text": HAUSA[0]}, {"text": None}])
    lines = [json.loads(line) for line in run_command("identify", path).stdout.splitlines()]
    assert [(line["id"], line["language"]) for line in lines] == [
        (7, "hau_Latn"),
        ("in.jsonl:2", "und"),
    ]
    assert lines[0]["language_score"] == lines[0]["top_langs"][0]["score"]


def test_languages_lists_accuracy_and_profile():
    by_label = {language.label: language for language in languages()}
    assert len(by_label) == 1758
    assert by_label["hau_Latn"].f1 >= 0.98 and by_label["hau_Latn"].profile
    assert (by_label["fra_Latn"].name, by_label["fra_Latn"].profile) == ("French", False)
    assert (by_label["hau_Latn"].evidence, by_label["hau_Latn"].thin) == ("general text", False)
    assert by_label["kri_Latn"][2:7] == (None, 0, False, "word counts", True)
    assert "hrv" in by_label["bos_Latn"].relatives


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("NDEBELE", {"nbl_Latn", "nde_Latn"}),
        ("uzn", {"uzn_Cyrl", "uzn_Latn"}),
        ("Luganda", {"lug_Latn"}),
        ("voro", {"vro_Latn"}),
        ("_Thaa", {"div_Thaa"}),
        ("no such language", set()),
    ],
)
def test_languages_query_matches_names_codes_and_scripts(query, expected):
    assert {language.label for language in languages(query)} == expected


def test_train_language_new_language_extends_built_in_model(tmp_path):
    rows = write_jsonl(
        tmp_path / "rows.jsonl",
        [{"text": text, "lang": "Krio"} for text in generate_sentences(1, 300)],
    )
    model = tmp_path / "models/own"
    assert train_language(rows, out=model) == {"kri_Latn": 4200}
    unseen = generate_sentences(2, 20)
    assert {result.language for result in tsafta.identify(unseen, model=model)} == {"kri_Latn"}
    assert [r.language for r in tsafta.identify(HAUSA, model=model)] == ["hau_Latn"] * len(HAUSA)
    kept, removed, report = clean_records(
        tmp_path, [*unseen, HAUSA[0]], "kri", only="language", set={"language.model": model}
    )
    assert (len(kept), len(removed), report["warnings"]) == (20, 1, [])


def test_train_language_from_scratch_labels_each_script_deterministically(tmp_path):
    rows = write_jsonl(
        tmp_path / "rows.jsonl",
        generate_sentences(1, 50) + generate_sentences(1, 50, "жшщцф", "эюя"),
    )
    for name in "ab":
        word_counts = train_language(rows, out=tmp_path / name, lang="qqq", base=None)
        assert set(word_counts) == {"qqq_Latn", "qqq_Cyrl"}
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert tsafta.identify(HAUSA[0], model=tmp_path / "a")[0].language == "und_Latn"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"text": HAUSA[0]}], "no `lang` field"),
        ([{"text": HAUSA[0], "lang": "hau"}], "few hundred sentences"),
        ([{"text": text, "lang": "hau_Arab"} for text in HAUSA], "0 words in that script"),
        ([{"text": HAUSA[0], "lang": "hausaa"}], "Did you mean Hausa"),
    ],
)
def test_train_language_unusable_rows_are_refused(tmp_path, rows, message):
    with pytest.raises(UsageError, match=message):
        train_language(write_jsonl(tmp_path / "rows.jsonl", rows), out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_train_language_existing_non_model_output_is_refused(tmp_path):
    rows = write_jsonl(tmp_path / "rows.jsonl", generate_sentences(1, 50))
    with pytest.raises(UsageError, match="not a language model"):
        train_language(rows, out=rows, lang="kri")
