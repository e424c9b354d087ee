"""Accuracy of `audit` on injected faults and human labels, against three common gates."""

import random
from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree

from scipy.stats import spearmanr
from sklearn.metrics import brier_score_loss, matthews_corrcoef, roc_auc_score

import tsafta
from benchmarks.baselines.gates import find_failed_gate
from benchmarks.harness.context import Context
from benchmarks.harness.records import is_kept, run_job
from benchmarks.harness.tables import Table, score_predictions

DATASETS = ("ntrex", "tico-19", "mafand", "paracrawl-judged", "paracrawl7-judged", "afrimte-judged")
FAULT_CYCLE = ("neighbour", "truncated", "neighbour", "copied", "swapped")
PARTIAL_FAULTS = ("loop", "half copied", "dropped sentence")
FAULT_INTERVAL = 8
TRUNCATION_RATIO = 0.4
SEEDS = [1, 2, 3]
TICO_PAIR_COUNT = 2000
MAFAND_LABELS = {"yor": "yor_Latn", "swa": "swh_Latn", "amh": "amh_Ethi"}
PARACRAWL_LABELS = ("fra_Latn", "fin_Latn", "ell_Grek", "gle_Latn")
BAD_JUDGEMENTS, GOOD_JUDGEMENTS = ("A", "L"), ("V", "F")
# `scripts/train_pair_score.py` does not fit on these.
HELD_OUT_LANGUAGES = {
    *("ces_Latn", "spa_Latn", "ita_Latn", "nob_Latn", "pol_Latn", "slk_Latn"),
    *("fin_Latn", "ell_Grek", "gle_Latn", "yor_Latn", "swh_Latn", "amh_Ethi"),
}

Pair = tuple[str, str]


def to_pairs(records: list[dict]) -> list[Pair]:
    return [(record["source"], record["target"]) for record in records]


def read_corpora(context: Context, judged: dict[str, list[dict]]) -> Iterator[tuple]:
    """Yield the name, target label and pairs of each corpus that receives injected faults."""
    for label in context.list_files("pairs/ntrex"):
        yield "NTREX", label, to_pairs(context.read_records(f"pairs/ntrex/{label}"))
    units = ElementTree.parse(context.data_directory / "files/tico19.en-ha.tmx").iter("tu")
    pairs = [tuple("".join(segment.itertext()) for segment in unit.iter("seg")) for unit in units]
    yield "TICO-19", "hau_Latn", pairs[: context.limit or TICO_PAIR_COUNT]
    if context.is_smoke_run:
        return
    for code, label in MAFAND_LABELS.items():
        records = context.read_records(f"pairs/mafand/en-{code}/dev.json")
        yield "MAFAND", label, [tuple(record["translation"].values()) for record in records]
    for label in filter(judged.get, PARACRAWL_LABELS):
        yield "ParaCrawl", label, to_pairs([row for row in judged[label] if row["label"] == "V"])


