"""`Option`, and the options that several jobs share."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, get_type_hints

PathLike = str | os.PathLike[str]
Names = str | Iterable[str]
Paths = PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class Option:
    """Marks a parameter as an option of the command.

    Attributes:
        metavar: The placeholder in `--help`. None for an option that takes no value.
        help: The description in `--help` and in the reference.
        setting: The `section.key` that the option sets, if any.
        value_type: The type of a value on the command line.
        is_repeatable: Whether the option may be given several times, or as a list in Python.
        is_comma_separated: Whether one value may hold several items.
    """

    metavar: str | None
    help: str
    setting: str | None = None
    _: KW_ONLY
    value_type: type = str
    is_repeatable: bool = False
    is_comma_separated: bool = False


def get_options(function: Callable[..., Any]) -> dict[str, Option]:
    """Return the `Option` of each parameter that has one, by name."""
    hints = get_type_hints(function, include_extras=True)
    return {
        name: hint.__metadata__[0] for name, hint in hints.items() if hasattr(hint, "__metadata__")
    }


def build_list_option(metavar: str, help: str, setting: str) -> Option:
    """Return an option that repeats, and whose values may be separated by commas."""
    return Option(metavar, help, setting, is_repeatable=True, is_comma_separated=True)


Out = Annotated[PathLike, Option("DIR", "The directory to write the run to.")]
Config = Annotated[PathLike | None, Option("FILE", "A TOML file of settings, or a report.json.")]
Set = Annotated[
    Names | Mapping[str, Any] | None,
    Option("SECTION.KEY=VALUE", "Override one setting. Repeats.", is_repeatable=True),
]
Only = Annotated[Names | None, build_list_option("STEP,...", "Run only these steps.", "run.only")]
Skip = Annotated[Names | None, build_list_option("STEP,...", "Skip these steps.", "run.skip")]
Flag = Annotated[
    Names | None,
    build_list_option("CODE", "Keep and flag records with this reason. Repeats.", "run.flag"),
]
Remove = Annotated[
    Names | None,
    build_list_option("CODE", "Remove records with this flag. Repeats.", "run.remove"),
]
Labels = Annotated[
    Paths | None,
    Option(
        "FILE",
        "Apply a review's answers, or a list of ids. Repeats.",
        "labels.files",
        is_repeatable=True,
    ),
]
Steps = Annotated[
    Any, Option("FILE.py", "Also run the steps in this file. Repeats.", is_repeatable=True)
]
Exclude = Annotated[
    Paths | None,
    Option(
        "FILE",
        "Remove records that overlap this test set. Repeats.",
        "leakage.exclude",
        is_repeatable=True,
    ),
]
SourceLang = Annotated[
    str | None, Option("LANG", "The source language: eng_Latn, en or English.", "run.source_lang")
]
TargetLang = Annotated[str | None, Option("LANG", "The target language.", "run.target_lang")]
TextField = Annotated[
    str | None, Option("NAME", "The field that holds the text.", "read.text_field")
]
SourceField = Annotated[
    str | None, Option("NAME", "The field that holds a pair's source.", "read.source_field")
]
TargetField = Annotated[
    str | None, Option("NAME", "The field that holds a pair's target.", "read.target_field")
]
Table = Annotated[
    str | None, Option("NAME", "The SQLite table, sheet or JSON list to read.", "read.table")
]
Encoding = Annotated[
    str | None,
    Option("NAME", "The encoding of files that have no BOM and are not UTF-8.", "read.encoding"),
]
Limit = Annotated[
    int | None, Option("N", "Read only the first N records.", "read.limit", value_type=int)
]
Format = Annotated[str | None, Option("NAME", "jsonl (default), parquet or csv.", "output.format")]
Tokenizer = Annotated[
    str | None,
    Option("NAME", "Count tokens with this tokenizer.json or Hub model.", "output.tokenizer"),
]
Workers = Annotated[
    int | None,
    Option("N", "The number of processes. Default: one per core.", "run.workers", value_type=int),
]
Engine = Annotated[Any, Option("NAME", "local (default), spark or dask.", "run.engine")]
Reuse = Annotated[
    PathLike | None,
    Option("DIR", "Use the cached scores of that run, and list what changed.", "run.reuse"),
]
Overwrite = Annotated[bool, Option(None, "Replace the run that is in DIR.")]
Append = Annotated[
    bool, Option(None, "Add the inputs to the finished run in DIR, with its settings.")
]
