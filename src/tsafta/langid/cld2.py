"""Google's Compact Language Detector 2 as a backend. Its scores are fractions of the text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.langid.external import ExternalIdentifier, import_extra
from tsafta.langid.prediction import UNKNOWN
from tsafta.native.dtypes import FloatArray, IndexArray

# CLD2 raises an error on control characters and noncharacters.
INVALID_CHARACTER_PATTERN = (
    r"[\p{Cc}\x{FDD0}-\x{FDEF}"
    + "".join(rf"\x{{{plane:X}FFFE}}\x{{{plane:X}FFFF}}" for plane in range(17))
    + "]"
)
RETIRED_CODES = {"iw": "he", "jw": "jv", "bh": "bho", "sr-ME": "sr"}


class Cld2(ExternalIdentifier):
    """The `cld2` backend. Label 0 is `und`."""

    def __init__(self) -> None:
        self._library = import_extra("pycld2", "cld2")
        code_by_name = dict(self._library.LANGUAGES)
        names = self._library.DETECTED_LANGUAGES
        codes = [code_by_name[name] for name in names if not name.startswith("X_")]
        self._label_indices = {code: index for index, code in enumerate(codes, 1)}
        super().__init__([UNKNOWN, *(RETIRED_CODES.get(code, code) for code in codes)])

    def predict_top_k(self, texts: pa.LargeStringArray, k: int) -> tuple[IndexArray, FloatArray]:
        label_indices, scores = np.zeros((len(texts), k), np.int64), np.zeros((len(texts), k))
        valid_texts = pc.replace_substring_regex(texts, INVALID_CHARACTER_PATTERN, " ")
        for row, text in enumerate(valid_texts.to_pylist()):
            _, _, candidates = self._library.detect(text, isPlainText=True, bestEffort=True)
            for rank, (_, code, percent, _) in enumerate(candidates[:k]):
                label_indices[row, rank] = self._label_indices.get(code, 0)
                scores[row, rank] = percent / 100
        return label_indices, scores
