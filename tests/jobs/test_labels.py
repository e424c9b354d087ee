"""`--labels`: which record a label names, what it overrides, and how it follows a run."""

import json
import random
import shutil
from pathlib import Path

import pytest
from dialects import DARIJA, FRENCH_BEFORE, mine_records
from hypothesis import given
from hypothesis import strategies as st
from spam_samples import THAI_GAMBLING
from support import HAUSA, clean_records, generate_prose, read_jsonl, write_jsonl

import tsafta
from tsafta.errors import UsageError
from tsafta.jobs.review import load_session
from tsafta.report.review.questions import SITE_QUESTION, build_questions
from tsafta.report.review.sample import Language
from tsafta.steps.labels.files import ACCEPTING_ANSWERS, read_labels
from tsafta.steps.labels.matching import _is_excerpt

ENGLISH = "The farmers of the northern valley say that the rain has come early this year."
RECORDS = [
    {"id": "good", "text": HAUSA[0]},
    {"id": "short", "text": "<b>Kira</b> 08035550142 yanzu"},
    {"id": "other", "text": HAUSA[1]},
    {"id": "english", "text": ENGLISH},
]
LABELS = {"good": True, "short": True, "other": False, "english": False}


def write_labels(directory, keep_by_id, name="labels-in.jsonl"):
    rows = [{"id": record_id, "keep": keep} for record_id, keep in keep_by_id.items()]
    return write_jsonl(directory / name, rows)


def get_ids(out, partition="kept"):
    return [record["id"] for record in read_jsonl(out / partition)]


def save_text_answer(out, text, answer_name):
    session = load_session(out)
    item = next(
        item
        for item in session.items
        if item.question.name == "text" and item.example.texts[0].text == text
    )
    session.save_answer(item.key, answer_name)
    return out / "labels.jsonl"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"only": "noise,quality,privacy"},
        {"set": "output.removed=ids"},
        {"set": "run.shard_bytes=100"},
    ],
)
def test_labels_with_ids_restore_clean_mask_and_reject(tmp_path, options):
    labels = write_labels(tmp_path, LABELS)
    kept, removed, report = clean_records(tmp_path, RECORDS, labels=labels, **options)
    assert [(record["text"], record["flags"]) for record in kept] == [
        (HAUSA[0], []),
        ("Kira <PHONE> yanzu", ["accepted_in_review", "too_short"]),
    ]
    assert [record["reason"] for record in removed] == ["rejected_in_review"] * 2
    assert report["labels"] == {"restored": 1, "rejected": 2, "unmatched": 0}
    assert {"step": "labels", "remaining": 2} in report["funnel"]


def test_labels_with_restored_record_cut_boilerplate_and_resolve_duplicates(tmp_path):
    footer = "Ku biyo mu a shafukanmu na sada zumunta."
    texts = [*(f"{text}\n{footer}" for text in (*HAUSA[:3], ENGLISH * 3)), "Sannu", "Sannu"]
    records = [{"id": index, "text": text} for index, text in enumerate(texts)]
    labels = write_labels(tmp_path, {3: True, 4: True, 5: True})
    kept, removed, report = clean_records(tmp_path, records, labels=labels)
    assert [record["text"] for record in kept[3:]] == [ENGLISH * 3, "Sannu"]
    assert [(record["id"], record["reason"]) for record in removed] == [(5, "exact_duplicate")]
    assert "1 records that a label keeps were still removed" in report["warnings"][0]


def test_labels_with_test_set_overlap_do_not_restore(tmp_path):
    test_set = write_jsonl(tmp_path / "test.jsonl", [HAUSA[0]])
    labels = write_labels(tmp_path, {"good": True})
    _, removed, _ = clean_records(tmp_path, RECORDS[:1], labels=labels, exclude=test_set)
    assert [record["reason"] for record in removed] == ["contaminated"]


def test_labels_with_default_renamed_and_personal_ids_name_one_record_each(tmp_path):
    first = write_jsonl(tmp_path / "a.jsonl", [{"id": "x", "text": HAUSA[0]}, HAUSA[1], HAUSA[2]])
    second = write_jsonl(
        tmp_path / "b.jsonl",
        [{"id": "x", "text": HAUSA[3]}, {"id": "amina@example.org", "text": HAUSA[4]}],
    )
    ids = ["a.jsonl:3", "x~2", "amina@example.org", "musa@example.org"]
    labels, out = write_labels(tmp_path, dict.fromkeys(ids, False)), tmp_path / "out"
    options = {"out": out, "workers": 1, "set": "run.shard_bytes=100"}
    report = tsafta.clean([first, second], "hau", labels=labels, **options)
    assert get_ids(out, "removed") == ["a.jsonl:3", "x~2", "b.jsonl:2"]
    assert report["labels"]["unmatched"] == 1
    assert not any(b"@example.org" in p.read_bytes() for p in out.rglob("*") if p.is_file())
    tsafta.clean([first, second], "hau", overwrite=True, **options)
    assert get_ids(out, "removed") == ["a.jsonl:3", "x~2", "b.jsonl:2"]


