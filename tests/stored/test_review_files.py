"""A review of examples/hausa-dirty.jsonl, with model-written answers. Never regenerate its files."""

import shutil
from pathlib import Path

from tsafta.jobs.review import compute_review_results
from tsafta.jobs.train_language import train_language

STORED = Path(__file__).parent


def test_review_results_with_format_1_files_match_stored_answers(tmp_path):
    shutil.copy(STORED / "review-1.json", tmp_path / "review.json")
    shutil.copy(STORED / "labels-1.jsonl", tmp_path / "labels.jsonl")
    (tmp_path / "report.json").write_text("{}")
    results = compute_review_results(tmp_path)
    assert results["answered"] == results["items"] == 12
    agreement_counts = {(row["step"], row["action"]): row["right"] for row in results["precision"]}
    assert (agreement_counts["language", "removed"], agreement_counts["all steps", "kept"]) == (
        1,
        5,
    )


def test_train_language_with_format_1_labels_learns_their_language(tmp_path):
    trained_labels = train_language(STORED / "labels-1.jsonl", out=tmp_path / "model", base=None)
    assert list(trained_labels) == ["hau_Latn"]
