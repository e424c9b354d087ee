import random
import tomllib

import pytest
from support import HAUSA, WORDS, clean_records, generate_prose, run_command, write_jsonl

from tsafta.errors import UsageError
from tsafta.jobs.calibrate import calibrate
from tsafta.languages.profile import find_profile


@pytest.mark.parametrize("lang", ["hau_Latn", "Darija", "yo", "Tarok", "zho_Hans"])
def test_calibrate_profile_round_trips_and_keeps_sample(tmp_path, lang):
    rng = random.Random(0)
    repetitive_texts = [f"{generate_prose(rng, 4)} " * 7 for _ in range(5)]
    sample = [*HAUSA, *repetitive_texts, "Sannu da zuwa."]
    out = tmp_path / "profile.toml"
    summary = calibrate(write_jsonl(tmp_path / "sample.jsonl", sample), lang, out=out)
    assert (summary["kept_by_default"], summary["kept"]) == (len(HAUSA), len(sample))

    profile = find_profile(lang, tomllib.loads(out.read_text("utf-8"))["profile"])
    assert (profile.fold, profile.countries) == (
        find_profile(lang).fold,
        find_profile(lang).countries,
    )
    assert "Latn" in profile.scripts
    junk = ["Gida", " | ".join(WORDS[:9])]
    kept, _, _ = clean_records(tmp_path, sample + junk, None, config=out, only="quality")
    assert [record["text"] for record in kept] == sample


def test_calibrate_outlier_record_does_not_loosen_limits(tmp_path):
    rng = random.Random(0)
    sample = [*(generate_prose(rng, 20) for _ in range(400)), " | ".join(WORDS[:9]), "Gida"]
    summary = calibrate(write_jsonl(tmp_path / "in.jsonl", sample), "hau", out=tmp_path / "p.toml")
    assert summary["kept"] == summary["kept_by_default"] == 400


def test_calibrate_sample_in_other_language_logs_warning(tmp_path, caplog):
    calibrate(write_jsonl(tmp_path / "in.jsonl", HAUSA), "swh", out=tmp_path / "p.toml")
    assert "100% of the sample" in caplog.text


def test_calibrate_empty_sample_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no text"):
        calibrate(write_jsonl(tmp_path / "in.jsonl", ["", "..."]), "hau", out=tmp_path / "p.toml")


def test_calibrate_command_existing_profile_needs_overwrite(tmp_path):
    arguments = "calibrate", write_jsonl(tmp_path / "in.jsonl", HAUSA), "--lang", "ha", "--out", tmp_path / "p.toml"  # fmt: skip
    assert "keeps 8" in run_command(*arguments).stdout
    second_result = run_command(*arguments)
    assert second_result.returncode == 2
    assert "--overwrite" in second_result.stderr


def test_calibrate_unknown_option_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"Did you mean .*text_field"):
        calibrate(HAUSA, "hau", out=tmp_path / "hau.toml", textfield="body")
