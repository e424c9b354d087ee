import html
import json
import random
import re

import pytest
from page_runs import CONTACT, DARIJA, FOOTER, SECRETS, run_darija, run_hausa
from support import HAUSA, clean_records, generate_prose, write_dirty_corpus, write_jsonl

import tsafta
from tsafta.report.diff import diff_passages
from tsafta.report.excerpts import build_excerpt, detect_direction
from tsafta.report.sampling.highlights import Passage
from tsafta.report.sampling.tables import MAX_TEXT_LENGTH


def read_page(run_directory):
    return (run_directory / "report.html").read_text("utf-8")


def extract_section(run_directory, anchor):
    """Return the HTML of a section or an entry, up to the next one."""
    return re.split(
        r'<section|<div class="entry"', read_page(run_directory).split(f'id="{anchor}"')[1]
    )[0]


def find_element_texts(tag, source):
    return [html.unescape(text) for text in re.findall(f"<{tag}>([^<]*)</{tag}>", source)]


def join_segments(excerpt):
    return "".join(segment.text for segment in excerpt.segments)


def test_page_with_limit_lists_nearest_examples_first(finished_runs):
    section = extract_section(finished_runs["hausa"], "reason-too_short")
    texts = re.findall(r'dir="ltr">([^<]*)</div>', section)
    assert texts[:3] == ["Mun gode da zuwanku", "Sannu da zuwa", "Ina kwana"]


def test_page_with_evidence_highlights_it(finished_runs):
    assert find_element_texts(
        "mark", extract_section(finished_runs["pairs"], "reason-number_mismatch")
    ) == ["450"]
    assert DARIJA[0] in find_element_texts("mark", extract_section(finished_runs["darija"], "kept"))
    assert find_element_texts(
        "mark", extract_section(finished_runs["hausa"], "reason-near_duplicate")
    ) == ["Madalla."]


def test_page_with_edits_shows_deletions_and_insertions(finished_runs):
    run_directory = finished_runs["hausa"]
    assert {
        text.strip()
        for text in find_element_texts("del", extract_section(run_directory, "edit-boilerplate"))
    } == {FOOTER}
    assert "ɗinki" in find_element_texts("ins", extract_section(run_directory, "edit-mojibake"))
    assert "<p>" in find_element_texts("del", extract_section(run_directory, "edit-markup"))


def test_page_with_duplicates_lists_clusters_boilerplate_and_domains(finished_runs):
    run_directory = finished_runs["hausa"]
    assert re.search(
        "3 ×.*Gwamnati.*2 ×.*Ƙungiyar", extract_section(run_directory, "duplicates"), re.S
    )
    assert re.search(f"4 ×.*{FOOTER}", extract_section(run_directory, "boilerplate"), re.S)
    assert "<bdi>labarai.example</bdi>" in extract_section(run_directory, "kept")


def test_histogram_after_earlier_removals_counts_only_scored_records(finished_runs):
    report = json.loads((finished_runs["hausa"] / "report.json").read_text("utf-8"))
    remaining_counts = {entry["step"]: entry["remaining"] for entry in report["funnel"]}
    measures = report["evidence"]["measures"]
    for name, previous_step in (("language_score", "noise"), ("words", "boilerplate")):
        assert sum(measures[name]["kept"]) == report["kept"]
        assert (
            sum(measures[name]["kept"] + measures[name]["removed"])
            == remaining_counts[previous_step]
        )
    assert measures["words"]["limit"] == 5
    assert sum(report["evidence"]["strata"].values()) == report["read"]


@pytest.mark.parametrize("run", [run_hausa, run_darija])
@pytest.mark.parametrize("options", [{}, {"skip": "privacy"}, {"set": "privacy.keep_fields=text"}])
def test_page_and_sample_with_any_privacy_setting_are_masked(tmp_path, run, options):
    run_directory = run(tmp_path, **options)
    for name in ("report.html", "review.json"):
        text = re.sub("<[^>]*>", "", html.unescape((run_directory / name).read_text("utf-8")))
        assert [secret for secret in SECRETS if secret in text] == []
    assert "&lt;PHONE&gt;" in read_page(run_directory)


