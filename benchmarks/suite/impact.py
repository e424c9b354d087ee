"""Effect of `clean` on a BPE tokenizer, as `impact` reports it."""

from collections.abc import Iterator

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import write_records
from benchmarks.harness.tables import Table

DATASETS = ("web", "thai-government")
CORPORA = [("web/hau_Latn", "hau"), ("web/mya_Mymr", "mya"), ("thai-government", "tha")]


def run_benchmark(context: Context) -> Iterator[Table]:
    rows, output_directory = [], context.work_directory / "output"
    for name, language in context.select_cases(CORPORA):
        records = context.read_records(f"documents/{name}")
        input_path = write_records(context.work_directory / f"{language}.jsonl", records)
        tsafta.clean(input_path, language, out=output_directory, workers=1, overwrite=True)
        result = tsafta.impact(input_path, output_directory)
        rows += [
            {
                "corpus": name,
                "text": stage,
                "tokens_per_word": result[stage]["tokens_per_word"],
                "junk_tokens": sum(kind["count"] for kind in result[stage]["junk"].values()),
            }
            for stage in ("raw", "clean")
        ]
    yield Table("tokenizers", rows)
