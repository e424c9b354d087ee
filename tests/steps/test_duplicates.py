import random

import pytest
from support import HAUSA, WORDS, clean_records, generate_prose

BOTH_STEPS = "exact_duplicates,near_duplicates"


def compute_jaccard(left, right):
    first, second = (
        {tuple(words[index : index + 5]) for index in range(len(words) - 4)}
        for words in (left.rstrip(".").split(), right.rstrip(".").split())
    )
    return len(first & second) / max(len(first | second), 1)


def replace_words(rng, text, rate):
    return " ".join(rng.choice(WORDS) if rng.random() < rate else word for word in text.split())


def build_records(texts):
    return [{"id": index, "text": text} for index, text in enumerate(texts)]


@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.8])
def test_near_duplicates_chained_edits_match_pairwise_jaccard(tmp_path, threshold):
    rng = random.Random(0)
    texts = [generate_prose(rng, rng.randrange(8, 120)) for _ in range(25)]
    for _ in range(175):  # edits of edited texts form chains
        texts.append(replace_words(rng, rng.choice(texts), rng.choice([0, 0.01, 0.04, 0.08])))
    settings = {"near_duplicates.threshold": threshold, "run.shard_bytes": 8000}
    kept, removed, _ = clean_records(tmp_path, build_records(texts), only=BOTH_STEPS, set=settings)

    kept_ids = [record["id"] for record in kept]
    for record in removed:
        assert record["duplicate_of"] in kept_ids
        assert record["duplicate_of"] < record["id"]
        assert compute_jaccard(record["text"], texts[record["duplicate_of"]]) >= threshold
    pairs = [(left, right) for left in kept_ids for right in kept_ids if left < right]
    assert (
        max(compute_jaccard(texts[left], texts[right]) for left, right in pairs) < threshold + 0.1
    )
    for record in kept:
        duplicate_count = sum(duplicate["duplicate_of"] == record["id"] for duplicate in removed)
        assert record["cluster_size"] == 1 + duplicate_count


def test_near_duplicates_similar_only_to_removed_record_is_kept(tmp_path):
    words = generate_prose(random.Random(0), 150).split()
    texts = [" ".join(words[start : start + 100]) for start in (0, 22, 44)]
    kept, removed, _ = clean_records(tmp_path, build_records(texts), only=BOTH_STEPS)
    assert [record["id"] for record in kept] == [0, 2]
    assert removed[0]["findings"][0]["value"] == round(compute_jaccard(*texts[:2]), 4)


def test_exact_duplicates_of_near_duplicate_refer_to_kept_record(tmp_path):
    text = generate_prose(random.Random(1), 80)
    texts = [text, f"Daga Kano {text}", f"DAGA KANO {text}"]
    kept, removed, report = clean_records(tmp_path, texts, only=BOTH_STEPS)
    assert [record["cluster_size"] for record in kept] == [3]
    assert [(record["reason"], record["duplicate_of"]) for record in removed] == [
        ("near_duplicate", "in.jsonl:1"),
        ("exact_duplicate", "in.jsonl:1"),
    ]
    assert [stage["remaining"] for stage in report["funnel"]] == [3, 2, 1]


def test_duplicate_steps_selected_alone_remove_duplicates(tmp_path):
    texts = [HAUSA[0], HAUSA[0].upper(), HAUSA[0] + " Na gode."]
    assert clean_records(tmp_path, texts, only="exact_duplicates")[2]["reasons"] == {
        "exact_duplicate": 1
    }
    assert clean_records(tmp_path, texts, only="near_duplicates")[2]["reasons"] == {
        "near_duplicate": 2
    }


def test_duplicate_steps_texts_without_shingles_match_only_exactly(tmp_path):
    kept, _, _ = clean_records(
        tmp_path, ["Ina kwana?", "Na gode.", "Madalla.", "na gode."], only=BOTH_STEPS
    )
    assert [record["cluster_size"] for record in kept] == [1, 2, 1]


def test_duplicate_steps_removed_record_is_not_representative(tmp_path):
    records = [{"text": HAUSA[0]}, {"text": HAUSA[0], "url": "https://labarai.example/1"}]
    kept, _, _ = clean_records(tmp_path, records, set="sources.require=url")
    assert [record["id"] for record in kept] == ["in.jsonl:2"]


def test_near_duplicates_among_many_template_pages_are_found(tmp_path):
    rng = random.Random(3)
    template = generate_prose(rng, 60)
    pages = [f"{template} {generate_prose(rng, 50)}" for _ in range(1500)]
    _, removed, _ = clean_records(
        tmp_path, build_records([*pages, pages[7] + " Na gode"]), only=BOTH_STEPS
    )
    assert [(record["id"], record["duplicate_of"]) for record in removed] == [(1500, 7)]


def test_near_duplicates_thai_text_with_changed_word_is_removed(tmp_path):
    text = "ชาวบ้านช่วยกันสร้างสะพานไม้แห่งใหม่เพื่อให้เด็กเดินไปโรงเรียนได้สะดวกขึ้นในช่วงฤดูฝนช่างไม้ใช้เวลาทำงานประมาณสามเดือนจึงแล้วเสร็จและเปิดให้ใช้เมื่อวันจันทร์"
    _, removed, _ = clean_records(
        tmp_path, [text, text.replace("สาม", "สี่")], "tha", only=BOTH_STEPS
    )
    assert [record["reason"] for record in removed] == ["near_duplicate"]
