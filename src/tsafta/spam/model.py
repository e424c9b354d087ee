"""The shipped model, which `scripts/train_spam_model.py` writes."""

from functools import cache
from importlib.resources import files
from typing import IO, NamedTuple

import numpy as np

from tsafta.native.dtypes import Array
from tsafta.spam.linear import LinearTable
from tsafta.spam.terms import TermTable
from tsafta.spam.trees import TreeEnsemble

REASONS = ("machine_translated", "gambling", "adult")
MACHINE_TRANSLATED, GAMBLING, ADULT = range(len(REASONS))

# The outputs of the linear tables. The URL table leaves the second unused.
TRANSLATION_OUTPUT, MULTILINGUAL_OUTPUT, GAMBLING_OUTPUT = range(3)


class Lexicon(NamedTuple):
    """What feature extraction needs."""

    english_table: Array
    term_table: TermTable
    terms: list[str]
    locales: dict[str, str]  # as `extract_url_features` takes them


class SpamModel(NamedTuple):
    lexicon: Lexicon
    text_table: LinearTable
    url_table: LinearTable
    text_trees: TreeEnsemble  # machine translation, from the text
    page_trees: TreeEnsemble  # the same, from the text and the URL


def save_model(model: SpamModel, file: IO[bytes]) -> None:
    """Write an uncompressed archive: decompression would take most of the load time."""
    lexicon = model.lexicon
    parts = model._asdict() | {"lexicon": lexicon.term_table}
    arrays = {
        f"{name}.{field}": array
        for name, part in parts.items()
        for field, array in part._asdict().items()
    }
    locales = [code + locale for code, locale in lexicon.locales.items()]
    arrays["english_table"] = np.packbits(lexicon.english_table)
    for name, lines in (("terms", lexicon.terms), ("locales", locales)):
        arrays[name] = np.frombuffer("\n".join(lines).encode(), np.uint8)
    np.savez(file, allow_pickle=False, **arrays)


@cache
def load_shipped_model() -> SpamModel:
    with (files("tsafta.spam") / "model.npz").open("rb") as file, np.load(file) as stored:

        def read_arrays(name: str, fields: tuple[str, ...]) -> list[Array]:
            return [stored[f"{name}.{field}"] for field in fields]

        def read_lines(name: str) -> list[str]:
            return stored[name].tobytes().decode().split("\n")

        lexicon = Lexicon(
            np.unpackbits(stored["english_table"]).view(bool),
            TermTable(*read_arrays("lexicon", TermTable._fields)),
            read_lines("terms"),
            {line[:3]: line[3:] for line in read_lines("locales")},
        )
        return SpamModel(
            lexicon,
            LinearTable(*read_arrays("text_table", LinearTable._fields)),
            LinearTable(*read_arrays("url_table", LinearTable._fields)),
            TreeEnsemble(*read_arrays("text_trees", TreeEnsemble._fields)),
            TreeEnsemble(*read_arrays("page_trees", TreeEnsemble._fields)),
        )
