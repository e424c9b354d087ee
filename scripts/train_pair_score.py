"""Fit the network of `tsafta.alignment.pair_score`, and write it into the package.

    python -m scripts.train_pair_score DATA

It learns from ParaCrawl's human labels and from NTREX with injected faults, both CC BY-SA 4.0.
`HELD_OUT_LANGUAGES` are not used.
"""

import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sklearn.neural_network import MLPClassifier
from xopen import xopen

from benchmarks.suite.audit import (
    BAD_JUDGEMENTS,
    FAULT_CYCLE,
    GOOD_JUDGEMENTS,
    HELD_OUT_LANGUAGES,
    PARTIAL_FAULTS,
    Pair,
    inject_faults,
    to_pairs,
)
from tsafta import alignment
from tsafta.alignment.pair_score import MODEL_FILE, ScoreModel
from tsafta.alignment.score_features import compute_score_features
from tsafta.alignment.statistics import PairAnalysis
from tsafta.core.batch import Batch
from tsafta.jobs.audit import AUDIT
from tsafta.jobs.run import run_job
from tsafta.native.dtypes import Array
from tsafta.steps.audit.score import PairScore

# ParaCrawl 3 has far more bad pairs than a usual corpus, and easier ones.
PARACRAWL_WEIGHTS = {"paracrawl7-judged": 1.0, "paracrawl-judged": 0.3}
NTREX_WEIGHT = 1.0
# The small corpora show the model what the features are without a lexicon.
NTREX_SLICES = [slice(None), slice(300), *(slice(row, row + 40) for row in range(300, 500, 40))]
NETWORK_COUNT, UNIT_COUNT = 2, 8
L2_PENALTY = 0.5


class Corpus(NamedTuple):
    """Pairs, with a label for each: 1 if it is good, 0 if it is bad, NaN if it is neither."""

    language: str
    pairs: list[Pair]
    labels: Array
    weight: float


class FeatureRecorder(PairScore):
    """Writes the features of each pair in place of its score."""

    def apply_result(self, batch: Batch, result: PairAnalysis) -> None:
        features = compute_score_features(batch, result, self.context.selected_steps)
        columns = [np.asarray(values, np.float32) for values in features.values()]
        batch.annotate("features", pa.StructArray.from_arrays(columns, list(features)), on="both")


def read_records(path: Path) -> list[dict]:
    with xopen(path, "rb", threads=0) as file:
        return [json.loads(line) for line in file]


def read_corpora(data_directory: Path) -> Iterator[Corpus]:
    label_values = dict.fromkeys(GOOD_JUDGEMENTS, 1) | dict.fromkeys(BAD_JUDGEMENTS, 0)
    for name, weight in PARACRAWL_WEIGHTS.items():
        by_language = defaultdict(list)
        for record in read_records(data_directory / f"pairs/{name}.jsonl.zst"):
            by_language[record["target_lang"]].append(record)
        for language, records in by_language.items():
            labels = np.array([label_values.get(record["label"], np.nan) for record in records])
            yield Corpus(language, to_pairs(records), labels, weight)
    for path in sorted(data_directory.glob("pairs/ntrex/*.jsonl.zst")):
        records = read_records(path)
        for seed, rows in enumerate(NTREX_SLICES):
            faults = FAULT_CYCLE + PARTIAL_FAULTS
            pairs, fault_mask = inject_faults(to_pairs(records[rows]), seed, faults)
            yield Corpus(records[0]["target_lang"], pairs, 1.0 - np.array(fault_mask), NTREX_WEIGHT)


def compute_features(corpus: Corpus) -> pa.Table:
    """Run the checks of `audit`, and return a row of features for each pair."""
    steps = [FeatureRecorder if step is PairScore else step for step in AUDIT.steps]
    job = replace(AUDIT, steps=steps)
    records = [
        {"id": index, "source": source, "target": target}
        for index, (source, target) in enumerate(corpus.pairs)
    ]
    run = {
        "source_lang": "eng",
        "target_lang": corpus.language,
        "workers": 1,
        "skip": ["duplicates", "privacy"],
    }
    with tempfile.TemporaryDirectory() as directory:
        run_job(job, records, directory, {"run": run}, overwrite=False)
        paths = Path(directory).glob("[!.]*/*.jsonl")
        outputs = [record for path in paths for record in read_records(path)]
    outputs.sort(key=lambda record: record["id"])
    return pa.Table.from_pylist([record["features"] for record in outputs])


def fit_model(features: pa.Table, labels: Array, weights: Array) -> ScoreModel:
    """Average the log odds of several networks, which gives one network with all their units."""
    is_labelled = ~np.isnan(labels)
    matrix = np.column_stack(features.columns)[is_labelled]
    labels, weights = labels[is_labelled], weights[is_labelled]
    means, scales = matrix.mean(axis=0), matrix.std(axis=0).clip(min=0.1)
    networks = [
        MLPClassifier(
            [UNIT_COUNT],
            alpha=L2_PENALTY,
            batch_size=512,
            learning_rate_init=0.005,
            random_state=seed,
        ).fit((matrix - means) / scales, labels, sample_weight=weights)
        for seed in range(NETWORK_COUNT)
    ]
    hidden_weights = np.vstack([network.coefs_[0].T for network in networks]) / scales
    hidden_biases = np.concatenate([network.intercepts_[0] for network in networks])
    output_weights = np.concatenate([network.coefs_[1][:, 0] for network in networks])
    output_bias = sum(network.intercepts_[1][0] for network in networks)
    parameters = (
        np.median(matrix[labels == 1], axis=0),
        hidden_weights,
        hidden_biases - hidden_weights @ means,
        np.append(output_weights, output_bias) / NETWORK_COUNT,
    )
    return ScoreModel(
        np.array(features.column_names),
        *(np.ascontiguousarray(array, np.float32) for array in parameters),
    )


def main(data_directory: Path) -> None:
    corpora = [
        corpus
        for corpus in read_corpora(data_directory)
        if corpus.language not in HELD_OUT_LANGUAGES
    ]
    model = fit_model(
        pa.concat_tables(map(compute_features, corpora)),
        np.concatenate([corpus.labels for corpus in corpora]),
        np.concatenate([np.full(len(corpus.pairs), corpus.weight) for corpus in corpora]),
    )
    np.savez(Path(alignment.__file__).parent / MODEL_FILE, **model._asdict())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