def test_review_answer_with_masked_or_repeated_id_names_its_record(tmp_path):
    records = [{"id": "amina@example.org", "text": text} for text in HAUSA[:3]]
    clean_records(tmp_path, records, skip="privacy")
    labels = save_text_answer(tmp_path / "out", HAUSA[1], "junk")
    kept, _, _ = clean_records(tmp_path, records, skip="privacy", labels=labels, overwrite=True)
    assert [record["text"] for record in kept] == [HAUSA[0], HAUSA[2]]


def test_labels_after_inserted_line_do_not_remove_another_record(tmp_path):
    clean_records(tmp_path, HAUSA[:3])
    labels = save_text_answer(tmp_path / "out", HAUSA[1], "junk")
    assert len(clean_records(tmp_path, HAUSA[:3], labels=labels, overwrite=True)[0]) == 2
    for options in ({}, {"labels": labels}):
        kept, _, report = clean_records(tmp_path, [HAUSA[3], *HAUSA[:3]], overwrite=True, **options)
        assert len(kept) == 4
        assert "1 labels match no record" in report["warnings"][0]


def test_site_labels_reject_pages_unless_record_has_own_label(tmp_path):
    hosts = ["www.bad.com", "m.bad.com", "bad.com", "notbad.com", "good.com"]
    records = [
        {"id": host, "url": f"https://{host}/a", "text": text}
        for host, text in zip(hosts, [*HAUSA[:4], ENGLISH], strict=True)
    ]
    rows = [{"id": "bad.com", "keep": True}, {"site": "Bad.com", "keep": False}]
    labels = write_jsonl(tmp_path / "sites.jsonl", [*rows, {"site": "good.com", "keep": True}])
    kept, removed, _ = clean_records(tmp_path, records, labels=labels)
    assert [record["id"] for record in kept] == ["bad.com", "notbad.com"]
    assert [r["reason"] for r in removed] == [*["rejected_in_review"] * 2, "wrong_language"]


def test_site_label_with_keep_overrides_spam(tmp_path):
    records = [{"url": f"https://{site}.com/a", "text": THAI_GAMBLING} for site in "ab"]
    labels = write_jsonl(tmp_path / "sites.jsonl", [{"site": "b.com", "keep": True}])
    kept, removed, _ = clean_records(tmp_path, records, "tha", labels=labels, only="spam")
    assert [record["url"] for record in kept] == ["https://b.com/a"]
    assert [record["reason"] for record in removed] == ["gambling"]


def test_labels_with_overwrite_reuse_and_append_follow_the_run(tmp_path):
    source, out = write_jsonl(tmp_path / "in.jsonl", RECORDS), tmp_path / "out"
    labels = write_labels(tmp_path, LABELS | {"later": False})
    tsafta.clean(source, "hau", out=out, labels=labels, workers=1)
    labels.unlink()
    answers = save_text_answer(out, HAUSA[0], "good")
    tsafta.clean(source, "hau", out=out, overwrite=True, workers=1)
    assert get_ids(out) == ["good", "short"]

    report = tsafta.clean(source, "hau", out=tmp_path / "reused", reuse=out, workers=1)
    assert report["moved"] == []
    assert (tmp_path / "reused/labels.jsonl").read_bytes() == answers.read_bytes()
    tsafta.clean(source, "hau", out=tmp_path / "plain", reuse=out, skip="labels", workers=1)
    assert get_ids(tmp_path / "plain") == ["good", "other"]
    config, labels = tmp_path / "plain/report.json", out / "applied-labels.jsonl"
    tsafta.clean(source, out=tmp_path / "again", config=config, labels=labels)
    assert get_ids(tmp_path / "again") == ["good", "short"]

    new_records = [{"id": "later", "text": HAUSA[2]}, {"id": "new", "text": HAUSA[3]}]
    batch = write_jsonl(tmp_path / "batch.jsonl", new_records)
    tsafta.clean(batch, out=out, append=True, workers=1)
    assert get_ids(out) == ["good", "short", "new"]
    tsafta.clean([source, batch], "hau", out=out, overwrite=True, workers=1)
    assert get_ids(out) == ["good", "short", "new"]


