"""`tsafta.split`"""

from typing import Annotated, Any

from tsafta.api import options
from tsafta.api.dispatch import dispatch_job
from tsafta.api.options import Option

Dev = Annotated[
    float | None,
    Option("FRACTION", "The size of dev. Default: 0.05.", "split.dev", value_type=float),
]
Test = Annotated[
    float | None,
    Option("FRACTION", "The size of test. Default: 0.05.", "split.test", value_type=float),
]
Seed = Annotated[int | None, Option("N", "The random seed.", "split.seed", value_type=int)]
Threshold = Annotated[
    float | None,
    Option(
        "X",
        "Texts with this similarity or more stay in one split. Default: 0.5.",
        "split.threshold",
        value_type=float,
    ),
]
GroupBy = Annotated[
    options.Names | None,
    Option(
        "FIELD",
        "Records with one value stay in one split. `site` and `file` are built in. Repeats.",
        "split.group_by",
        is_repeatable=True,
    ),
]


def split(
    inputs: Any,
    *,
    out: options.Out,
    dev: Dev = None,
    test: Test = None,
    seed: Seed = None,
    threshold: Threshold = None,
    group_by: GroupBy = None,
    tokenizer: options.Tokenizer = None,
    set: options.Set = None,
    text_field: options.TextField = None,
    source_field: options.SourceField = None,
    target_field: options.TargetField = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    table: options.Table = None,
    encoding: options.Encoding = None,
    format: options.Format = None,
    workers: options.Workers = None,
    engine: options.Engine = None,
    overwrite: options.Overwrite = False,
) -> dict[str, Any]:
    """Divide documents or pairs into train, dev and test, with near duplicates in one split.

    Every other argument is the option of `tsafta split` that has the same name.

    Args:
        inputs: As for `clean` or `audit`. TMX and files of parallel lines need both languages.

    Returns:
        The report. The counts are under `split`.

    Raises:
        UsageError: The call, a setting or an input is invalid.
        TsaftaError: The run could not finish. The same call resumes it.
    """
    return dispatch_job(split, locals())
