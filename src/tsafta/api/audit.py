"""`tsafta.audit`"""

from typing import Annotated, Any

from tsafta.api import options
from tsafta.api.dispatch import dispatch_job
from tsafta.api.options import Option

Format = Annotated[
    str | None,
    Option("NAME", "jsonl (default), parquet, csv, tsv, lines, tmx or sqlite.", "output.format"),
]
KeepBest = Annotated[
    float | None,
    Option(
        "N",
        "Keep only the N pairs with the highest pair_score; below 1, that fraction.",
        "ranking.keep_best",
        value_type=float,
    ),
]
Repair = Annotated[
    bool, Option(None, "Exchange swapped sides and realign shifted rows.", "run.repair")
]
SourceLangField = Annotated[
    str | None,
    Option("NAME", "The field that names each row's source language.", "read.source_lang_field"),
]
TargetLangField = Annotated[
    str | None,
    Option("NAME", "The field that names each row's target language.", "read.target_lang_field"),
]


def audit(
    inputs: Any,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    *,
    out: options.Out,
    config: options.Config = None,
    set: options.Set = None,
    only: options.Only = None,
    skip: options.Skip = None,
    flag: options.Flag = None,
    remove: options.Remove = None,
    labels: options.Labels = None,
    step: options.Steps = None,
    exclude: options.Exclude = None,
    keep_best: KeepBest = None,
    repair: Repair = False,
    source_field: options.SourceField = None,
    target_field: options.TargetField = None,
    source_lang_field: SourceLangField = None,
    target_lang_field: TargetLangField = None,
    table: options.Table = None,
    encoding: options.Encoding = None,
    limit: options.Limit = None,
    format: Format = None,
    tokenizer: options.Tokenizer = None,
    workers: options.Workers = None,
    engine: options.Engine = None,
    reuse: options.Reuse = None,
    overwrite: options.Overwrite = False,
    append: options.Append = False,
) -> dict[str, Any]:
    """Find the bad pairs in a translation corpus, and explain every removal.

    Every other argument is the option of `tsafta audit` that has the same name.

    Args:
        inputs: As for `clean`; also TMX, XLIFF and PO files, or two files of parallel lines.

    Returns:
        The report, as in `report.json`.

    Raises:
        UsageError: The call, a setting or an input is invalid.
        TsaftaError: The run could not finish. The same call resumes it.
    """
    if source_lang_field and not source_lang:
        source_lang = _find_languages(source_lang_field, locals())
    if target_lang_field and not target_lang:
        target_lang = _find_languages(target_lang_field, locals())
    return dispatch_job(audit, locals())


def _find_languages(field_name: str, arguments: dict[str, Any]) -> str:
    from tsafta.io.pairs.fields import PairReadSettings
    from tsafta.jobs.audit import find_input_languages

    names = ("source_field", "table", "encoding")
    settings = PairReadSettings(**{name: arguments[name] for name in names})
    return find_input_languages(arguments["inputs"], settings, field_name)
