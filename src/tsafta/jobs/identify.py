"""`identify`: predict the language of strings, or of the records in files."""

from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import compute_offsets
from tsafta.arrow.strings import to_large_string
from tsafta.config.loader import Assignments, validate_settings
from tsafta.config.settings import Settings
from tsafta.core.record_ids import get_record_ids
from tsafta.errors import UsageError
from tsafta.io.json.lines_writer import encode_json_lines
from tsafta.io.reader import ReadSettings
from tsafta.jobs.options import collect_overrides, to_string_list
from tsafta.langid import DEFAULT_MODEL, Identifier, Prior, get_text_spans, load_identifier
from tsafta.langid.targets import build_prior
from tsafta.languages.profile import find_profile
from tsafta.pipeline.batch_reader import read_batches
from tsafta.text.tokenizer import scan_texts

FIELDS = ("language", "language_score", "top_langs")
BATCH_SIZE = 10_000
SCORE_DECIMALS = 4
Languages = str | Iterable[str] | None


class IdentifySettings(Settings):
    model: str = DEFAULT_MODEL


class Identification(msgspec.Struct, gc=False, eq=False):
    """The prediction for one text. Its fields are also keys, so `dict(result)` works.

    Attributes:
        language: A label such as `hau_Latn`, or `und` or `und_<Script>` if none is reliable.
        language_score: The probability of that label, or 0 for `und`.
    """

    language: str
    language_score: float
    # `top_langs` is lazy: converting it to Python takes longer than the prediction.
    _column: pa.Array
    _row: int

    @property
    def top_langs(self) -> list[dict[str, Any]]:
        """The most probable languages, each as `{"language": ..., "score": ...}`."""
        return self._column[self._row].as_py()

    def keys(self) -> tuple[str, ...]:
        return FIELDS

    def __contains__(self, name: str) -> bool:
        return name in FIELDS

    def __getitem__(self, name: str) -> Any:
        if name not in FIELDS:
            raise KeyError(name)
        return getattr(self, name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identification) and dict(self) == dict(other)

    def __repr__(self) -> str:
        return f"Identification({dict(self)})"


def identify(
    texts: str | Iterable[str | None], lang: Languages = None, model: str = DEFAULT_MODEL
) -> list[Identification]:
    """Identify the language of each text.

    Args:
        texts: One string, or any number of them. None counts as an empty string.
        lang: The expected languages, which win where the scores are close.
        model: `built-in`, `glotlid`, `cld2`, or the path of a model file.

    Raises:
        UsageError: A text is not a valid string, or `lang` or `model` is unknown.
    """
    iterator = iter([texts] if isinstance(texts, str) else texts)
    prior, identifier = _parse_prior(lang), load_identifier(str(model))
    results: list[Identification] = []
    while chunk := list(islice(iterator, BATCH_SIZE)):
        try:
            column = to_large_string(chunk).fill_null("")
        except (pa.ArrowException, UnicodeError) as error:
            raise UsageError(f"`identify` takes strings of valid Unicode: {error}") from None
        languages, scores, candidates = _predict_columns(identifier, column, prior)
        labels = languages.dictionary.to_numpy(zero_copy_only=False)[languages.indices.to_numpy()]
        fields = labels.tolist(), scores.to_numpy().tolist(), repeat(candidates), range(len(chunk))
        results += map(Identification, *fields)
    return results


def identify_records(
    inputs: Any, lang: Languages = None, settings: Assignments | None = None, **options: Any
) -> Iterator[memoryview]:
    """Identify the language of each record. A record without text is `und`.

    Args:
        inputs: As for `clean`.
        lang: As for `identify`.
        settings: The assignments of `--set`.
        **options: `model`, and the settings of `read`.

    Yields:
        For each batch, one line of JSON for each record.
    """
    qualified_options = {
        f"{'language' if name == 'model' else 'read'}.{name}": value
        for name, value in options.items()
    }
    types: dict[str, type[Settings]] = {"read": ReadSettings, "language": IdentifySettings}
    sections = validate_settings(types, collect_overrides(None, settings, qualified_options))
    prior, identifier = _parse_prior(lang), load_identifier(sections["language"].model)
    for batch in read_batches(inputs, sections["read"]):
        ids = get_record_ids(batch, np.arange(len(batch)))
        columns = _predict_columns(identifier, batch.text.array, prior)
        yield encode_json_lines(pa.table([ids, *columns], ["id", *FIELDS]))


def _parse_prior(lang: Languages) -> Prior:
    return build_prior([find_profile(language) for language in to_string_list(lang)])


def _predict_columns(
    identifier: Identifier, texts: pa.LargeStringArray, prior: Prior
) -> list[pa.Array]:
    """Return one column for each of `FIELDS`."""
    scan = scan_texts(texts)
    predictions = identifier.predict_languages(texts, scan, get_text_spans(scan), prior)
    labels, label_indices = predictions.get_best_labels()
    dictionary = pa.array(labels)
    scores = predictions.scores.astype(float).round(SCORE_DECIMALS)
    is_candidate = predictions.scores > 0
    languages = pa.DictionaryArray.from_arrays(predictions.languages[is_candidate], dictionary)
    candidates = pa.StructArray.from_arrays(
        [languages, scores[is_candidate]], ["language", "score"]
    )
    candidate_offsets = compute_offsets(np.count_nonzero(is_candidate, axis=1))
    is_identified = label_indices < len(predictions.labels)
    return [
        pa.DictionaryArray.from_arrays(label_indices, dictionary),
        pa.array(scores[:, 0] * is_identified),
        pa.LargeListArray.from_arrays(candidate_offsets, candidates),
    ]
