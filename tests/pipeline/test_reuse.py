"""`--reuse` writes the same records as a fresh run."""

import json
import random
import shutil

import pyarrow as pa
import pytest
from support import (
    generate_prose,
    read_jsonl,
    read_output_bytes,
    run_command,
    write_dirty_corpus,
    write_jsonl,
)

import tsafta
from tsafta.errors import UsageError
from tsafta.io.reader import ReadSettings
from tsafta.pipeline import reuse
from tsafta.steps.clean.language import Language
from tsafta.steps.clean.quality import Quality

SMALL_SHARDS = "run.shard_bytes=40000"


def run_clean(directory, out, *settings, lang="hau", **options):
    settings = [SMALL_SHARDS, *settings]
    source = directory / "in.jsonl"
    return tsafta.clean(source, lang, out=directory / out, set=settings, workers=1, **options)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A directory with a mostly clean input, so that most scores are reusable, and a run of it."""
    directory, rng = tmp_path_factory.mktemp("reuse"), random.Random(1)
    lines = write_dirty_corpus(directory / "in.jsonl", 120).read_text("utf-8").splitlines()
    for _ in range(300):
        text = "\n".join(
            generate_prose(rng, rng.randrange(4, 30)) for _ in range(rng.randrange(1, 4))
        )
        lines.insert(rng.randrange(len(lines)), json.dumps({"text": text}))
    toxic_text = f"shegiya {generate_prose(rng, 20)}"  # a built-in toxic term
    lines.append(json.dumps({"text": toxic_text}))
    (directory / "in.jsonl").write_text("\n".join(lines), "utf-8")
    run_clean(directory, "first", "quality.min_words=12")
    return directory


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        (["quality.min_words=12"], {}),
        (["quality.min_words=30"], {}),
        (["quality.min_words=2"], {}),
        (["quality.min_score=0.99", "quality.max_repetition=0.01"], {}),
        (["quality.min_words=12", "near_duplicates.threshold=0.55"], {}),
        (["quality.min_words=12", "near_duplicates.threshold=0.95"], {}),
        (["language.min_score=0"], {}),
        (["boilerplate.min_documents=50"], {}),
        (["noise.newlines=space"], {}),
        ([], {"skip": "noise,boilerplate"}),
        ([], {"skip": "quality,near_duplicates"}),
        ([], {"keyword": "kano"}),
        ([], {"lang": ["hau", "eng"]}),
        (["output.removed=ids"], {}),
    ],
)
def test_reuse_any_setting_changed_matches_fresh_run(directory, settings, options):
    fresh = run_clean(directory, "fresh", *settings, overwrite=True, **options)
    reused = run_clean(
        directory, "reused", *settings, reuse=directory / "first", overwrite=True, **options
    )
    assert read_output_bytes(directory / "reused") == read_output_bytes(directory / "fresh")
    for section in fresh.keys() - {"started", "seconds", "settings", "files"}:
        assert reused[section] == fresh[section]
    # The score cache of a run that reused one is valid too.
    run_clean(
        directory, "reused", "quality.min_words=12", reuse=directory / "reused", overwrite=True
    )
    assert read_output_bytes(directory / "reused") == read_output_bytes(directory / "first")


def test_reuse_limit_changed_scores_few_records_again(directory, monkeypatch):
    scored_counts = {Language: 0, Quality: 0}
    for step in scored_counts:

        def apply(self, batch, step=step, apply=step.apply):
            scored_counts[step] += len(batch)
            apply(self, batch)

        monkeypatch.setattr(step, "apply", apply)
    report = run_clean(directory, "few", "quality.min_words=13", reuse=directory / "first")
    assert max(scored_counts.values()) < report["read"] / 2


@pytest.mark.parametrize("seed", range(3))
def test_reuse_chained_with_changing_limits_matches_fresh_duplicates(tmp_path, seed):
    rng, texts = random.Random(seed), []
    for _ in range(60):
        words = generate_prose(rng, 40).split()
        for _ in range(rng.randrange(1, 6)):
            texts.append(" ".join(words[: rng.randrange(20, 40)]) + rng.choice(["", " a@b.ng"]))
    write_jsonl(tmp_path / "in.jsonl", rng.sample(texts, len(texts)))
    run_clean(tmp_path, "reused", "run.shard_bytes=9000")
    for min_words in rng.sample(range(18, 38), 4):
        settings = "run.shard_bytes=9000", f"quality.min_words={min_words}"
        run_clean(tmp_path, "fresh", *settings, overwrite=True)
        run_clean(tmp_path, "reused", *settings, reuse=tmp_path / "reused", overwrite=True)
        assert read_output_bytes(tmp_path / "reused") == read_output_bytes(tmp_path / "fresh")


def test_reuse_renamed_input_has_new_name_in_duplicate_of(directory, tmp_path):
    source = shutil.copy(directory / "in.jsonl", tmp_path / "renamed.jsonl")
    options = {
        "set": [SMALL_SHARDS, "quality.min_words=12"],
        "reuse": directory / "first",
        "workers": 1,
    }
    tsafta.clean(source, "hau", out=tmp_path / "out", **options)
    representatives = {
        record.get("duplicate_of") for record in read_jsonl(tmp_path / "out/removed")
    }
    assert {value.partition(":")[0] for value in representatives if isinstance(value, str)} == {
        "renamed.jsonl"
    }


def test_reuse_changed_outcomes_are_listed_in_moved(tmp_path):
    rng = random.Random(0)
    write_jsonl(tmp_path / "in.jsonl", [generate_prose(rng, words) for words in (6, 20, 8, 30)])
    command = ["clean", tmp_path / "in.jsonl", "--lang", "hau", "--out"]
    run_command(*command, tmp_path / "a")
    result = run_command(
        *command, tmp_path / "b", "--reuse", tmp_path / "a", "--set", "quality.min_words=10"
    )
    assert "Moved: kept to too_short 2" in result.stdout
    assert read_jsonl(tmp_path / "b/moved") == [
        {"id": f"in.jsonl:{record_number}", "before": "kept", "now": "too_short"}
        for record_number in (1, 3)
    ]
    run_command(*command, tmp_path / "b", "--overwrite")
    assert not (tmp_path / "b/moved").exists()


def test_reuse_copied_input_is_accepted_and_other_input_is_refused(directory, tmp_path):
    shutil.copy(directory / "in.jsonl", tmp_path)
    assert (
        run_clean(tmp_path, "a", "quality.min_words=12", reuse=directory / "first")["moved"] == []
    )
    with pytest.raises(UsageError, match="finished run"):
        run_clean(tmp_path, "b", reuse=tmp_path)
    source = tmp_path / "in.jsonl"
    source.write_bytes(source.read_bytes().replace(b"kano", b"kuno"))
    with pytest.raises(UsageError, match="other input"):
        run_clean(tmp_path, "b", reuse=directory / "first")
    assert not (tmp_path / "b").exists()


def test_score_cache_foreign_line_is_not_stored(tmp_path):
    rng = random.Random(0)
    notice = "Please write to our office in London at any time if you have a question for us."
    write_jsonl(
        tmp_path / "in.jsonl", [f"{generate_prose(rng, 60)}\n{notice}", generate_prose(rng, 20)]
    )
    run_clean(tmp_path, "out")
    assert read_jsonl(tmp_path / "out/kept")[0]["foreign_lines"] == notice
    for path in (tmp_path / "out/.measurements").glob("*-*"):
        assert "London" not in str(pa.ipc.open_file(path).read_all().to_pylist())


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("read.limit=5", "read.limit was None and is now 5"),
        ("read.text_field=text", "read.text_field was None and is now 'text'"),
        ("run.shard_bytes=50000", "run.shard_bytes was 40000 and is now 50000"),
    ],
)
def test_reuse_read_setting_changed_names_setting_and_values(directory, setting, message):
    with pytest.raises(UsageError) as error:
        run_clean(directory, "refused", setting, reuse=directory / "first")
    assert str(error.value) == f"Cannot reuse {directory / 'first'}: {message}."


def test_cache_index_setting_added_by_later_release_counts_as_default(directory):
    class LaterReadSettings(ReadSettings):
        sheets: tuple[str, ...] = ("first",)

    def load_index(**settings):
        key = reuse.RunKey("clean", [], LaterReadSettings(**settings), 40000)
        return reuse.load_cache_index(str(directory / "first"), key)

    assert load_index().job == "clean"
    with pytest.raises(UsageError, match=r"read\.sheets was \['first'\] and is now \[\]"):
        load_index(sheets=())


USER_STEPS = """
import numpy as np

