"""Placeholders, currencies, loops, copied passages and near-duplicates. Samples are model-written."""

import re

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pairs import ENGLISH, PAIRS, audit_pairs, generate_pairs, list_reasons
from support import HAUSA

from tsafta.alignment.entities import diff_currencies, diff_placeholders, diff_tags
from tsafta.alignment.near_keys import compute_near_keys
from tsafta.alignment.prefilter import find_matching_rows
from tsafta.alignment.word_counts import count_words
from tsafta.arrow.strings import to_large_string
from tsafta.core.text_column import TextColumn
from tsafta.text.tokenizer import scan_texts


@pytest.mark.parametrize(
    ("source", "target", "source_only", "target_only"),
    [
        ("%s sent %d files", "%2$d ta faylni %1$s yubordi", [], []),
        ("%d files for %s", "%sga %dta fayl", [], []),
        ("%s and %s", "%s da", ["%s"], []),
        ("%(count)d files", "%(nombre)d fichiers", ["%(count)d"], ["%(nombre)d"]),
        ("Pay {amount} to {name}", "Biya {name}", ["{amount}"], []),
        ("Hello {{ name }}, {{name}}", "Sannu {{name}}", [], []),
        ("Use <link> and <name>", "Utilisez <lien> et <nom du fichier>", [], []),
        ("Use <link> and <name>", "Utilisez <lien>", ["<name>"], []),
        ("Click <link>here</link>", "Danna nan", ["<link>"], []),
        ("Click <link>here</link>", "Danna <link>nan</link>", [], []),
        ("{n, plural, one {file} other {files}}", "{n, plural, other {fayl}}", [], []),
        ("A 50% share, 100%s", "Yüzde %50 de pay", [], []),
        ("One<br>two <code>x</code>", "<<Ɗaya>> biyu x", [], []),
    ],
)
def test_diff_placeholders_reports_only_lost_ones(source, target, source_only, target_only):
    assert diff_placeholders(source, target)[:2] == (source_only, target_only)


def test_audit_placeholders_survive_noise_and_are_not_words(tmp_path):
    pairs = [
        ("Type the <title> of <b>your</b>  report.", "Saisissez le <titre> de votre rapport."),
        ("<title>Your report is ready</title>", "Votre rapport est prêt"),
        ("Size: %s %s Width: %s %s", "Taille : %s %s Largeur : %s %s"),
        ("<source> <target>", "<source> <cible>"),
        ("Send {count} files to {name}.", "Envoyez les fichiers à {name}."),
    ]
    kept, removed, _ = audit_pairs(tmp_path, pairs, "fra", skip="score")
    assert list_reasons(removed) == {4: "placeholder_mismatch"}
    assert [record["source"] for record in kept[:2]] == [
        "Type the <title> of your report.",
        "Your report is ready",
    ]


@pytest.mark.parametrize(
    ("source", "target", "is_changed"),
    [
        ("It costs $4,500.", "Yana kan ₦4,500.", True),
        ("It costs 40 euros.", "Yana kan naira 40.", True),
        ("It costs N500m.", "Yana kan naira miliyan 500.", False),
        ("It costs $5 (N2,000).", "Yana kan dala 5 (2,000).", False),
        ("It costs 5 pesos.", "Yana kan $5.", False),
        ("It costs $5 in Europe.", "Yana kan 5 a Turai.", False),
    ],
)
def test_diff_currencies_reports_only_disjoint_ones(tmp_path, source, target, is_changed):
    assert bool(diff_currencies(source, target).source_only) == is_changed
    assert len(audit_pairs(tmp_path, [(source, target)], only="entities")[1]) == is_changed


@pytest.mark.parametrize(
    ("source", "target", "missing"),
    [
        ("#CleanWater We need a well.", "#TsaftataccenRuwa Muna son rijiya.", []),
        ("#NoBraDay is today.", "Yau ce No Bra Day.", []),
        ("All #healthworkers are here.", "Duk ma'aikatan lafiya suna nan.", []),
        ("Come today #Kano #Water", "Ku zo yau #Ruwa", ["#Water"]),
    ],
)
def test_diff_tags_translated_hashtag_is_not_missing(source, target, missing):
    assert diff_tags(source, target)[:2] == (missing, [])


def test_entities_number_in_unknown_words_is_flagged_and_kept(tmp_path):
    pairs = [("It has 152 beds.", "Lirina ebitanda kikumi mu ataano mu bibiri.")]
    kept, _, _ = audit_pairs(tmp_path, pairs, "lug", only="entities")
    assert kept[0]["flags"] == ["number_unverified"]


