"""`labels.jsonl`: the answers of a review, as rows that `--labels` and `tsafta train` read.

No run changes or deletes this file, so the answers survive `--overwrite`.
"""

import codecs
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from tsafta.errors import UsageError
from tsafta.steps.labels.files import FORMAT_VERSION, VERSION_FIELD, check_version

if TYPE_CHECKING:
    from tsafta.report.review.items import Item

LABELS_FILE = "labels.jsonl"
TRAINING_FIELDS = ("lang", "variety", "toxic")


def get_site_key(site: str) -> str:
    """Return the key of the answer about a whole site."""
    return f"site:{site}"


class LabelStore:
    """The `labels.jsonl` of a run.

    Attributes:
        answers: The name of each saved answer, by the key of its item.
    """

    def __init__(self, run_directory: Path) -> None:
        self.path = run_directory / LABELS_FILE
        self.answers: dict[str, str] = {}
        self._lines: dict[str, bytes] = {}
        content = self.path.read_bytes() if self.path.exists() else b""
        for line_number, line in enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
            if line.strip():
                self._load_line(line_number, line)

    def save_answer(self, item: "Item", answer_name: str) -> None:
        """Write an answer. It replaces an earlier answer to `item`."""
        answer, example = item.question.find_answer(answer_name), item.example
        fields = {
            "id": example.id,
            "question": item.question.name,
            "decision": example.reason or "kept",
            **({"is_sentence": True} if item.stratum.startswith("sentences/") else {}),
            **({"source": example.texts[0].text} if len(example.texts) > 1 else {}),
            "text": example.texts[-1].text,
            **{field: getattr(answer, field, None) for field in TRAINING_FIELDS},
        }
        self._save_row(item.key, answer_name, fields)

    def save_site_answer(self, site: str, answer_name: str) -> None:
        """Write an answer to `SITE_QUESTION`. Its empty text is ignored by `tsafta train`."""
        fields = {"site": site, "question": "site", "text": "", **dict.fromkeys(TRAINING_FIELDS)}
        self._save_row(get_site_key(site), answer_name, fields)

    def delete_answer(self, key: str) -> None:
        """Remove the answer with `key` from the file."""
        self._write_lines({other: line for other, line in self._lines.items() if other != key})
        del self.answers[key]

    def _save_row(self, key: str, answer_name: str, fields: dict[str, Any]) -> None:
        row = {VERSION_FIELD: FORMAT_VERSION, "key": key, "answer": answer_name, **fields}
        self._write_lines(self._lines | {key: msgspec.json.encode(row)})
        self.answers[key] = answer_name

    def _write_lines(self, lines: dict[str, bytes]) -> None:
        """Replace the file atomically and durably."""
        temporary_path = self.path.with_name(f".{LABELS_FILE}.partial")
        with temporary_path.open("wb") as file:
            file.write(b"\n".join([*lines.values(), b""]))
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(self.path)
        self._lines = lines

    def _load_line(self, line_number: int, line: bytes) -> None:
        """An invalid line is an error, because the next `save_answer` would delete it."""
        try:
            row = msgspec.json.decode(line, type=dict)
        except (msgspec.DecodeError, UnicodeDecodeError):
            row = {}
        check_version(row.get(VERSION_FIELD), self.path)
        key, answer_name = row.get("key"), row.get("answer")
        if not (VERSION_FIELD in row and isinstance(key, str) and isinstance(answer_name, str)):
            raise UsageError(
                f"Line {line_number} of {self.path} is not an answer of tsafta review. "
                "Correct the line, or move the file to another directory."
            )
        self._lines[key], self.answers[key] = line, answer_name
