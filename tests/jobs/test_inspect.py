import gzip
import json
import random
import shlex

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import HAUSA, generate_prose, run_command, write_jsonl

import tsafta

ENGLISH = "The farmers said that the rain came early this year, and they expect a good harvest."


def test_inspect_with_dirty_corpus_counts_defects_and_writes_no_file(tmp_path):
    texts = [
        *HAUSA[:6],
        HAUSA[0].upper(),
        f"{HAUSA[1]} Na gode.",
        HAUSA[6].encode().decode("latin-1"),
        f"<p>{HAUSA[7]}</p> Kira 0803 555 1234 ko amina@labarai.example",
        "Wannan sana’a ce mai kyau ga matasa a garinmu \ufffd",
        ENGLISH,
    ]
    source = write_jsonl(tmp_path / "my pages.jsonl", [*texts, {"title": "Babu"}])
    process = run_command("inspect", source, "--json", cwd=tmp_path)
    result = json.loads(process.stdout)
    assert result["sample"]["taken"] == "whole"
    assert (result["records"], result["missing_text"]) == (13, 1)
    assert result["languages"] == {"hau_Latn": 11, "eng_Latn": 1}
    assert list(result["scripts"]) == ["Latn"]
    assert [result[defect] for defect in ("mojibake", "markup", "lost_characters")] == [1, 1, 1]
    assert result["duplicates"] == {"exact": 1, "near": 1}
    assert result["apostrophes"] == {"'": 2, "’": 1}
    assert result["personal_data"]["phone"] == result["personal_data"]["email"] == 1
    assert shlex.split(result["next"])[1:5] == ["clean", str(source), "--lang", "hau_Latn"]
    assert list(tmp_path.iterdir()) == [source] and "0803" not in process.stdout
    assert "Read all 13 records" in run_command("inspect", source).stdout


def test_inspect_with_pairs_suggests_audit():
    result = tsafta.inspect([{"translation": {"en": ENGLISH, "ha": text}} for text in HAUSA])
    assert "audit INPUT --source-lang eng_Latn --target-lang hau_Latn" in result["next"]
    assert result["records"] == 8 and result["duplicates"]["exact"] == 0


@pytest.mark.parametrize("records", [[], [{"text": ""}], [{"text": "1 2 3"}]])
def test_inspect_without_words_suggests_language_placeholder(records):
    result = tsafta.inspect(records)
    assert result["records"] == len(records) and "--lang LANG" in result["next"]


def test_inspect_with_large_input_samples_evenly(tmp_path):
    rng = random.Random(0)
    texts = [generate_prose(rng, 15) for _ in range(10_000)] + [ENGLISH] * 10_000
    source = write_jsonl(tmp_path / "in.jsonl", texts)
    for index in range(200):
        write_jsonl(tmp_path / f"many/{index}.jsonl", texts[index * 100 :][:100])
    for inputs in (source, tmp_path / "many"):
        result = tsafta.inspect(inputs, sample_mb=0.6)
        assert result["sample"]["taken"] == "spread" and result["records"] < 8000
        assert result["sample"]["of_records"] == pytest.approx(20_000, rel=0.05)
        assert result["languages"]["eng_Latn"] / result["records"] == pytest.approx(0.5, abs=0.1)

    (tmp_path / "in.jsonl.gz").write_bytes(gzip.compress(source.read_bytes(), 1))
    metadata = tsafta.inspect(tmp_path / "in.jsonl.gz", sample_mb=0.2)["sample"]
    assert (metadata["taken"], metadata["of_records"]) == ("start", None) and metadata[
        "records"
    ] < 8000
    pq.write_table(pa.table({"text": texts}), tmp_path / "in.parquet", 1000)
    assert tsafta.inspect(tmp_path / "in.parquet", sample_mb=0.1)["sample"]["of_records"] == 20_000


def test_inspect_with_tmx_or_parallel_files_suggests_audit(tmp_path):
    english = "The farmers of the northern valley say that the rain has come early this year."
    sides = {"en-GB": english, "ha": HAUSA[0]}
    unit = "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in sides.items())
    (tmp_path / "a.tmx").write_text(f"<tmx><body><tu>{unit}</tu></body></tmx>", "utf-8")
    for name, text in {"a.en": english, "a.ha": HAUSA[0], "b.ha": HAUSA[1]}.items():
        (tmp_path / name).write_text(f"{text}\n", "utf-8")
    for names in (["a.tmx"], ["a.en", "a.ha"]):
        command = tsafta.inspect([tmp_path / name for name in names])["next"]
        assert command.startswith("tsafta audit")
        assert "--source-lang eng_Latn --target-lang hau_Latn" in command
    assert "clean" in tsafta.inspect([tmp_path / "a.ha", tmp_path / "b.ha"])["next"].split()


def test_inspect_with_personal_data_in_fields_lists_those_fields():
    record = {"text": "Sannu da zuwa", "phone": 8035550142, "by": "musa@example.org", "year": 2024}
    assert tsafta.inspect([record])["personal_fields"] == ["phone", "by"]
