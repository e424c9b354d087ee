import pytest
from support import HAUSA, clean_records

STEPS = "exact_duplicates,near_duplicates"


@pytest.mark.parametrize("shard_bytes", [100, 1 << 20])
def test_duplicates_different_key_field_is_kept(tmp_path, shard_bytes):
    text = " ".join(HAUSA[:3])
    records = [
        {"id": "a", "text": text, "speaker": "Musa"},
        {"id": "b", "text": text, "speaker": "musa"},
        {"id": "c", "text": text, "speaker": "Musa"},
        {"id": "d", "text": text + " Madalla.", "speaker": "Musa"},
        {"id": "e", "text": text + " Madalla.", "speaker": "Binta"},
        {"id": "f", "text": text},
        {"id": "g", "text": text, "speaker": None},
    ]
    settings = ["exact_duplicates.key_fields=speaker", f"run.shard_bytes={shard_bytes}"]
    kept, _, _ = clean_records(tmp_path, records, only=STEPS, set=settings)
    assert [record["id"] for record in kept] == ["a", "b", "e", "f"]


def test_duplicates_text_under_min_words_is_kept(tmp_path):
    texts = ["Na gode.", HAUSA[0]] * 2
    kept, _, _ = clean_records(tmp_path, texts, only=STEPS, set="exact_duplicates.min_words=8")
    assert [record["text"] for record in kept] == texts[:3]
