import json
import random

import pytest
from support import generate_prose, run_command, write_jsonl

import tsafta

pytest.importorskip("tokenizers")
CLEAN_TEXTS = [generate_prose(random.Random(seed), 40) for seed in range(100)]


@pytest.mark.parametrize(
    ("kind", "add_junk", "token"),
    [
        ("repeated", lambda text: f"{text}\nCopyright Zworks", "Copyright"),
        ("markup", lambda text: f"<blockquote>{text}</blockquote>", "blockquote"),
        ("mojibake", lambda text: text.encode().decode("cp1252"), "Æ"),
        ("mojibake", lambda text: f"{text} \ufffd\ufffd", "\ufffd"),
        ("symbols", lambda text: f"{text} ========", "===="),
    ],
)
def test_impact_with_one_kind_of_junk_reports_only_that_kind(kind, add_junk, token):
    result = tsafta.impact(list(map(add_junk, CLEAN_TEXTS)), CLEAN_TEXTS, vocab_size=500)
    junk = result["raw"]["junk"][kind]
    assert any(token in junk_token for junk_token in junk["longest"])
    assert result["raw"]["junk_tokens"] == junk["count"] and result["clean"]["junk_tokens"] == 0
    assert result["clean"]["tokens_per_word"] < result["raw"]["tokens_per_word"]


def test_impact_with_duplicates_of_held_out_text_excludes_them_from_training():
    held_out_text = "Zqxzqx " * 20 + CLEAN_TEXTS[0]
    duplicates = [
        held_out_text,
        f"<p>{held_out_text.upper()}</p> Na gode",
        held_out_text.encode().decode("cp1252"),
    ]
    result = tsafta.impact(
        CLEAN_TEXTS[1:] + duplicates,
        CLEAN_TEXTS[1:],
        held_out=[{"text": held_out_text}],
        vocab_size=400,
    )
    assert result["raw"] | {"sample": None} == result["clean"] | {"sample": None}


def test_impact_command_with_run_directory_reads_its_kept_records(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [f"<div>{text}</div>" for text in CLEAN_TEXTS])
    tsafta.clean(source, "hau", out=tmp_path / "out", only="noise", workers=1)
    result = json.loads(
        run_command("impact", source, tmp_path / "out", "--vocab-size=356", "--json").stdout
    )
    assert result["raw"]["junk_tokens"] > 0 == result["clean"]["junk_tokens"]
    process = run_command("impact", source, tmp_path / "out")
    assert "tokens a word" in process.stdout and "fills only" in process.stderr


@pytest.mark.parametrize(
    ("clean", "vocab_size"), [([], 400), (CLEAN_TEXTS[:1], 400), (CLEAN_TEXTS, 256)]
)
def test_impact_with_too_little_text_or_vocabulary_raises_usage_error(clean, vocab_size):
    with pytest.raises(tsafta.UsageError):
        tsafta.impact(CLEAN_TEXTS, clean, vocab_size=vocab_size)
