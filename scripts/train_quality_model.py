"""Write the quality model and the list of common words into `src/tsafta/quality/data/`.

    python scripts/train_quality_model.py DATA

The weights come from HPLT's judged web pages (MIT), the words from the language identifier's
sources. Needs the extra `train`.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from xopen import xopen

from tsafta.arrow.strings import to_large_string
from tsafta.native.dtypes import Array
from tsafta.quality import scoring
from tsafta.quality.common_words import find_common_words
from tsafta.text.tokenizer import scan_texts

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "src/tsafta/quality/data"
FALSE_POSITIVE_RATE = 0.02  # good pages that score under 0.5, before passages are scored
L2_PENALTY = 0.3


def read_records(path: Path) -> list[dict]:
    with xopen(path, "rb", threads=0) as file:
        return [json.loads(line) for line in file]


def collect_common_words(data_directory: Path) -> list[str]:
    sources = [
        *(data_directory / "language-train").iterdir(),
        data_directory / "documents/uzbek-cyrillic.jsonl.zst",
    ]
    words = set()
    for path in sources:
        texts = [row["text"] for row in read_records(path) if row.get("source") != "hplt2-web"]
        words.update(find_common_words(to_large_string(texts)))
    return sorted(words)


def compute_text_signals(texts: list[str]) -> Array:
    column = to_large_string(texts)
    counts = scoring.count_features(column, scan_texts(column), scoring.build_common_word_table(()))
    return scoring.compute_signals(counts).T.astype(float)


def fit_weights(signals: Array, is_low_quality: Array) -> tuple[Array, float]:
    """Fit non-negative weights, and the bias that gives `FALSE_POSITIVE_RATE` at a score of 0.5."""
    inputs = np.column_stack([signals, np.ones(len(signals))])
    penalty = np.append(np.full(signals.shape[1], L2_PENALTY), 0)

    def compute_loss(weights: Array) -> tuple[float, Array]:
        logits = inputs @ weights
        value = np.sum(np.logaddexp(0, logits) - is_low_quality * logits) + penalty @ weights**2 / 2
        return value, inputs.T @ (expit(logits) - is_low_quality) + penalty * weights

    bounds = [(0, None)] * signals.shape[1] + [(None, None)]
    weights = minimize(compute_loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x[:-1]
    return weights, -float(np.quantile(signals[~is_low_quality] @ weights, 1 - FALSE_POSITIVE_RATE))


def main(data_directory: Path) -> None:
    heading = "# The most frequent words of some 200 languages, by scripts/train_quality_model.py."
    (OUTPUT_DIRECTORY / "common_words.txt").write_text(
        "\n".join([heading, *collect_common_words(data_directory), ""]), "utf-8"
    )
    labelled_pages = read_records(data_directory / "documents/web-judged.jsonl.zst")
    signals = compute_text_signals([row["text"] for row in labelled_pages])
    is_low_quality = np.array([row["artifacts"] for row in labelled_pages])
    weights, bias = fit_weights(signals, is_low_quality)
    model = {
        "format": 1,
        "bias": round(bias, 3),
        "weights": dict(zip(scoring.SIGNALS, weights.round(3).tolist(), strict=True)),
        "usual": dict(
            zip(scoring.SIGNALS, signals[~is_low_quality].mean(0).round(3).tolist(), strict=True)
        ),
    }
    (OUTPUT_DIRECTORY / "quality.json").write_text(json.dumps(model, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
