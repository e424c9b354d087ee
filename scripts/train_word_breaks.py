"""Train the model that breaks words in scripts without spaces, to agree with ICU's dictionaries.

    python scripts/train_word_breaks.py DATA/language-train

Writes `src/tsafta/text/data/word_breaks.npz` and prints its F1 against ICU on every tenth text,
which it does not train on. The language model is trained on these words: retrain it afterwards.
"""

import json
import sys
from pathlib import Path

import icu
import numba
import numpy as np
import pyarrow as pa

from tsafta.text.characters import MARK, UNSPACED, load_character_table
from tsafta.text.tokenizer import BREAK_BITS, compute_break_features

OUTPUT_PATH = Path(__file__).parents[1] / "src/tsafta/text/data/word_breaks.npz"
SCRIPTS = ("Thai", "Laoo", "Khmr", "Mymr", "Hans", "Hant", "Jpan")
EPOCHS = 8
LEARNING_RATE = 0.15
SCALE = 16  # weights are quantized to int8


def extract_examples(text: str) -> list[tuple[int, ...]]:
    """Return (four code points, whether ICU breaks there) for each candidate word break."""
    text = "".join(character for character in text if ord(character) <= 0xFFFF)
    break_iterator = icu.BreakIterator.createWordInstance(icu.Locale.getRoot())
    break_iterator.setText(text)
    breaks = set(break_iterator)
    code_points = [*map(ord, text), 0]
    kinds = load_character_table().kinds[code_points].tolist()
    examples = []
    second_last = last = 0
    for offset, code_point in enumerate(code_points[:-1]):
        if kinds[offset] == UNSPACED and last:
            examples.append(
                (second_last, last, code_point, code_points[offset + 1], offset in breaks)
            )
        is_in_word = kinds[offset] == UNSPACED or (kinds[offset] == MARK and last)
        second_last, last = (last, code_point) if is_in_word else (0, 0)
    return examples


@numba.njit
def run_epoch(rows: np.ndarray, weights: np.ndarray, rate: float) -> np.ndarray:
    """One epoch of logistic regression. Returns each row's score before its update."""
    scores = np.zeros(len(rows))
    for index, row in enumerate(rows):
        features = compute_break_features(row[0], row[1], row[2], row[3])
        for feature in features:
            scores[index] += weights[feature]
        for feature in features:
            weights[feature] += rate * (row[4] - 1 / (1 + np.exp(-scores[index])))
    return scores


def main(data_directory: Path) -> None:
    train, held_out = [], {}
    for path in sorted(path for script in SCRIPTS for path in data_directory.glob(f"*_{script}.*")):
        lines = pa.input_stream(path).read().splitlines()
        texts = [extract_examples(json.loads(line)["text"]) for line in lines]
        train += [row for index, rows in enumerate(texts) if index % 10 for row in rows]
        held_out[path.name[:8]] = np.array([row for rows in texts[::10] for row in rows])
    rows = np.random.default_rng(0).permutation(np.array(train))
    weights = np.zeros(1 << BREAK_BITS)
    for epoch in range(EPOCHS):
        run_epoch(rows, weights, LEARNING_RATE / (1 + epoch / 2))
    stored = np.clip(np.round(weights * SCALE), -127, 127).astype(np.int8)
    np.savez_compressed(OUTPUT_PATH, weights=stored)
    for label, rows in held_out.items():
        predicted, expected = run_epoch(rows, stored / SCALE, 0.0) > 0, rows[:, 4] == 1
        f1_score = 2 * (predicted & expected).sum() / (predicted.sum() + expected.sum())
        print(f"{label}  F1 {f1_score:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
