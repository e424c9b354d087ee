"""What `clean` removes of spam and of native pages on held-out sites, and the step's cost."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import run_job, write_records
from benchmarks.harness.tables import Table, compute_ratio
from tsafta.arrow.strings import to_large_string
from tsafta.spam import REASONS, find_sites
from tsafta.spam.sites import find_site

sys.path.append(str(Path(__file__).parents[2] / "scripts"))
from spam_data import compute_site_weights, find_test_urls

DATASETS = (
    *("pages", "pages-judged", "news", "arabic-wikipedia", "egyptian-wikipedia"),
    *("web", "language-train"),
)
WIKIPEDIAS = (("arabic-wikipedia", "arb_Arab"), ("egyptian-wikipedia", "arz_Arab"))
MARKS = ["porn", "artifacts", "unnatural"]
# Close relatives are left out together with a labelled language.
LEFT_OUT_GROUPS = (("amh", "tir", "yor", "ibo", "swh"), ("hau", "tha", "lao", "uzn", "zul", "xho"))


def read_documents(context: Context, directory: str) -> list[dict]:
    return [
        record | {"lang": label}
        for label in context.list_files(directory)
        for record in context.read_records(f"{directory}/{label}")
    ]


def select_test_pages(records: list[dict], context: Context) -> pd.DataFrame:
    """Keep the held-out sites, with weights under which a site counts for at most 5 pages."""
    pages = pd.DataFrame(records, columns=["text", "lang", "url", "site_label", *MARKS])
    pages["url"] = [url if isinstance(url, str) else "" for url in pages.url]
    pages = pages[np.array(find_test_urls(pages.url)) | context.is_smoke_run]
    pages = pages.assign(
        site=find_sites(to_large_string(list(pages.url))).fill_null("").to_pylist()
    )
    return pages.assign(weight=compute_site_weights(pages))


def predict_reasons(pages: pd.DataFrame, fields: list[str], **options: object) -> pd.Series:
    """Run `clean` on `fields` of each language's pages. The reason of a kept page is ""."""
    reasons = pd.Series("", pages.index)
    for label, group in pages.groupby("lang"):
        outputs, _ = run_job(tsafta.clean, group[fields].to_dict("records"), label, **options)
        reasons[group.index] = [record.get("reason", "") for record in outputs]
    return reasons


def measure_removals(pages: pd.DataFrame, masks: dict[str, pd.Series]) -> list[dict]:
    """Return the weighted fraction of each subset that is removed, for any reason or as spam."""
    reasons = predict_reasons(pages, ["text", "url"])
    removed_masks = {
        "removed": reasons != "",
        "as_spam": reasons.isin(REASONS),
        "text_alone": predict_reasons(pages, ["text"]) != "",
        "skip_spam": predict_reasons(pages, ["text"], skip="spam") != "",
    }
    return [
        {"pages": name, "count": round(pages.weight[mask].sum())}
        | {
            column: compute_ratio(pages.weight[mask & removed].sum(), pages.weight[mask].sum())
            for column, removed in removed_masks.items()
        }
        for name, mask in masks.items()
    ]


def measure_labelled_pages(pages: pd.DataFrame) -> list[dict]:
    labels = pages.site_label
    masks = {
        "non-native": labels.notna() & (labels != "native"),
        "non-native, without junk": labels.isin(REASONS),
        **{label: labels == label for label in ("machine_translated", "gambling", "native")},
    }
    return measure_removals(pages, masks)


def measure_judged_pages(context: Context) -> list[dict]:
    pages = select_test_pages(context.read_records("documents/pages-judged"), context)
    unmarked_mask = ~pages[MARKS].eq(True).any(axis=1)
    masks = {mark: pages[mark].eq(True) for mark in ("unnatural", "porn")}
    masks["no mark"] = unmarked_mask
    masks["no mark, without Yoruba"] = unmarked_mask & (pages.lang != "yor_Latn")
    return measure_removals(pages, masks)


def measure_edited_text(context: Context) -> list[dict]:
    """Duplicates are not lost text, so they are counted as kept."""
    corpora = {"news": read_documents(context, "documents/news")}
    for name, label in WIKIPEDIAS:
        corpora[name] = [r | {"lang": label} for r in context.read_records(f"documents/{name}")]
    rows = []
    for name, records in corpora.items():
        pages = pd.DataFrame(records, columns=["text", "lang", "url"])
        pages["url"] = [url if isinstance(url, str) else "" for url in pages.url]
        reasons = predict_reasons(pages, ["text", "url"])
        rows.append(
            {
                "corpus": name,
                "count": len(pages),
                "lost": float(((reasons != "") & ~reasons.str.endswith("_duplicate")).mean()),
                "as_spam": float(reasons.isin(REASONS).mean()),
            }
        )
    return rows


def measure_left_out_languages(context: Context, pages: pd.DataFrame) -> list[dict]:
    """Train a model without each group of languages, and run `clean` on them with that model."""
    from train_spam_model import Trainer, read_training_data

    frame, lexicon = read_training_data(context.data_directory)
    reasons = []
    for codes in LEFT_OUT_GROUPS:
        model = Trainer(frame[~frame.lang.str[:3].isin(codes)], lexicon).train_model()
        with mock.patch("tsafta.spam.scoring.load_shipped_model", return_value=model):
            reasons.append(predict_reasons(pages[pages.lang.str[:3].isin(codes)], ["text", "url"]))
    pages = pages.assign(is_removed=pd.concat(reasons) != "")
    return [
        {"language": language}
        | {
            label: compute_ratio(subset.weight[subset.is_removed].sum(), subset.weight.sum())
            for label in ("machine_translated", "native")
            for subset in [group[group.site_label == label]]
        }
        for language, group in (("all", pages), *pages.groupby("lang"))
    ]


def measure_cost(context: Context, records: list[dict]) -> list[dict]:
    """Compare the least CPU time of alternating runs in this process, with an empty host cache."""
    path = write_records(context.work_directory / "pages.jsonl", records)
    labels, out = context.list_files("documents/pages"), context.work_directory / "run"
    durations: dict[tuple[str, ...], list[float]] = {(): [], ("spam",): []}
    for _ in range(context.repeats):
        for skip, values in durations.items():
            find_site.cache_clear()
            start_time = time.process_time()
            tsafta.clean(path, labels, out=out, workers=1, overwrite=True, skip=skip)
            values.append(time.process_time() - start_time)
    with_spam, without_spam = map(min, durations.values())
    return [{"default": with_spam, "skip_spam": without_spam, "ratio": with_spam / without_spam}]


def select_labelled_languages(pages: pd.DataFrame) -> pd.DataFrame:
    return pages[pages.lang.isin(pages.lang[pages.site_label.notna()])]


def run_benchmark(context: Context) -> Iterator[Table]:
    records = read_documents(context, "documents/pages")
    pages = select_labelled_languages(select_test_pages(records, context))
    yield Table("held-out sites, model-labelled", measure_labelled_pages(pages))
    yield Table("held-out sites, judged by readers", measure_judged_pages(context))
    yield Table("edited text", measure_edited_text(context))
    yield Table("CPU seconds of a run", measure_cost(context, records))
    if not context.is_smoke_run:
        yield Table("languages left out of training", measure_left_out_languages(context, pages))
