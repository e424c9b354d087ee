"""Merges the examples of an appended batch with those in the run's `review.json`."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from tsafta.core.collector import Collector
from tsafta.pipeline.earlier_batches import find_earlier_texts
from tsafta.report.review.sample import SAMPLE_FILE, ReviewSample
from tsafta.report.sampling.collector import EXAMPLES_FILE, ReportSampler
from tsafta.report.sampling.examples import Example, ExamplesByGroup
from tsafta.report.sampling.highlights import extract_passage
from tsafta.runtime.storage import Storage


def merge_examples(
    run: Storage,
    run_report: dict[str, Any],
    batch_report: dict[str, Any],
    work: Storage,
    collectors: Sequence[Collector],
) -> None:
    """Rewrite `EXAMPLES_FILE` so that each random sample covers all batches.

    Args:
        run: The directory of the finished run.
        run_report: Its report.
        batch_report: The report of the appended batch alone.
        work: The work directory.
        collectors: They include the batch's `ReportSampler`.
    """
    privacy = next(item for item in collectors if isinstance(item, ReportSampler)).privacy
    examples = msgspec.msgpack.decode(work.read(EXAMPLES_FILE), type=ExamplesByGroup)
    new_examples = [example for group in examples.values() for example in group]
    ids = [e.duplicate_of for e in new_examples if e.duplicate_of and not e.representative_texts]
    texts_by_id = find_earlier_texts(ids, work)
    for example in new_examples:
        example.record_index += run_report["read"]
        if texts := texts_by_id.get(example.duplicate_of or ""):
            masked_texts = privacy.mask_strings(texts)  # the run may have skipped that step
            example.representative_texts = [extract_passage(text, []) for text in masked_texts]
    if run.exists(SAMPLE_FILE):
        sample = msgspec.json.decode(run.read(SAMPLE_FILE), type=ReviewSample)
        sizes = Counter(batch_report["evidence"]["strata"])
        sizes.update({f"edited/{code}": size for code, size in batch_report["edits"].items()})
        for stratum, old_examples in sample.examples.items():
            group = stratum if stratum.startswith("edited/") else f"random/{stratum}"
            examples[group] = _merge_samples(
                (old_examples, examples.get(group, [])),
                [sample.stratum_sizes[stratum], sizes[stratum]],
            )
    work.write(EXAMPLES_FILE, msgspec.msgpack.encode(examples))


def _merge_samples(samples: tuple[list[Example], list[Example]], sizes: list[int]) -> list[Example]:
    """Draw a uniform sample of two populations of `sizes`, from a uniform sample of each."""
    generator, iterators = random.Random(sum(sizes)), list(map(iter, samples))
    merged = []
    while sum(sizes):
        index = generator.choices((0, 1), sizes)[0]
        if (example := next(iterators[index], None)) is None:
            break
        merged.append(example)
        sizes[index] -= 1
    return merged
