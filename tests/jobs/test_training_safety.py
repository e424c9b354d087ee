"""`train` and `calibrate` store no personal data, and no command overwrites its own input."""

import subprocess
import sys
import zipfile
from functools import partial

import pytest
from support import HAUSA, write_jsonl

import tsafta
from tsafta.arrow.strings import to_large_string
from tsafta.errors import UsageError
from tsafta.jobs.calibrate import calibrate
from tsafta.jobs.train_dialect import train_dialect
from tsafta.jobs.train_language import train_language
from tsafta.jobs.train_toxicity import train_toxicity
from tsafta.pii.training_text import remove_personal_data

COMMANDS = {
    "calibrate": partial(calibrate, lang="hau", overwrite=True),
    "language": partial(train_language, lang="hau", base=None),
    "dialect": partial(train_dialect, from_scratch=True),
    "toxicity": train_toxicity,
}
PERSONAL_DATA = (
    "{0}.sani@example.org, {0} [at] example [dot] org, @{0}, Tel0803555{1}, 0803 555 {1}, "
    "www.example.org/{0}/a, https://example.org/?key={0}, Passport A0123{1}"
)
MARKERS = [("zubaidatu", "0142"), ("qwexolani", "7196")]


def build_records(suffix=""):
    return [
        {"text": f"{text} {suffix}", "variety": ("upland", "coast")[index % 2], "toxic": index % 2}
        for index, text in enumerate(HAUSA * 5)
    ]


def read_decompressed(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize("command", COMMANDS)
def test_output_file_with_personal_data_in_input_is_independent_of_it(tmp_path, command):
    contents = []
    for name, digits in MARKERS:
        records = build_records(PERSONAL_DATA.format(name, digits))
        input_path = write_jsonl(tmp_path / f"{name}@example.org.jsonl", records)
        COMMANDS[command](input_path, out=tmp_path / name)
        contents.append(content := read_decompressed(tmp_path / name))
        for marker in (name, "0803555", "example", "email"):
            assert marker.encode() not in content.lower()
            assert marker.encode("utf-32-le") not in content
    # Hashed features cannot be searched for, but they would differ.
    assert contents[0] == contents[1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("kira 0803&nbsp;555&nbsp;0142 yau", "kira yau"),
        ("โทร๐๘๑๕๕๕๐๑๔๒ได้ที่example.org/somchaiวันนี้", "โทร ได้ที่ วันนี้"),
        ("3ayet 3la 7sab f 2024, b@stard", "3ayet 3la 7sab f 2024, b@stard"),
        ("an riga an ɓoye <PHONE> da <EMAIL>", "an riga an ɓoye da"),
    ],
)
def test_remove_personal_data_keeps_adjacent_words(text, expected):
    assert remove_personal_data(to_large_string([text]))[0].as_py().split() == expected.split()


@pytest.mark.parametrize("variety", ["musa@example.org", "0803 555 0142"])
def test_train_dialect_personal_data_as_variety_is_refused(tmp_path, variety):
    with pytest.raises(UsageError, match="`variety` value contains personal data"):
        train_dialect([{"text": HAUSA[0], "variety": variety}], out=tmp_path / "model")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("input_name", "output_name"),
    [
        ("data/a.jsonl", "data/a.jsonl"),
        ("data/a.jsonl", "symlink.jsonl"),
        ("symlink.jsonl", "data/a.jsonl"),
        ("data/a.jsonl", "hard_link.jsonl"),
        ("data/a.jsonl", "linked_directory/a.jsonl"),
        ("data/a.jsonl", "data/missing/../a.jsonl"),
        ("data", "data/a.jsonl"),
        ("linked_directory", "hard_link.jsonl"),
        ("data/*.jsonl", "data/a.jsonl"),
    ],
)
def test_output_same_as_input_is_refused(tmp_path, command, input_name, output_name):
    input_path = write_jsonl(tmp_path / "data/a.jsonl", build_records())
    expected = input_path.read_bytes()
    (tmp_path / "symlink.jsonl").symlink_to(input_path)
    (tmp_path / "hard_link.jsonl").hardlink_to(input_path)
    (tmp_path / "linked_directory").symlink_to(input_path.parent)
    with pytest.raises(UsageError, match=r"same file as the input|exists and is not a \w+ model"):
        COMMANDS[command](tmp_path / input_name, out=tmp_path / output_name)
    assert input_path.read_bytes() == expected


def test_calibrate_output_read_as_stream_or_iterator_is_refused(tmp_path, monkeypatch):
    input_path = write_jsonl(tmp_path / "a.jsonl", HAUSA)
    with input_path.open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        for inputs in (stream, "-", tmp_path.glob("*.jsonl")):
            with pytest.raises(UsageError, match="same file as the input"):
                COMMANDS["calibrate"](inputs, out=input_path)


def test_calibrate_overwrite_of_earlier_profile_reads_every_record(tmp_path):
    write_jsonl(tmp_path / "a.jsonl", build_records())
    for inputs in (tmp_path, tmp_path, iter(build_records())):
        assert COMMANDS["calibrate"](inputs, out=tmp_path / "profile.toml")["records"] == 40


def test_train_language_input_named_like_partial_output_is_unchanged(tmp_path):
    input_path = write_jsonl(tmp_path / "model.part", build_records())
    expected = input_path.read_bytes()
    COMMANDS["language"](input_path, out=tmp_path / "model")
    assert input_path.read_bytes() == expected


def test_transliterate_stdout_appended_to_input_is_refused(tmp_path):
    input_path = write_jsonl(tmp_path / "a.jsonl", ["Salom dunyo"])
    expected = input_path.read_bytes()
    arguments = ["transliterate", input_path, "--lang", "uzn", "--to", "Cyrl"]
    with input_path.open("ab") as stdout:
        result = subprocess.run(
            [sys.executable, "-m", "tsafta", *arguments], stdout=stdout, stderr=subprocess.PIPE
        )
    assert result.returncode == 2
    assert b"same file as the input" in result.stderr
    assert input_path.read_bytes() == expected


@pytest.mark.parametrize("lang", ["all", "ALL"])
def test_train_language_reserved_lang_gets_same_error_as_clean(tmp_path, lang):
    with pytest.raises(UsageError, match="name each language") as expected:
        tsafta.clean(build_records(), lang, out=tmp_path / "run")
    with pytest.raises(UsageError) as actual:
        train_language(build_records(), lang=lang, base=None, out=tmp_path / "model")
    assert str(actual.value) == str(expected.value)


def test_train_language_auto_raises(tmp_path):
    with pytest.raises(UsageError, match="name each language"):
        train_language(build_records(), lang="auto", base=None, out=tmp_path / "model")
