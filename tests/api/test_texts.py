"""The functions on single texts, and the datatrove block."""

import pytest
from support import HAUSA, clean_records, read_jsonl

import tsafta


def test_normalize_text_repairs_and_removes_markup():
    damaged = f"<p>{HAUSA[1]}</p>  ".encode().decode("latin-1")
    assert tsafta.normalize_text(damaged) == HAUSA[1]
    assert tsafta.normalize_text([damaged, ""], "hau") == [HAUSA[1], ""]


@pytest.mark.parametrize("lang", [None, "hau"])
def test_mask_personal_data_masks_national_number_and_email(lang):
    text = "Kira 0803 555 0142 ko binta@example.org"
    assert tsafta.mask_personal_data(text, lang) == "Kira <PHONE> ko <EMAIL>"


def test_score_quality_matches_clean(tmp_path):
    kept, _, _ = clean_records(tmp_path, HAUSA)
    assert tsafta.score_quality(HAUSA, "hau") == [record["quality_score"] for record in kept]
    assert tsafta.score_quality("waya, arha, saya, " * 30) < tsafta.score_quality(HAUSA[0])


def test_transliterate_text_converts_uzbek():
    assert tsafta.transliterate_text("Ўзбекистон", "uz", "Latn") == "Oʻzbekiston"


def test_find_duplicates_returns_representative_indices():
    texts = [HAUSA[0], HAUSA[1], HAUSA[0].upper(), f"{HAUSA[1]} Na gode."]
    assert tsafta.find_duplicates(texts, "hau") == [None, None, 0, 1]
    assert tsafta.find_duplicates([]) == []


@pytest.mark.parametrize("text", [None, 5, ["a", None], [1]])
def test_normalize_text_non_string_raises_usage_error(text):
    with pytest.raises(tsafta.UsageError, match="text must"):
        tsafta.normalize_text(text)


def test_dir_lists_public_functions():
    assert {"clean_table", "load_run", "normalize_text"} <= set(dir(tsafta))


def test_tsafta_filter_in_datatrove_pipeline_cleans_and_excludes(tmp_path):
    pytest.importorskip("datatrove")
    from datatrove.data import Document
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.writers import JsonlWriter

    from tsafta.integrations.datatrove import TsaftaFilter

    def create_writer(name):
        return JsonlWriter(str(tmp_path / name), compression=None)

    texts = [f"<b>{HAUSA[0]}</b> 0803 555 0142", "Sannu binta@example.org"]
    documents = [Document(text, str(index)) for index, text in enumerate(texts)]
    block = TsaftaFilter("hau", {"quality.min_words": 8}, create_writer("removed"))
    pipeline = [documents, block, create_writer("kept")]
    LocalPipelineExecutor(pipeline, logging_dir=str(tmp_path / "logs")).run()
    [kept], [removed] = read_jsonl(tmp_path / "kept"), read_jsonl(tmp_path / "removed")
    assert kept["text"] == f"{HAUSA[0]} <PHONE>"
    assert (kept["metadata"]["language"], kept["metadata"]["edits"]) == (
        "hau_Latn",
        ["markup", "phone"],
    )
    assert (removed["text"], removed["metadata"]["filter_reason"]) == ("Sannu <EMAIL>", "too_short")


def test_score_quality_without_words_returns_zero():
    assert tsafta.score_quality(["", " \n"]) == [0, 0]


def test_repair_list_raises_usage_error():
    with pytest.raises(tsafta.UsageError, match="one string"):
        tsafta.repair(["a"])
