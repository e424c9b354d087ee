"""FineWeb-2's per-language recipe on datatrove. This script runs in datatrove's environment.

    python fineweb2_recipe.py INPUT_DIRECTORY OUTPUT_DIRECTORY LABEL.yml WORKER_COUNT

It runs MinHash deduplication, three quality filters, ftfy and PII masking. It omits language
identification, which favours the baseline. LABEL.yml is from huggingface/fineweb-2 on GitHub.
"""

import sys
from pathlib import Path

import yaml
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.filters import (
    FineWebQualityFilter,
    GopherQualityFilter,
    GopherRepetitionFilter,
)
from datatrove.pipeline.formatters import FTFYFormatter, PIIFormatter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.hashing import HashConfig


def build_filters(config_path: Path) -> list:
    """Build the quality filters. The constants are the recipe's; 0 and 999 disable a rule."""
    config, language = yaml.safe_load(config_path.read_text("utf-8")), config_path.stem
    repetition_filter = GopherRepetitionFilter(
        language=language,
        dup_line_frac=config["dup_line_frac"],
        top_n_grams=config["top_n_grams"],
        dup_n_grams=config["dup_n_grams"],
        dup_para_frac=0,
        dup_line_char_frac=0,
        dup_para_char_frac=0,
    )
    line_filter = FineWebQualityFilter(
        language=language,
        line_punct_thr=config["line_punct_thr"],
        new_line_ratio=config["new_line_ratio"],
        short_line_thr=999,
        char_duplicates_ratio=0.1,
    )
    word_filter = GopherQualityFilter(
        language=language,
        min_avg_word_length=config["min_avg_word_length"],
        max_avg_word_length=config["max_avg_word_length"],
        max_non_alpha_words_ratio=config["max_non_alpha_words_ratio"],
        stop_words=config["stopwords"],
        min_stop_words=2,
    )
    return [repetition_filter, line_filter, word_filter]


def main(input_directory: str, output_directory: str, config_path: Path, worker_count: int) -> None:
    def run_stage(name: str, task_count: int, *steps: object) -> None:
        LocalPipelineExecutor(
            list(steps),
            tasks=task_count,
            workers=min(worker_count, task_count),
            logging_dir=f"{output_directory}/logs/{name}",
            start_method="fork",
        ).run()

    # The defaults of MinhashConfig are the recipe's: 5-grams, 14 bands of 8 hashes.
    config = minhash.MinhashConfig(hash_config=HashConfig(hash_fc="xxhash", precision=64))
    signatures, candidates, duplicates = (
        f"{output_directory}/{name}" for name in ("signatures", "candidates", "duplicates")
    )
    signature_step = minhash.MinhashDedupSignature(signatures, config, config_path.stem)
    run_stage("signatures", worker_count, JsonlReader(input_directory), signature_step)
    bucket_step = minhash.MinhashDedupBuckets(signatures, candidates, config=config)
    run_stage("buckets", config.num_buckets, bucket_step)
    run_stage("clusters", 1, minhash.MinhashDedupCluster(candidates, duplicates, config=config))
    run_stage(
        "filters",
        worker_count,
        JsonlReader(input_directory),
        minhash.MinhashDedupFilter(duplicates),
        *build_filters(config_path),
        FTFYFormatter(),
        PIIFormatter(),
        JsonlWriter(f"{output_directory}/kept", compression=None),
    )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]))
