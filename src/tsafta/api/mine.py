"""`tsafta.mine`"""

from typing import Annotated, Any

from tsafta.api import options
from tsafta.api.dispatch import dispatch_job
from tsafta.api.options import Option, PathLike

Dialect = Annotated[
    str | None, Option("LANG", "The dialect to find: ary or Darija.", "run.dialect")
]
Passages = Annotated[
    bool, Option(None, "Write the dialect's passages instead of whole pages.", "dialect.passages")
]
Dictionary = Annotated[
    PathLike | None, Option("FILE", "Report the coverage of this word list.", "dialect.dictionary")
]


def mine(
    inputs: Any,
    dialect: Dialect = None,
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
    passages: Passages = False,
    dictionary: Dictionary = None,
    text_field: options.TextField = None,
    table: options.Table = None,
    encoding: options.Encoding = None,
    limit: options.Limit = None,
    format: options.Format = None,
    tokenizer: options.Tokenizer = None,
    workers: options.Workers = None,
    engine: options.Engine = None,
    reuse: options.Reuse = None,
    overwrite: options.Overwrite = False,
) -> dict[str, Any]:
    """Find a dialect inside a larger crawl, passage by passage.

    Every other argument is the option of `tsafta mine` that has the same name.

    Args:
        inputs: As for `clean`.

    Returns:
        The report, as in `report.json`.

    Raises:
        UsageError: The call, a setting or an input is invalid.
        TsaftaError: The run could not finish. The same call resumes it.
    """
    return dispatch_job(mine, locals())