def inject_faults(
    pairs: list[Pair], seed: int, faults: tuple[str, ...]
) -> tuple[list[Pair], list[bool]]:
    """Corrupt one pair in `FAULT_INTERVAL`. Return all pairs and the mask of corrupted ones."""
    rng, corrupted, fault_mask = random.Random(seed), list(pairs), [False] * len(pairs)
    indices = range(rng.randrange(FAULT_INTERVAL), len(pairs), FAULT_INTERVAL)
    for cycle_index, index in enumerate(indices, rng.randrange(len(faults))):
        source, target = pairs[index]
        first_half = target[: len(target) // 2]
        corrupted[index] = {
            "neighbour": (source, pairs[(index + rng.choice([-1, 1])) % len(pairs)][1]),
            "truncated": (source, target[: int(TRUNCATION_RATIO * len(target))]),
            "copied": (source, source),
            "swapped": (target, source),
            "loop": (source, first_half + f" {' '.join(first_half.split()[-2:])}" * 5),
            "half copied": (source, f"{first_half} {source[len(source) // 2 :]}"),
            "dropped sentence": (f"{source} {pairs[(index + 2) % len(pairs)][0]}", target),
        }[faults[cycle_index % len(faults)]]
        fault_mask[index] = True
    return corrupted, fault_mask


def audit_pairs(pairs: list[Pair], label: str, source_label: str = "eng") -> list[dict]:
    """Return the output records. Duplicates are not faults, so they are kept."""
    records = [{"source": source, "target": target} for source, target in pairs]
    return run_job(tsafta.audit, records, source_label, label, skip="duplicates")[0]


def predict_removals(pairs: list[Pair], label: str, outputs: list[dict]) -> dict[str, list[bool]]:
    """Return each tool's mask of removed pairs."""
    return {
        "tsafta": [not is_kept(record) for record in outputs],
        "gates": [find_failed_gate(*pair, label) is not None for pair in pairs],
    }


def score_injected_faults(
    context: Context, pairs: list[Pair], label: str, faults: tuple[str, ...]
) -> Iterator[dict]:
    expected, predictions = [], defaultdict(list)
    for seed in context.select_cases(SEEDS):
        corrupted, fault_mask = inject_faults(pairs, seed, faults)
        expected += fault_mask
        outputs = audit_pairs(corrupted, label)
        for tool, removed_mask in predict_removals(corrupted, label, outputs).items():
            predictions[tool] += removed_mask
    for tool, predicted in predictions.items():
        yield {"tool": tool, **score_predictions(expected, predicted)}


def score_human_labels(judged: dict[str, list[dict]]) -> Iterator[dict]:
    """Yield the scores on all languages, and on those that `pair_score` was not fitted on."""
    rows = []
    for label, records in judged.items():
        outputs = audit_pairs(pairs := to_pairs(records), label)
        masks = predict_removals(pairs, label, outputs)
        rows += [
            {
                "is_held_out": label in HELD_OUT_LANGUAGES,
                "is_bad": record["label"] in BAD_JUDGEMENTS,
            }
            | {"risk": 1 - outputs[index]["pair_score"]}
            | {tool: mask[index] for tool, mask in masks.items()}
            for index, record in enumerate(records)
            if record["label"] in BAD_JUDGEMENTS + GOOD_JUDGEMENTS
        ]
    for name, subset in (("all", rows), ("held out", [row for row in rows if row["is_held_out"]])):
        expected, risks = ([row[key] for row in subset] for key in ("is_bad", "risk"))
        for tool in ("tsafta", "gates") if subset else ():
            predicted = [row[tool] for row in subset]
            yield {
                "languages": name,
                "tool": tool,
                "matthews": float(matthews_corrcoef(expected, predicted)),
                "auc": float(roc_auc_score(expected, risks)) if tool == "tsafta" else None,
                "brier": float(brier_score_loss(expected, risks)) if tool == "tsafta" else None,
                **score_predictions(expected, predicted),
            }


def score_adequacy(records: list[dict]) -> Iterator[dict]:
    """Yield the rank correlation of `pair_score` with the ratings, by direction and pooled."""
    directions, all_scores, all_ratings = defaultdict(list), [], []
    for record in records:
        directions[record["source_lang"], record["target_lang"]].append(record)
    for (source_label, label), rated in directions.items():
        outputs = audit_pairs(to_pairs(rated), label, source_label)
        scores = [output["pair_score"] for output in outputs]
        ratings = [record["score"] for record in rated]
        yield {
            "direction": f"{source_label} {label}",
            "spearman": float(spearmanr(scores, ratings)[0]),
        }
        all_scores += scores
        all_ratings += ratings
    yield {"direction": "all", "spearman": float(spearmanr(all_scores, all_ratings)[0])}


def read_judged(context: Context, name: str) -> dict[str, list[dict]]:
    judged = defaultdict(list)
    for record in context.read_records(f"pairs/{name}"):
        judged[record["target_lang"]].append(record)
    return judged


def run_benchmark(context: Context) -> Iterator[Table]:
    judged = read_judged(context, "paracrawl-judged")
    for title, faults in (("injected faults", FAULT_CYCLE), ("partial faults", PARTIAL_FAULTS)):
        rows = [
            {"corpus": f"{name} {label}", **scores}
            for name, label, pairs in read_corpora(context, judged)
            for scores in score_injected_faults(context, pairs, label, faults)
        ]
        yield Table(title, rows)
    yield Table("human labels", list(score_human_labels(judged)))
    rows = list(score_human_labels(read_judged(context, "paracrawl7-judged")))
    yield Table("human labels, ParaCrawl 7", rows)
    yield Table("adequacy", list(score_adequacy(context.read_records("pairs/afrimte-judged"))))
