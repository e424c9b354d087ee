"""`tsafta.clean`"""

from typing import Annotated, Any

from tsafta.api import options
from tsafta.api.dispatch import dispatch_job
from tsafta.api.options import Names, Option, PathLike, build_list_option

Lang = Annotated[
    Names | None,
    build_list_option(
        "LANG", "The language to keep: hau_Latn, ha or Hausa. Repeats. auto keeps all.", "run.lang"
    ),
]
Keyword = Annotated[
    Names | None,
    Option(
        "WORD", "Keep only records that contain it. Repeats.", "keywords.words", is_repeatable=True
    ),
]
Sources = Annotated[
    PathLike | None, Option("FILE", "A TOML manifest of origins and licences.", "sources.manifest")
]
TextFields = Annotated[
    Names | None,
    Option(
        "NAME",
        "The field that holds the text. Repeats, for records with several texts.",
        "read.text_field",
        is_repeatable=True,
    ),
]
Kind = Annotated[
    str | None, Option("NAME", "auto (default), document, sentence or chat.", "read.kind")
]
Sentences = Annotated[
    bool, Option(None, "Also write one sentence per record to sentences/.", "output.sentences")
]


def clean(
    inputs: Any,
    lang: Lang = None,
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
    keyword: Keyword = None,
    sources: Sources = None,
    exclude: options.Exclude = None,
    kind: Kind = None,
    sentences: Sentences = False,
    text_field: TextFields = None,
    table: options.Table = None,
    encoding: options.Encoding = None,
    limit: options.Limit = None,
    format: options.Format = None,
    tokenizer: options.Tokenizer = None,
    workers: options.Workers = None,
    engine: options.Engine = None,
    reuse: options.Reuse = None,
    overwrite: options.Overwrite = False,
    append: options.Append = False,
) -> dict[str, Any]:
    """Turn documents into a training corpus, and explain every removal.

    Every other argument is the option of `tsafta clean` that has the same name.

    Args:
        inputs: Files, directories, patterns or URLs; or records in memory: a list of dicts, an
            Arrow table, a pandas or Polars frame, or a Hugging Face dataset.
        set: Strings as on the command line, or a dict such as `{"quality.min_words": 12}`.
        step: A Python file, a `Step` subclass or a function of one text; or a list of these.
        engine: The name of an engine, a `SparkSession` or a Dask `Client`.

    Returns:
        The report, as in `report.json`.

    Raises:
        UsageError: The call, a setting or an input is invalid.
        TsaftaError: The run could not finish. The same call resumes it.
    """
    return dispatch_job(clean, locals())
