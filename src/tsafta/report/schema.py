"""The schema of `report.json`. The reference page is generated from it, and tests validate it."""

from typing import Annotated, Any

import msgspec

from tsafta.config.settings import about

Counts = dict[str, int]
Section = dict[str, Any]


class Report(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The top-level keys. A user's collector adds one more, under its name."""

    tsafta: Annotated[str, about("The version that wrote the run.")]
    format_version: Annotated[int, about("The version of the run's format.")]
    job: Annotated[str, about("`clean`, `audit`, `mine` or `split`.")]
    started: Annotated[str, about("The first start of the run, in ISO 8601.")]
    seconds: Annotated[float, about("The duration of the last attempt.")]
    read: Annotated[int, about("The number of records read. It equals `kept` + `removed`.")]
    kept: Annotated[int, about("The number of kept records.")]
    removed: Annotated[int, about("The number of removed records.")]
    funnel: Annotated[list[Section], about("`{step, remaining}` for each step, in order.")]
    reasons: Annotated[Counts, about("Removed records, by reason code.")]
    edits: Annotated[Counts, about("Kept records, by edit code.")]
    flags: Annotated[Counts, about("Kept records, by flag.")]
    moved: Annotated[
        list[Section], about("With `--reuse`: `{before, now, records}` for each change of outcome.")
    ] = []
    warnings: Annotated[list[str], about("The warnings that the run printed.")]
    inputs: Annotated[
        list[Section], about("The masked `name`, size, checksum and `records` of each input.")
    ]
    written: Annotated[
        Section,
        about(
            "For each output directory: `files`, `bytes`, `records` and `records_read_back`. "
            "`kept` also has the field types, in `features`, and its partitions, in `by_language`."
        ),
    ]
    settings: Annotated[Section, about("Every effective setting, by section.")]
    files: Annotated[list[str], about("The files that the run wrote.")]
    evidence: Annotated[
        Section,
        about(
            "`measures`: the `limit` and the 40-bin `kept` and `removed` histograms of each rule."
            " `strata`: the sizes of the review's strata. `lengths` and `domains`: from a sample "
            "of `surveyed` records."
        ),
    ] = {}
    sources: Annotated[
        Section,
        about(
            "`corpus` and `by_source`, each with `read`, `kept`, `licences`, `train`, "
            "`redistribute`, `commercial`, `conditions`, `strictest` and `cannot_combine`; and "
            "`notes`."
        ),
    ] = {}
    language: Annotated[
        Section,
        about(
            "Records `found` and `kept` by label. In `audit`: `wrong_source` and `wrong_target`."
        ),
    ] = {}
    boilerplate: Annotated[Section, about("`lines`: the most frequent, as `{line, cut}`.")] = {}
    spam: Annotated[
        Section,
        about(
            "`sites`: the 100 largest, each with its `kept` and `removed` records, "
            "`kept_characters`, `removed_characters` and mean scores."
        ),
    ] = {}
    toxicity: Annotated[Section, about("`by_term`: records by matched term.")] = {}
    keywords: Annotated[
        Section, about("Records `found` and `kept`, `by_keyword` and `by_combination`.")
    ] = {}
    privacy: Annotated[
        Section, about("`masked_fields`: records, kept or removed, by masked field.")
    ] = {}
    length: Annotated[
        Section, about("In `audit`: the learned length `ratio` and its `spread`.")
    ] = {}
    alignment: Annotated[
        Section,
        about(
            "In `audit`: `slides`, the shifted ranges of rows, as `{file, record, by, pairs}`, "
            "and their totals."
        ),
    ] = {}
    taxonomy: Annotated[
        Section, about("In `audit`: `pass_rate`, `failures` by code, and their `overlaps`.")
    ] = {}
    corpus: Annotated[
        Section,
        about(
            "In `mine`: the size, `scripts`, `domains` and `regions` of the kept text, and the "
            "checks `dictionary`, `perplexity` and `sample`."
        ),
    ] = {}
    split: Annotated[
        Section, about("In `split`: the records in `train`, `dev` and `test`, and `in_groups`.")
    ] = {}
    kind: Annotated[
        Section,
        about("In `clean`: the `name` of the kind whose defaults applied, and the `reason`."),
    ] = {}
    sentences: Annotated[
        Section, about("With `--sentences`: the number of `records` in `sentences/`.")
    ] = {}
    batches: Annotated[
        list[Section],
        about(
            "After `--append`: for each batch in order, `started`, `tsafta`, `read`, `kept`, "
            "`removed`, its number of `inputs` and its record `files`."
        ),
    ] = []
    labels: Annotated[
        Section,
        about(
            "With `--labels`: the `restored` and `rejected` records, and the `unmatched` labels."
        ),
    ] = {}
    totals: Annotated[
        Counts,
        about("The `characters`, `words` and, with `--tokenizer`, `tokens` of the kept `records`."),
    ] = {}
