"""Accuracy of `train toxicity` against TF-IDF, and of the built-in lexicons."""

from collections.abc import Iterator

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import has_finding, run_on_texts
from benchmarks.harness.tables import Table, score_predictions
from tsafta.arrow.strings import to_large_string
from tsafta.text.classifier_training import FOLD_COUNT
from tsafta.text.tokenizer import scan_texts

DATASETS = ("omcd-toxicity", "amharic-toxicity", "l-hsab")
CORPORA = [("ary-omcd", "ary"), ("amh-ranlp", "amh"), ("apc-lhsab", "arb")]


def measure_baseline_accuracy(texts: list[str], toxic_mask: list[bool]) -> float:
    """Cross-validate logistic regression on character n-gram TF-IDF, on tsafta's folds."""
    vectorizer = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2
    )
    folds = PredefinedSplit(scan_texts(to_large_string(texts)).keys % FOLD_COUNT)
    model, features = LogisticRegression(C=4, solver="liblinear"), vectorizer.fit_transform(texts)
    return float(cross_val_score(model, features, toxic_mask, cv=folds).mean())


def run_benchmark(context: Context) -> Iterator[Table]:
    model_rows, lexicon_rows = [], []
    for name, language in context.select_cases(CORPORA):
        records = context.read_records(f"toxicity/{name}")
        texts, toxic_mask = ([record[field] for record in records] for field in ("text", "toxic"))
        metrics = tsafta.train_toxicity(records, out=context.work_directory / name)
        baseline = measure_baseline_accuracy(texts, toxic_mask)
        model_rows.append({"corpus": name, "tsafta": metrics["accuracy"], "tf_idf": baseline})
        outputs = run_on_texts(tsafta.clean, texts, language, only="toxicity")
        flagged_mask = [has_finding(record, "toxic") for record in outputs]
        lexicon_rows.append({"corpus": name, **score_predictions(toxic_mask, flagged_mask)})
    yield Table("cross-validated accuracy", model_rows)
    yield Table("built-in lexicons", lexicon_rows)