def test_entities_number_word_learned_from_corpus_clears_flag(tmp_path):
    pairs = generate_pairs(100)
    for row, word in enumerate(["ataano"] * 6 + [""]):
        pairs[row] = f"50 {pairs[row][0]}", f"{word} {pairs[row][1]}"
    kept, _, _ = audit_pairs(tmp_path, pairs, "lug", only="entities,alignment")
    assert [record["id"] for record in kept if record["flags"]] == [6]


def test_language_name_list_and_result_table_are_kept(tmp_path):
    pairs = [
        (
            "Sékou Sidibé (cap), Adama Koné, Mamadou Doumbia, Issa Samaké, Oumar Cissé.",
            "Seku Sidibe ( jalatigi ), Adama Kɔnɛ, Mamadu Dunbiya, Isa Samake, Umaru Sise.",
        ),
        ("25 pts, 18 mj, 6 v, 7 n, 5 d, 16 bp", "K 25, nk 18, s 6, f 7, g 5, cd 16"),
    ]
    assert audit_pairs(tmp_path, pairs, "bam", source="fra", only="language")[1] == []


def test_repetition_loop_on_one_side_is_removed(tmp_path):
    pairs = [
        (ENGLISH[4], "Masunta a gefen kogin" + " sun ce" * 8),
        (ENGLISH[2], f"{HAUSA[2]} {HAUSA[2]}"),
        ("No, no, no, no, no, no!", "A'a, a'a, a'a, a'a, a'a, a'a!"),
        ("Go very slowly.", "Tafi sannu sannu."),
        *PAIRS,
    ]
    _, removed, _ = audit_pairs(tmp_path, pairs, only="repetition")
    assert list_reasons(removed) == {0: "repetition", 1: "repetition"}


def test_copied_words_half_translated_target_is_removed(tmp_path):
    pairs = [
        (ENGLISH[2], "Likitoci sun shawarci iyaye mata" + ENGLISH[2].partition("mothers")[2]),
        ("He left the Bank of Industry and Trade.", "Ya bar Bank of Industry and Trade."),
        *PAIRS,
    ]
    assert list_reasons(audit_pairs(tmp_path, pairs, only="copied_words")[1]) == {0: "untranslated"}


def test_copied_words_closely_related_languages_are_kept(tmp_path):
    pairs = [(source, f"{target[:6]} {source[7:]}") for source, target in generate_pairs(60)]
    assert audit_pairs(tmp_path, pairs, only="copied_words")[1] == []


def test_length_dropped_sentence_is_removed(tmp_path):
    *pairs, extra = generate_pairs(300)
    pairs[7] = f"{pairs[7][0]} {extra[0].capitalize()}.", pairs[7][1]
    assert list_reasons(audit_pairs(tmp_path, pairs, only="length")[1]) == {7: "length_ratio"}


def test_count_words_abbreviations_do_not_end_sentences():
    texts = ["We all met Prof. Bello on 5. May and sat. He was very happy then.", "ሰላም ነው።", ""]
    column = TextColumn("source", to_large_string(texts))
    counts = count_words([column, column])[0]
    assert counts.sentences.tolist() == [2, 1, 0]
    assert counts.ends_with_stop.tolist() == [1, 1, 0]


def test_duplicates_punctuation_variants_are_near_duplicates(tmp_path):
    templates = ["{}", "“{}”.", "{}", "{}?", "{} 1.5", "{} 15", "{} -15", "{} $15"]
    pairs = [(form.format("Read more"), form.format("Ƙara karantawa")) for form in templates]
    _, removed, _ = audit_pairs(tmp_path, pairs, only="duplicates")
    assert list_reasons(removed) == {1: "near_duplicate", 2: "exact_duplicate"}
    assert [record["duplicate_of"] for record in removed] == [0, 0]
    _, removed, _ = audit_pairs(tmp_path, pairs, only="duplicates", set={"duplicates.near": False})
    assert list_reasons(removed) == {2: "exact_duplicate"}


@given(st.text("aọé Ɗ.,-?15'", max_size=12))
def test_near_keys_exact_duplicates_have_equal_keys(text):
    texts = to_large_string([text, text.upper().replace(" ", "", 1)])
    assert len(set(compute_near_keys(texts, ()))) <= len(set(scan_texts(texts).keys))


@given(st.lists(st.text("aaaaaaaɗ<{", max_size=150), min_size=1, max_size=12))
def test_find_matching_rows_equals_full_search(texts):
    rows = find_matching_rows(pa.array(["<", *texts], pa.large_string())[1:], b"<{", "[<{]")
    assert rows.tolist() == [row for row, text in enumerate(texts) if re.search("[<{]", text)]
