import csv
import json
import random
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from dialects import (
    ARABIC_AFTER,
    ARABIC_BEFORE,
    ARABIZI,
    CRAWL,
    DARIJA,
    FRENCH_AFTER,
    FRENCH_BEFORE,
    PAGES,
    TEXT,
    list_spans,
    mine_records,
)
from support import HAUSA, ROOT, read_jsonl, read_output_bytes, run_command, write_jsonl

import tsafta
from tsafta.errors import UsageError
from tsafta.steps.mine import sample

EXPECTED_IDS = ["market", "arabizi", "in-french", "in-arabic", "north", "phone"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The documented example: its output directory, kept records by id, and report."""
    directory = tmp_path_factory.mktemp("mine")
    (directory / "words.txt").write_text("بزاف\nDABA\nطيارة\n", "utf-8")
    options = {"dictionary": directory / "words.txt", "set": {"dialect.unify": True}}
    kept, _, report = mine_records(directory, PAGES.values(), **options)
    return directory / "out", {record["id"]: record for record in kept}, report


def test_mine_darija_in_both_scripts_is_kept_unchanged(run):
    _, kept, report = run
    assert list(kept) == EXPECTED_IDS
    assert all(kept[name]["text"] == TEXT[name] for name in EXPECTED_IDS[:-1])
    assert list_spans(kept["market"]) == [("ary_Arab", TEXT["market"])]
    assert list_spans(kept["arabizi"]) == [("ary_Latn", TEXT["arabizi"])]
    assert not kept["arabizi"]["code_switched"]
    assert {"ديال", "بزاف", "كيكون"} <= set(kept["market"]["markers"])
    assert {"zwin", "kan9elleb", "ma3jbnich"} <= set(kept["arabizi"]["markers"])
    steps = "read encoding noise prefilter dialect exact_duplicates near_duplicates privacy"
    assert [row["step"] for row in report["funnel"]] == steps.split()
    assert (report["read"], report["kept"], report["reasons"]["exact_duplicate"]) == (12, 6, 1)


def test_mine_code_switched_page_is_kept_with_spans(run):
    french, arabic = run[1]["in-french"], run[1]["in-arabic"]
    assert french["code_switched"] is arabic["code_switched"] is True
    assert list_spans(french) == [
        ("fra_Latn", FRENCH_BEFORE),
        ("ary_Latn", ARABIZI),
        ("fra_Latn", FRENCH_AFTER),
    ]
    assert list_spans(arabic) == [
        ("arb_Arab", ARABIC_BEFORE),
        ("ary_Arab", DARIJA),
        ("arb_Arab", ARABIC_AFTER),
    ]


@pytest.mark.parametrize("passage", [DARIJA, ARABIZI])
@pytest.mark.parametrize(
    "context", [f"{FRENCH_BEFORE} {FRENCH_AFTER}", f"{ARABIC_BEFORE} {ARABIC_AFTER}"]
)
def test_mine_passage_in_long_line_is_found_despite_hints(tmp_path, context, passage):
    page = {
        "text": f"{context} " * 30 + passage + f" {context}" * 30,
        "language": "de",
        "url": "https://example.de/",
    }
    (record,), _, _ = mine_records(tmp_path, [page])
    assert [text for language, text in list_spans(record) if language.startswith("ary")] == [
        passage
    ]


@pytest.mark.parametrize(
    "noisy_text",
    [
        "".join(f"&#{ord(letter)};" for letter in DARIJA),
        " ".join(f'<span class="word" style="color: red">{word}</span>' for word in DARIJA.split()),
        DARIJA.encode().decode("latin-1"),
        "\u200f".join(DARIJA),
        "\u200b".join(DARIJA),
    ],
    ids=["entities", "tags", "mojibake", "invisible", "zero-width spaces"],
)
def test_prefilter_passage_in_noise_passes(tmp_path, noisy_text):
    (record,), _, _ = mine_records(tmp_path, [f"{FRENCH_BEFORE} {FRENCH_AFTER}\n{noisy_text}"])
    assert list_spans(record)[-1][0] == "ary_Arab"


def test_prefilter_short_post_with_entities_passes(tmp_path):
    post = "wach nta mzyan daba bghit nmchi"
    noisy_text = " ".join(f"{word[:2]}&shy;{word[2:]}" for word in post.split())
    assert [record["text"] for record in mine_records(tmp_path, [noisy_text])[0]] == [post]


def test_prefilter_chance_span_is_removed(tmp_path):
    context = f"{ARABIC_BEFORE} {ARABIC_AFTER} " * 20
    texts = [
        f"{context}{TEXT['tunisian']} {context}",
        f"{context}{TEXT['tunisian']} {context}{DARIJA}",
    ]
    (kept,), (removed,), _ = mine_records(tmp_path, texts, set={"prefilter.min_evidence": 2})
    assert list_spans(kept)[-1] == ("ary_Arab", DARIJA)
    assert removed["findings"][0]["detail"].startswith("the score of the words")


def test_spans_after_masking_use_character_offsets(tmp_path):
    text = f"<p>😀 {FRENCH_BEFORE} Écrivez à la.redaction.du.journal@example.org pour réagir.</p>\n{DARIJA}"
    (record,), _, _ = mine_records(tmp_path, [text])
    assert "<EMAIL>" in record["text"]
    assert list_spans(record)[-1] == ("ary_Arab", DARIJA)


def test_mine_output_files_contain_no_personal_data(run):
    for path in filter(Path.is_file, run[0].rglob("*")):
        assert b"661234567" not in path.read_bytes(), path


def test_mine_passages_option_cuts_other_languages(tmp_path):
    kept, _, _ = mine_records(
        tmp_path, [f"{TEXT['in-french']}\n{DARIJA}", TEXT["market"]], passages=True
    )
    assert [record["text"] for record in kept] == [f"{ARABIZI}\n{DARIJA}", TEXT["market"]]
    assert [record["edits"] for record in kept] == [["passages"], []]


def test_dialect_step_without_prefilter_removes_other_languages(tmp_path):
    texts = [TEXT[name] for name in ("standard", "egyptian", "tunisian", "french", "english")]
    texts += [
        "راني رايح للخدمة دوك، واش راك دير؟ الدزاير شابة بصح الحالة ماشي مليحة، والدراهم تاعي خلاصو كامل."
    ]
    kept, removed, _ = mine_records(tmp_path, [*texts, HAUSA[0], "123 456", "😀"], skip="prefilter")
    assert not kept
    assert all(
        record["reason"] == "not_dialect" and record["dialect_score"] < 0.5 for record in removed
    )
    competing_labels = [record["findings"][0]["detail"].split()[-1] for record in removed[:6]]
    assert competing_labels == ["arb", "arz", "aeb", "fra", "eng", "arq"]


def test_prefilter_hint_halves_limit(tmp_path):
    hints = [
        {},
        {"url": "https://mall.example.com/ma"},
        {"url": "https://example.ma/"},
        {"url": "https://example.org/darija"},
        {"language": "ary_Arab"},
    ]
    pages = [{"text": f"{HAUSA[0]} " * 3, **hint} for hint in hints]
    _, removed, _ = mine_records(tmp_path, pages, set={"prefilter.min_evidence": 100})
    assert [record["findings"][0]["limit"] for record in removed] == [100, 100, 50, 50, 50]


def test_mine_removed_records_have_no_text_by_default(tmp_path):
    texts = [TEXT["french"], TEXT["standard"], DARIJA]
    _, removed, _ = mine_records(tmp_path, texts)
    assert [record["location"]["record"] for record in removed] == [1, 2]
    assert not any("text" in record for record in removed)
    _, removed, _ = mine_records(tmp_path, texts, set={"output.removed": "full"})
    assert [record["text"] for record in removed] == texts[:2]


def test_mine_record_near_threshold_is_written_with_text(tmp_path):
    (record,), _, _ = mine_records(tmp_path, ["زوين هاد الفيلم"])
    threshold = (record["dialect_score"] + 1) / 2
    _, (near,), _ = mine_records(tmp_path, [record["text"]], set={"dialect.threshold": threshold})
    assert (near["reason"], near["text"]) == ("not_dialect", record["text"])
    assert near["dialect_score"] == record["dialect_score"]


def test_mine_user_markers_are_used(tmp_path):
    text = "blorg zurqa vaxim drolo blorg"
    assert not mine_records(tmp_path, [text])[0]
    (record,), _, _ = mine_records(tmp_path, [text], set={"dialect.markers": text.split()})
    assert record["markers"] == ["blorg", "zurqa", "vaxim", "drolo"]


def test_spans_region_is_set_only_with_regional_words(run):
    assert {name: item["region"] for name, item in run[1].items() if item.get("region")} == {
        "north": "north"
    }


def test_spans_unify_changes_only_dialect_words(run):
    before, passage, after = run[1]["in-french"]["text_unified"].splitlines()
    assert (before, after) == (FRENCH_BEFORE, FRENCH_AFTER)
    assert "مزيان بزاف" in passage
    assert run[1]["arabizi"]["text_unified"].count("زوين") == 2


def test_lexicon_groups_spellings_and_marks_loans(run):
    with (run[0] / "lexicon.tsv").open(encoding="utf-8") as file:
        entries = {row["word"]: row for row in csv.DictReader(file, delimiter="\t")}
    assert entries["زوين"] == {
        "word": "زوين",
        "count": "3",
        "variants": "zwin:1 zwine:1 زوين:1",
        "loan": "",
        "pronunciation": "zwin",
    }
    assert [entries[word]["loan"] for word in ("tobis", "الطوموبيل", "فالبلايا")] == [
        "fra",
        "fra",
        "spa",
    ]
    assert not entries.keys() & {"tramway", "وزارة", "phone"}
    assert sum(int(row["count"]) for row in entries.values()) == run[2]["corpus"]["words"]


def test_corpus_section_has_statistics_and_checks(run):
    out, kept, report = run
    corpus = report["corpus"]
    assert corpus["megabytes"] == sum(len(item["text"].encode()) for item in kept.values()) / 1e6
    assert corpus["code_switched"] == round(2 / 6, 4)
    assert corpus["scripts"]["Arab"] > corpus["scripts"]["Latn"] > 0.3
    assert corpus["site_kinds"] == {
        "social": 1,
        "literature": 1,
        "news_and_forums": 3,
        "unknown": 1,
    }
    assert corpus["domains"]["forum.example.ma"] == 1
    assert corpus["dictionary"] == {
        "coverage": round(4 / corpus["words"], 4),  # بزاف three times, and daba
        "distinct_coverage": round(2 / corpus["distinct_words"], 4),
    }
    assert corpus["perplexity"].keys() == {"Arab", "Latn"}
    assert all(item["dialect"] < item["standard"] for item in corpus["perplexity"].values())
    sentences = [json.loads(line) for line in (out / "sample.jsonl").read_bytes().splitlines()]
    assert len(sentences) == corpus["sentences"] == 13
    assert all(
        kept[item["id"]]["text"].startswith(item["text"], item["start"]) for item in sentences
    )


def test_report_page_shows_corpus_checks(run):
    page, corpus = (run[0] / "report.html").read_text("utf-8"), run[2]["corpus"]
    for part in (
        "Words in the dictionary",
        "Perplexity",
        "sample.jsonl",
        "Kinds of site",
        "Distinct words",
    ):
        assert part in page
    assert str(corpus["perplexity"]["Arab"]["dialect"]) in page


def generate_permutations(text, count):
    rng, words = random.Random(0), text.replace(".", "").split()
    return [" ".join(rng.sample(words, len(words))) for _ in range(count)]


def test_sample_rare_stratum_is_fully_included(tmp_path):
    _, _, report = mine_records(
        tmp_path,
        generate_permutations(DARIJA, sample.SAMPLE_SIZE + 100)
        + generate_permutations(TEXT["arabizi"], 30),
    )
    strata = report["corpus"]["sample"]["strata"]
    assert (sum(strata.values()), strata["Latn/plain/sure"]) == (sample.SAMPLE_SIZE, 30)


def test_mine_any_worker_count_gives_same_files(tmp_path):
    inputs = [
        write_jsonl(tmp_path / f"{name}.jsonl", generate_permutations(TEXT[name], 20))
        for name in TEXT
    ]
    results = []
    for workers in (1, 2):
        tsafta.mine(inputs, "ary", out=(out := tmp_path / f"out{workers}"), workers=workers)
        results.append(
            [
                read_output_bytes(out),
                *((out / name).read_bytes() for name in ("lexicon.tsv", "sample.jsonl")),
            ]
        )
    assert results[0] == results[1]


def test_mine_reuse_of_stricter_run_matches_fresh_run(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [f"{text}  <b>.</b>" for text in TEXT.values()])
    strict = {"prefilter.min_evidence": 1000}
    tsafta.mine(source, "ary", out=tmp_path / "strict", workers=1, set=strict)
    tsafta.mine(source, "ary", out=tmp_path / "reused", workers=1, reuse=tmp_path / "strict")
    tsafta.mine(source, "ary", out=tmp_path / "fresh", workers=1)
    assert (
        read_output_bytes(tmp_path / "reused")
        == read_output_bytes(tmp_path / "fresh")
        != read_output_bytes(tmp_path / "strict")
    )


@pytest.mark.parametrize("records", [[], [TEXT["english"]], [{"text": ""}, {"text": None}, " "]])
def test_mine_input_without_dialect_gives_empty_corpus(tmp_path, records):
    kept, removed, report = mine_records(
        tmp_path, records, passages=True, set={"dialect.unify": True}
    )
    assert (kept, len(removed), report["corpus"]["words"]) == ([], len(records), 0)
    assert (tmp_path / "out/lexicon.tsv").read_text().count("\n") == 1


def test_mine_parquet_output_contains_spans(tmp_path):
    tsafta.mine(CRAWL, "ary", out=tmp_path, workers=1, format="parquet")
    assert list_spans(pq.read_table(tmp_path / "kept").to_pylist()[2])[1] == ("ary_Latn", ARABIZI)


def test_clean_mined_code_switched_text_is_unchanged(tmp_path):
    mixed = f"{DARIJA}\nwach nta mazal f la réunion? ana jay daba, mais il y a bzaf dyal circulation\n{TEXT['market']}"
    texts = [TEXT["arabizi"], TEXT["north"], mixed]
    tsafta.clean([{"text": text} for text in texts], "ary", out=tmp_path, workers=1)
    assert [record["text"] for record in read_jsonl(tmp_path / "kept")] == texts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": None}, "--dialect"),
        ({"dialect": "aeb"}, "tsafta train dialect"),
        ({"dictionary": "missing.txt"}, "missing.txt"),
        ({"set": {"dialect.model": "missing.model"}}, "Cannot read the dialect model"),
        ({"set": {"dialect.model": CRAWL}}, "not a model from"),
        ({"set": {"dialect.model": ROOT / "tests/stored/toxicity-1.model"}}, "not a"),
    ],
)
def test_mine_invalid_options_are_refused(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        mine_records(tmp_path, [DARIJA], **options)


def test_mine_command_writes_passages(tmp_path):
    result = run_command(
        "mine", CRAWL, "--dialect", "Darija", "--passages", "--workers", 1, "--out", tmp_path
    )
    assert result.returncode == 0, result.stderr
    assert [record["text"] for record in read_jsonl(tmp_path / "kept")][2:4] == [ARABIZI, DARIJA]