def test_labels_with_reuse_match_fresh_run(tmp_path):
    rng, footer = random.Random(0), "Ku biyo mu a shafukanmu na sada zumunta."
    texts = [f"{text}\n{footer}" for text in (*HAUSA[:2], ENGLISH * 3)]
    texts += [generate_prose(rng, rng.choice([3, 40, 40, 40, 40])) for _ in range(60)]
    source = write_jsonl(tmp_path / "in.jsonl", texts)
    tsafta.clean(source, "hau", out=tmp_path / "run-0", workers=1)
    # Restoring the third record makes the footer boilerplate.
    for index, keep in enumerate([{3: True}, {}, {3: True, 1: False}], 1):
        keep |= {number: rng.random() < 0.7 for number in rng.sample(range(4, 64), 20)}
        labels = write_labels(tmp_path, {f"in.jsonl:{n}": value for n, value in keep.items()})
        reused, fresh = tmp_path / f"run-{index}", tmp_path / f"fresh-{index}"
        tsafta.clean(source, "hau", out=fresh, labels=labels, workers=1)
        previous = tmp_path / f"run-{index - 1}"
        tsafta.clean(source, "hau", out=reused, labels=labels, reuse=previous, workers=1)
        for partition in ("kept", "removed"):
            assert read_jsonl(reused / partition) == read_jsonl(fresh / partition)


@pytest.mark.parametrize("passages", [False, True])
def test_labels_in_mine_restore_whole_cleaned_text(tmp_path, passages):
    french = " ".join([FRENCH_BEFORE] * 12)
    records = [{"id": "darija", "text": DARIJA}, {"id": "french", "text": f"<b>{french}</b>"}]
    labels = write_labels(tmp_path, {"darija": False, "french": True})
    kept, removed, _ = mine_records(
        tmp_path, records, labels=labels, set={"dialect.passages": passages}
    )
    assert [record["text"] for record in kept] == [french]
    assert [record["reason"] for record in removed] == ["rejected_in_review"]


def test_labels_in_audit_restore_and_reject(tmp_path):
    pairs = [
        {"id": 1, "source": "The market opens early.", "target": "Kasuwa tana buɗewa da sassafe."},
        {"id": 2, "source": ENGLISH, "target": ENGLISH},
    ]
    labels, out = write_labels(tmp_path, {1: False, 2: True}), tmp_path / "out"
    tsafta.audit(pairs, "eng", "hau", out=out, labels=labels, workers=1)
    assert {"accepted_in_review", "untranslated"} <= set(read_jsonl(out / "kept")[0]["flags"])
    assert [(r["id"], r["reason"]) for r in read_jsonl(out / "removed")] == [
        (1, "rejected_in_review")
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "a"}', "Line 2 .* no `keep`"),
        ('{"id": "a", "keep": "false"}', "Line 2 .*keep"),
        ('{"keep": true}', "neither `id` nor `site`"),
        ("a,true", "Line 2 .* is not a label"),
        ('{"tsafta_labels": 99}', "newer tsafta"),
    ],
)
def test_read_labels_with_invalid_line_raises_usage_error(tmp_path, line, message):
    (tmp_path / "labels.jsonl").write_text(f'{{"id": 1, "keep": true}}\n{line}\n')
    with pytest.raises(UsageError, match=message):
        read_labels([str(tmp_path / "labels.jsonl")])


def test_labels_with_missing_or_empty_file_fail_or_change_nothing(tmp_path):
    with pytest.raises(UsageError, match="Cannot read the labels"):
        clean_records(tmp_path, RECORDS, labels=tmp_path / "empty.jsonl")
    (tmp_path / "empty.jsonl").touch()
    assert len(clean_records(tmp_path, RECORDS, labels=tmp_path / "empty.jsonl")[0]) == 2


def test_labels_of_format_1_all_match_their_records(tmp_path):
    root = Path(__file__).parents[2]
    source = shutil.copy(root / "examples/hausa-dirty.jsonl", tmp_path)
    labels = root / "tests/stored/labels-1.jsonl"
    report = tsafta.clean(source, "hau", out=tmp_path / "out", labels=labels, workers=1)
    rows = [json.loads(line) for line in labels.read_bytes().splitlines()]
    rejected = {
        r["id"] for r in rows if r["question"] == "text" and r["answer"] not in ("good", "unsure")
    }
    assert report["labels"]["unmatched"] == 0
    assert report["labels"]["rejected"] == len(rejected)


def test_accepting_answers_match_review_questions():
    questions = build_questions([[Language("hau_Latn", "Hausa")]]) | {"site": SITE_QUESTION}
    for name, expected in ACCEPTING_ANSWERS.items():
        assert tuple(a.name for a in questions[name].answers if a.is_accepted) == expected


@given(st.lists(st.sampled_from(HAUSA), min_size=1, unique=True), st.data())
def test_is_excerpt_with_any_subset_of_lines_matches_only_their_text(lines, data):
    excerpt = "\n".join(data.draw(st.lists(st.sampled_from(lines), min_size=1))).upper()
    assert _is_excerpt(excerpt, "\n".join(lines))
    assert not _is_excerpt(excerpt, "\n".join(line for line in HAUSA if line not in lines))


def test_labels_in_mine_with_sentence_answers_keep_their_records(tmp_path):
    mine_records(tmp_path, [DARIJA])
    session = load_session(tmp_path / "out")
    for item in session.items:
        if item.stratum.startswith("sentences/"):
            session.save_answer(item.key, "other_language")
    assert session.labels.answers
    assert len(read_labels([str(session.labels.path)])) == 0
