"""Language identification on whole columns of text.

Example:
    scan = scan_texts(texts)
    prior = Prior(frozenset({"hau"}))
    predictions = load_identifier().predict_languages(texts, scan, get_text_spans(scan), prior)
    labels, label_indices = predictions.get_best_labels()
"""

from functools import lru_cache
from pathlib import Path

from tsafta.errors import UsageError
from tsafta.langid.built_in import BuiltInIdentifier
from tsafta.langid.cld2 import Cld2
from tsafta.langid.fasttext import FILE_SIGNATURE, FastText, download_glotlid
from tsafta.langid.model import BUILT_IN_MODEL_PATH, Model
from tsafta.langid.prediction import UNKNOWN, Identifier, Predictions, Prior, get_language_code
from tsafta.langid.sampling import Spans, get_text_spans

__all__ = [
    "DEFAULT_MODEL",
    "UNKNOWN",
    "Identifier",
    "Predictions",
    "Prior",
    "Spans",
    "get_language_code",
    "get_text_spans",
    "load_identifier",
]

DEFAULT_MODEL = "built-in"
CLD2 = "cld2"
GLOTLID = "glotlid"


def load_identifier(model: str = DEFAULT_MODEL) -> Identifier:
    """Load an identifier, once per process.

    Args:
        model: `built-in`, `glotlid`, `cld2`, or the path of a tsafta or fastText model.

    Raises:
        UsageError: The model does not exist, cannot be read, or needs an extra that is missing.
    """
    if model.lower() in (CLD2, GLOTLID):
        return _load_cached_identifier(model.lower(), None)
    path = BUILT_IN_MODEL_PATH if model == DEFAULT_MODEL else Path(model).expanduser().resolve()
    if not path.is_file():
        choices = f"{DEFAULT_MODEL}, {GLOTLID}, {CLD2} or the path of a model file"
        raise UsageError(f"No language model {model!r}. Give {choices}.")
    return _load_cached_identifier(str(path), path.stat().st_mtime_ns)


@lru_cache(2)
def _load_cached_identifier(model: str, _modification_time: int | None) -> Identifier:
    if model == CLD2:
        return Cld2()
    if model == GLOTLID:
        return FastText(download_glotlid())
    with Path(model).open("rb") as file:
        is_fasttext = file.read(len(FILE_SIGNATURE)) == FILE_SIGNATURE
    return FastText(model) if is_fasttext else BuiltInIdentifier(Model(Path(model)))