from tsafta.steps import Filter, Rule, Settings, TextEdits, Transform


class ReplaceSettings(Settings):
    old: str = "kano"
    new: str = "Kano"


class Replace(Transform):
    name = "replace"
    Settings = ReplaceSettings

    def transform_texts(self, texts):
        old, new = self.settings.old, self.settings.new
        return TextEdits([text.replace(old, new) for text in texts.array.to_pylist()])


class Length(Filter):
    name = "length"
    rules = (
        Rule("length", "max_length", "max", "long", "characters", default=300, axis_max=999),
        Rule("capitals", "max_capitals", "max", "capitals", "capital letters", default=9.0),
    )

    def compute_scores(self, texts):
        strings = texts.array.to_pylist()
        assert max(map(len, strings)) >= 0  # fails on an empty batch
        # Integers, unless a text of the batch has no score.
        capitals = [sum(map(str.isupper, s)) if "kifi" not in s else np.nan for s in strings]
        return {"length": np.array([len(s) for s in strings]), "capitals": np.array(capitals)}
"""
SETTING_CHOICES = {
    "replace.old": ["kano", "kifi", "ruwan", "none"],
    "replace.new": ["Kano", "KIFI KIFI KIFI KIFI", "kifi", "x"],
    "length.max_length": [150, 220, 300, 999],
    "length.max_capitals": [0, 1, 9],
    "quality.min_words": [5, 9, 14],
    "language.min_score": [0, 0.25, 0.9],
    "noise.newlines": ["keep", "space"],
    "output.removed": ["full", "ids"],
    "run.skip": [[], ["replace"], ["length"], ["boilerplate"], ["quality", "noise"]],
}


@pytest.mark.parametrize("seed", range(4))
def test_reuse_random_changes_with_user_steps_matches_fresh_run(tmp_path, seed):
    rng = random.Random(seed)
    lines = write_dirty_corpus(tmp_path / "in.jsonl", 30, seed).read_text("utf-8").splitlines()
    lines += [json.dumps({"text": generate_prose(rng, rng.randrange(8, 40))}) for _ in range(120)]
    (tmp_path / "in.jsonl").write_text("\n".join(rng.sample(lines, len(lines))), "utf-8")
    (tmp_path / "steps.py").write_text(USER_STEPS)
    settings = {"run.shard_bytes": 12000}

    def run_with_settings(name, **options):
        options |= {"step": tmp_path / "steps.py", "workers": 1, "overwrite": True}
        source = tmp_path / "in.jsonl"
        return tsafta.clean(source, "hau", out=tmp_path / name, set=dict(settings), **options)

    run_with_settings("reused")
    for _ in range(8):
        for name in rng.sample(list(SETTING_CHOICES), 2):
            settings[name] = rng.choice(SETTING_CHOICES[name])
        expected = run_with_settings("fresh")
        report = run_with_settings("reused", reuse=tmp_path / "reused")
        assert read_output_bytes(tmp_path / "reused") == read_output_bytes(tmp_path / "fresh")
        for section in expected.keys() - {"started", "seconds", "settings", "files"}:
            assert report[section] == expected[section], section


def test_reuse_user_step_all_rows_cached_scores_one_row_and_edited_code_scores_all(tmp_path):
    rng, log_path = random.Random(0), tmp_path / "row_counts.txt"
    write_jsonl(tmp_path / "in.jsonl", [generate_prose(rng, 12) for _ in range(20)])
    marker = "        assert max("
    logging_line = f"        with open({str(log_path)!r}, 'a') as f: print(len(strings), file=f)\n"
    source = USER_STEPS.replace(marker, logging_line + marker)
    options = {"step": tmp_path / "steps.py", "only": "length", "overwrite": True}
    (tmp_path / "steps.py").write_text(source)
    run_clean(tmp_path, "out", **options)
    run_clean(tmp_path, "out", "length.max_length=400", reuse=tmp_path / "out", **options)
    (tmp_path / "steps.py").write_text(source.replace("[len(s) for", "[999 for"))
    report = run_clean(tmp_path, "out", "length.max_length=400", reuse=tmp_path / "out", **options)
    assert log_path.read_text().split() == ["20", "1", "20"]
    assert report["reasons"] == {"long": 20}
