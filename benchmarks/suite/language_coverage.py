"""The labels beyond the core: recall, and what happens to a language that the model lacks."""

from collections import defaultdict
from collections.abc import Iterator
from unittest import mock

import numpy as np

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.tables import Table
from tsafta.arrow.strings import to_large_string
from tsafta.langid import Identifier, get_language_code, get_text_spans, load_identifier, relatives
from tsafta.langid.decision import IdentifiedTexts, decide_languages
from tsafta.langid.model import BUILT_IN_MODEL_PATH, Model, write_model
from tsafta.langid.table import build_table, unpack_languages
from tsafta.langid.targets import LanguageTargets
from tsafta.languages.profile import find_profile
from tsafta.steps.clean.language import SCORE_RULE, LanguageSettings
from tsafta.text.tokenizer import scan_texts

DATASETS = ("language-extra-dev", "language-train", "news")
PARAGRAPH_WORD_COUNT, MAX_PARAGRAPH_COUNT = 40, 20
FOLD_COUNT = 3
NEWS_LABELS, ARTICLE_COUNT = ("eng_Latn", "fra_Latn", "hau_Latn"), 15


def measure_recalls(records: list[dict]) -> Iterator[dict]:
    hits: dict = defaultdict(lambda: defaultdict(list))
    for record, result in zip(records, tsafta.identify(r["text"] for r in records), strict=True):
        hits[record["pack"]][record["lang"]].append(result.language == record["lang"])
    for pack, by_label in sorted(hits.items()):
        recall = float(np.mean([np.mean(values) for values in by_label.values()]))
        yield {"pack": pack, "labels": len(by_label), "macro_recall": recall}


def build_paragraphs(records: list[dict]) -> dict[str, list[str]]:
    words_by_label = defaultdict(list)
    for record in records:
        words_by_label[record["lang"]] += record["text"].split()
    return {
        label: [
            " ".join(words[end - PARAGRAPH_WORD_COUNT : end])
            for end in range(PARAGRAPH_WORD_COUNT, len(words) + 1, PARAGRAPH_WORD_COUNT)
        ][:MAX_PARAGRAPH_COUNT]
        for label, words in sorted(words_by_label.items())
        if len(words) >= PARAGRAPH_WORD_COUNT
    }


def measure_kept_ratio(identifier: Identifier, label: str, texts: list[str]) -> float:
    profile = find_profile(get_language_code(label))
    targets = LanguageTargets([profile], identifier.supported_labels, identifier.thin_labels)
    column = to_large_string(texts)
    spans = get_text_spans(scan := scan_texts(column))
    predictions = identifier.predict_languages(column, scan, spans, targets.prior)
    identified, settings = IdentifiedTexts(column, scan, spans, predictions), LanguageSettings()
    decision = decide_languages(identified, targets, SCORE_RULE.default, settings.min_words)
    return float(1 - decision.failed_mask.mean())


def write_reduced_models(context: Context, labels: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each of `labels`, and the path of a model that lacks its language."""
    model = Model(BUILT_IN_MODEL_PATH)
    columns = {
        script: [(unpack_languages(table), table.key_bits) for table in tables]
        for script, tables in model.tables.items()
    }
    for fold in range(min(FOLD_COUNT, len(labels))):
        codes, tables = set(map(get_language_code, labels[fold::FOLD_COUNT])), defaultdict(list)
        for script, script_columns in columns.items():
            for languages, key_bits in script_columns:
                if kept := [item for item in languages if item.label[:3] not in codes]:
                    tables[script].append(build_table(kept, key_bits))
        write_model(path := context.work_directory / f"fold-{fold}", tables, model.thin_labels)
        yield from ((label, str(path)) for label in labels[fold::FOLD_COUNT])


def run_benchmark(context: Context) -> Iterator[Table]:
    records = context.read_records("language-extra-dev")
    yield Table("recall", list(measure_recalls(records)))

    paragraphs, core_labels = build_paragraphs(records), set(context.list_files("language-train"))
    articles = context.read_articles()
    news = [text for label in NEWS_LABELS for text in articles.get(label, [])[:ARTICLE_COUNT]]

    def measure_label(label: str, model: str) -> tuple[float, float, float]:
        identifier, results = (
            load_identifier(model),
            tsafta.identify(paragraphs[label], None, model),
        )
        return (
            float(np.mean([result.language in core_labels for result in results])),
            measure_kept_ratio(identifier, label, paragraphs[label]),
            measure_kept_ratio(identifier, label, news),
        )

    ratios = {"in the model": [measure_label(label, "built-in") for label in paragraphs]}
    # The relatives of a language that the model lacks have not been measured.
    with mock.patch.object(relatives, "_load_relatives", dict):
        pairs = write_reduced_models(context, list(paragraphs))
        ratios["left out"] = [measure_label(*pair) for pair in pairs]
    names = "given_core_label", "own_text_kept", "news_kept"
    rows = [
        {"target": target, "labels": len(values)}
        | dict(zip(names, np.mean(values, axis=0).tolist(), strict=True))
        for target, values in ratios.items()
    ]
    yield Table("paragraphs", rows)