def test_sample_with_address_at_truncation_point_omits_it(tmp_path):
    rng = random.Random(0)
    texts = [
        f"<p>{generate_prose(rng, 5000)[: MAX_TEXT_LENGTH - distance]} {CONTACT} {generate_prose(rng, 50)}"
        for distance in range(14, 42, 3)
    ]
    clean_records(tmp_path, texts, only="noise")
    sample = (tmp_path / "out/review.json").read_text("utf-8")
    assert "edited/markup" in sample
    assert not re.search("amina|803", sample)


def read_sampled_outputs(run_directory):
    report = json.loads((run_directory / "report.json").read_text("utf-8"))
    page = read_page(run_directory).partition('id="run"')[0]
    return report["evidence"], (run_directory / "review.json").read_bytes(), page


def test_sampling_with_many_shards_matches_single_shard(tmp_path, monkeypatch):
    monkeypatch.setattr("tsafta.report.sampling.collector.STATISTICS_SAMPLE_SIZE", 100)
    monkeypatch.setattr("tsafta.report.sampling.merge.MAX_FILES_PER_TASK", 3)
    source, results = write_dirty_corpus(tmp_path / "in.jsonl", 600), []
    for size in (1 << 20, 9000):
        run_directory = tmp_path / str(size)
        tsafta.clean(source, "hau", out=run_directory, workers=1, set={"run.shard_bytes": size})
        results.append(read_sampled_outputs(run_directory))
    assert results[0] == results[1]
    assert 60 < results[0][0]["surveyed"] < 140


def test_sampling_of_mine_with_many_shards_retains_same_removed_texts(finished_runs, tmp_path):
    run_directory = run_darija(tmp_path, set={"run.shard_bytes": 9000})
    assert read_sampled_outputs(run_directory) == read_sampled_outputs(finished_runs["darija"])
    sample = json.loads((run_directory / "review.json").read_bytes())
    examples = sample["examples"]["removed/off_target"]
    assert len(examples) == 50 < sample["sizes"]["removed/off_target"]
    assert all(example["texts"][0]["text"] for example in examples)


def test_page_with_removed_ids_only_shows_no_removed_text(tmp_path):
    run_directory = run_hausa(tmp_path, set="output.removed=ids")
    assert "farmers" not in read_page(run_directory) + (run_directory / "review.json").read_text(
        "utf-8"
    )


def test_sample_with_ambiguous_id_omits_representative(tmp_path):
    clean_records(tmp_path, [{"id": 1, "text": text} for text in HAUSA[:2] * 2])
    sample = json.loads((tmp_path / "out/review.json").read_bytes())
    duplicates = sample["examples"]["removed/exact_duplicate"]
    assert [duplicate.get("original") for duplicate in duplicates] == [None, None]


def test_page_with_huge_values_stays_small(tmp_path):
    rng = random.Random(0)
    records = [{"id": "x" * 50_000, "text": f"<b>{generate_prose(rng, 30_000)}"} for _ in range(8)]
    clean_records(tmp_path, [*records, "\n".join(["a  b"] * 50_000), "ก" * 100_000])
    assert len(read_page(tmp_path / "out")) < 100_000


def test_detect_direction_with_mixed_scripts_follows_majority():
    assert detect_direction(f"<EMAIL> BBC {DARIJA[0]}") == "rtl"
    assert detect_direction(f"سلام {HAUSA[0]}") == detect_direction("") == "ltr"


