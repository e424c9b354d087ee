"""A user's own steps and language profiles."""

from typing import Annotated

import pyarrow.compute as pc
import pytest
from support import HAUSA, ROOT, clean_records

from tsafta.errors import UsageError
from tsafta.steps import Filter, Rule, Settings, TextEdits, Transform, about

SHOUTING = ROOT / "examples/shouting.py"
RELEASED_STEP = ROOT / "tests/stored/step-1.py"
TEXTS = [HAUSA[0], HAUSA[1].upper()]
TWO_WORKERS = {"workers": 2, "set": {"run.shard_bytes": 200}}


@pytest.mark.parametrize("path", [SHOUTING, RELEASED_STEP])
def test_step_file_gets_settings_findings_and_funnel_entry(tmp_path, path):
    kept, [removed], report = clean_records(tmp_path, TEXTS, step=path)
    assert [record["text"] for record in kept] == TEXTS[:1]
    [finding] = removed["findings"]
    assert (finding["code"], finding["value"], finding["limit"]) == ("shouting", 1, 0.8)
    assert "letters in capitals" in finding["detail"]
    steps = [entry["step"] for entry in report["funnel"]]
    assert steps[steps.index("shouting") + 1] == "exact_duplicates"

    for options in ({"set": "shouting.max_capitals=1"}, {"skip": "shouting"}):
        assert len(clean_records(tmp_path, TEXTS, step=path, **options)[0]) == 2


def test_filter_rule_gets_histogram_and_reason_text(tmp_path):
    _, _, report = clean_records(tmp_path, TEXTS, step=SHOUTING)
    histogram = report["evidence"]["measures"]["capital_ratio"]
    assert (histogram["limit"], sum(histogram["kept"]), histogram["removed"][-1]) == (0.8, 1, 1)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "Too high: the fraction of letters in capitals." in page


def test_reuse_changed_step_file_scores_again(tmp_path):
    source, path = SHOUTING.read_text(), tmp_path / "step.py"
    path.write_text(source.replace("capitals /", "0 * capitals /"))
    assert len(clean_records(tmp_path / "first", TEXTS, step=path)[0]) == 2
    path.write_text(source)
    assert len(clean_records(tmp_path, TEXTS, step=path, reuse=tmp_path / "first/out")[0]) == 1


def test_step_class_defined_locally_runs_on_workers(tmp_path):
    class LengthSettings(Settings):
        scale: Annotated[int, about("A multiplier.")] = 1

    class Length(Filter):
        name = "characters"
        Settings = LengthSettings
        rules = (Rule("size", "max_size", "max", "too_long", "size", default=260, axis_max=999),)

        def compute_scores(self, texts):
            return {"size": pc.utf8_length(texts.array).to_numpy() * self.settings.scale}

    settings = {"run.shard_bytes": 200, "characters.scale": 2}
    kept, removed, _ = clean_records(tmp_path, HAUSA, step=Length, workers=2, set=settings)
    assert [record["text"] for record in kept] == [text for text in HAUSA if len(text) <= 130]
    assert {record["reason"] for record in removed} == {"too_long"}


def test_transform_without_masks_names_edit_after_step(tmp_path):
    class Rename(Transform):
        name = "rename"

        def transform_texts(self, texts):
            return TextEdits(pc.replace_substring(texts.array, "Kano", "Katsina"))

    kept, _, _ = clean_records(tmp_path, HAUSA[:2], step=Rename)
    assert [record["edits"] for record in kept] == [["rename"], []]
    assert kept[0]["text"] == HAUSA[0].replace("Kano", "Katsina")


def test_step_functions_filter_and_rewrite_on_workers(tmp_path):
    def lacks_fish(text):
        return "kifi" not in text

    def shorten_state(text):
        return text.replace("jihar Kano", "Kano")

    steps = [lacks_fish, shorten_state]
    kept, [removed], _ = clean_records(tmp_path, HAUSA, step=steps, **TWO_WORKERS)
    assert (removed["text"], removed["reason"]) == (HAUSA[4], "lacks_fish")
    assert (kept[0]["text"][:14], kept[0]["edits"]) == ("Manoma a Kano ", ["shorten_state"])


@pytest.mark.parametrize(
    ("step", "message"),
    [(3, "step must be the path"), (dict, "step must be the path"), (len, "must return True")],
)
def test_step_of_invalid_type_raises_usage_error(tmp_path, step, message):
    with pytest.raises(UsageError, match=message):
        clean_records(tmp_path, TEXTS, step=step)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "Cannot read the step"),
        ("def broken(:", "Cannot load the step"),
        ("from tsafta.steps import Filter", "holds no subclass"),
        (SHOUTING.read_text().replace('name = "shouting"', 'name = "noise"'), "already has a step"),
    ],
)
def test_step_file_without_new_step_raises_usage_error(tmp_path, source, message):
    if source:
        (tmp_path / "step.py").write_text(source)
    with pytest.raises(UsageError, match=message):
        clean_records(tmp_path, TEXTS, step=tmp_path / "step.py")


def test_profile_for_new_language_sets_folding_countries_and_limits(tmp_path):
    # Invented words: only their spelling matters here.
    texts = [
        "ìbɨr ŋ̀gɨt uzɨm 0803 555 0142",
        "ìbir ŋ̀git uzim 0803 555 0142",
        "Эта строка написана совсем на другом языке.",
    ]
    options = {"config": ROOT / "examples/tarok.toml"}
    [kept], removed, report = clean_records(tmp_path, texts, "Tarok", **options)
    assert kept["text"] == "ìbɨr ŋ̀gɨt uzɨm <PHONE>"
    assert [record["reason"] for record in removed] == ["exact_duplicate", "wrong_script"]
    assert report["settings"]["quality"]["min_words"] == 3
