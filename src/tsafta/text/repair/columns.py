"""All encoding repairs, in order, for a whole Arrow column or for one text."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import replace_rows
from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.native.dtypes import Array, BoolArray, IndexArray
from tsafta.text.protected_spans import remove_code_spans
from tsafta.text.repair.escapes import decode_escapes
from tsafta.text.repair.indicators import REPLACEMENT, find_indicators, find_text_indicators
from tsafta.text.repair.markers import find_marked_rows
from tsafta.text.repair.mixed_scripts import repair_mixed_scripts
from tsafta.text.repair.mojibake import EncodingHint, is_undamaged, repair_mojibake
from tsafta.text.repair.private_use import restore_thai_marks
from tsafta.text.variants import find_mixed_script_rows


class RepairedColumn(NamedTuple):
    """The result of `repair_texts`.

    Attributes:
        texts: The whole column after the repairs.
        rows_by_edit: By edit code, the ascending indices of the texts that it changed.
        lossy_rows: The ascending indices of the texts that may have lost characters.
    """

    texts: pa.LargeStringArray
    rows_by_edit: dict[str, IndexArray]
    lossy_rows: IndexArray


def repair_texts(
    texts: pa.LargeStringArray, hint: EncodingHint, selected_mask: BoolArray
) -> RepairedColumn:
    """Apply every repair to the texts in `selected_mask`. Only prefiltered texts reach Python."""
    marked = find_marked_rows(texts, hint.fonts)
    rows_by_edit: dict[str, IndexArray] = {}

    def apply_repair(edit: str, repair: Callable[[str], str], rows: IndexArray) -> None:
        nonlocal texts
        rows = rows[selected_mask[rows]]
        originals = texts.take(rows).to_pylist()
        repaired = [repair(text) for text in originals]
        is_changed = np.array(
            [new != old for new, old in zip(repaired, originals, strict=True)], bool
        )
        rows_by_edit[edit] = rows[is_changed]
        texts = replace_rows(texts, rows[is_changed], to_large_string(repaired).filter(is_changed))

    apply_repair("escapes", decode_escapes, marked.escapes)
    indicators = find_indicators(texts) * selected_mask
    rows_by_edit["mojibake"], repaired_texts = repair_rows(texts, indicators, hint)
    texts = replace_rows(texts, rows_by_edit["mojibake"], repaired_texts)
    # Decoding can reveal damage that the markers did not show.
    decoded_rows = np.union1d(rows_by_edit["escapes"], rows_by_edit["mojibake"])
    apply_repair("private_use", restore_thai_marks, np.union1d(marked.private_use, decoded_rows))
    apply_repair("mixed_script", repair_mixed_scripts, find_mixed_script_rows(texts))
    apply_repair("legacy_font", partial(_repair_fonts, hint=hint), marked.legacy_font)
    lossy_rows = np.concatenate(
        [decoded_rows, np.flatnonzero(indicators & REPLACEMENT), marked.glyph_numbers]
    )
    return RepairedColumn(texts, rows_by_edit, np.unique(lossy_rows[selected_mask[lossy_rows]]))


def repair_text(text: str, hint: EncodingHint) -> str:
    """Apply the repairs of `repair_texts` to one text."""
    text = decode_escapes(text)
    if not text.isascii():
        if damage_bits := find_text_indicators(text):
            text = _keep_code(text, repair_mojibake(text, damage_bits, hint))
        text = repair_mixed_scripts(restore_thai_marks(text))
    return _repair_fonts(text, hint)


def _keep_code(text: str, repaired: str) -> str:
    """Return `text` if only its code differs in `repaired`: such mojibake is an example."""
    has_code = repaired != text and ("`" in text or "~~~" in text)
    return text if has_code and remove_code_spans(text) == remove_code_spans(repaired) else repaired


def _repair_fonts(text: str, hint: EncodingHint) -> str:
    return reduce(lambda text, font: font.repair_text(text), hint.fonts, text)


def repair_rows(
    texts: pa.LargeStringArray, indicators: Array, hint: EncodingHint
) -> tuple[IndexArray, pa.LargeStringArray]:
    """Repair the texts that have mojibake indicators.

    Args:
        texts: The column to repair.
        indicators: The result of `find_indicators`. A row whose value is 0 is skipped.
        hint: The legacy code pages and scripts of the texts' language.

    Returns:
        The indices of the rows that changed, in ascending order, and their new texts.
    """
    data, offsets = get_buffers(texts)
    rows = np.flatnonzero(indicators)
    repaired_by_row = {}
    for row, damage_bits in zip(rows.tolist(), indicators[rows].tolist(), strict=True):
        utf8 = data[offsets[row] : offsets[row + 1]]
        if not is_undamaged(utf8, damage_bits, hint):  # an undamaged text is never decoded
            text = str(utf8.data, "utf-8")
            repaired = _keep_code(text, repair_mojibake(text, damage_bits, hint, is_checked=True))
            if repaired != text:
                repaired_by_row[row] = repaired
    changed_rows = np.array(list(repaired_by_row), np.int64)
    return changed_rows, to_large_string(list(repaired_by_row.values()))