@pytest.mark.parametrize("seed", range(5))
def test_excerpt_and_diff_of_random_texts_contain_only_substrings(seed):
    rng = random.Random(seed)
    for _ in range(100):
        words = rng.choices(
            ["ruwa", "ƙasa", "<b>", "\n", "ไทย", "سلام", "&amp;"], k=rng.randrange(1, 200)
        )
        before = " ".join(words)
        after = " ".join(word for word in words if rng.random() < 0.9)
        start = rng.choice(
            [offset for offset, character in enumerate(before) if character != "\n"] or [None]
        )
        if start is None:
            continue
        excerpt = build_excerpt(Passage(before, [(start, start + 1)]), 150, 3)
        assert join_segments(excerpt).strip("…") in before
        assert [segment.text for segment in excerpt.segments if segment.tag] == [before[start]]
        diffs = diff_passages(Passage(before), Passage(after), 3)
        assert bool(diffs) == (before != after)
        for old_excerpt, new_excerpt in diffs:
            assert any(segment.tag for segment in old_excerpt.segments + new_excerpt.segments)
            for excerpt, full_text in ((old_excerpt, before), (new_excerpt, after)):
                assert re.sub(r"[\s·↵…]", "", join_segments(excerpt)) in re.sub(
                    r"\s", "", full_text
                )


@pytest.mark.parametrize("kept_line", [HAUSA[0], HAUSA[0].replace(" ", "  "), f"<b>{HAUSA[0]}</b>"])
@pytest.mark.parametrize("layout", ["{deleted}\n\n{kept}", "{kept}\n\n{deleted}"])
def test_diff_with_long_deleted_line_shows_no_replacement(kept_line, layout):
    deleted_line = "It is a rather long line in English, with a word or two to say. " * 9
    before = Passage(layout.format(deleted=deleted_line, kept=kept_line))
    ((old_excerpt, new_excerpt),) = diff_passages(before, Passage(HAUSA[0]), 3, "foreign_lines")
    assert [segment.text for segment in old_excerpt.segments if segment.tag] == [deleted_line[:300]]
    assert not any(segment.tag for segment in new_excerpt.segments)
    assert "" != join_segments(new_excerpt).strip("…") in HAUSA[0]


def test_diff_with_edit_code_shows_only_its_hunks():
    before = Passage(f"{FOOTER}\n{HAUSA[0]}  \n<b>{HAUSA[1]}</b>")
    after = Passage(f"{HAUSA[0]}\n{HAUSA[1]}")
    deletions = {
        code: [
            segment.text
            for old_excerpt, _ in diff_passages(before, after, 9, code)
            for segment in old_excerpt.segments
            if segment.tag
        ]
        for code in ("boilerplate", "whitespace", "markup", None)
    }
    assert deletions.pop(None) == [FOOTER, "<b>", "</b>"]
    assert deletions == {"boilerplate": [FOOTER], "whitespace": ["··"], "markup": ["<b>", "</b>"]}


def test_page_with_reuse_lists_moved_records(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [HAUSA[0], "Mun gode da zuwanku"])
    tsafta.clean(source, "hau", out=tmp_path / "old", workers=1)
    options = {"reuse": tmp_path / "old", "set": "quality.min_words=3", "workers": 1}
    tsafta.clean(source, "hau", out=tmp_path / "new", **options)
    assert "<b>1</b> from <code>too_short</code> to <code>kept</code>" in read_page(
        tmp_path / "new"
    )


def test_diff_with_joined_lines_shows_only_deleted_newline():
    diffs = diff_passages(Passage(f"{HAUSA[0]}\nMadalla."), Passage(f"{HAUSA[0]} Madalla."), 3)
    assert [
        [segment.text for segment in old_excerpt.segments if segment.tag]
        for old_excerpt, _ in diffs
    ] == [["↵\n"]]


def test_excerpt_inside_grapheme_starts_at_base_letter():
    for offset in range(300, 303):
        excerpt = build_excerpt(Passage("ที่" * 200, [(offset, offset + 1)]), 150)
        assert join_segments(excerpt).startswith("…ท")
