"""Mask, in a line that failed to parse, the numbers that only a field name identifies."""

import re

from tsafta.pii.field_names import MAX_NAME_LENGTH, infer_pii_kind
from tsafta.pii.masker import mask_all_numbers, mask_named_value
from tsafta.pii.normalization import PiiKind

KEY = re.compile(rf"""["']([^"'\\]{{1,{MAX_NAME_LENGTH}}})["']\s*+:\s*+""")
VALUE = re.compile(r""""[^"]*+|'[^']*+|\[[^\]]*+|\{[^}]*+|[^,}]*+""")
# In a row with shifted cells, any cell may belong to a column such as `phone`.
NUMBER_CELL = re.compile(
    r"""(?<![^,;\t|"])[ '(+A-Z]{0,4}\d(?:[ ().-]{0,2}\d){7,}[ A-Z]{0,3}(?![^,;\t|"])"""
)


def mask_unparsed_line(line: str) -> str:
    """Mask JSON values by their keys or, in a delimited row, every cell that is a long number."""
    if not line.lstrip().startswith(("{", "[")):
        return NUMBER_CELL.sub(lambda cell: _mask_cell(cell[0]), line)
    parts, previous_end = [], 0
    for key in KEY.finditer(line):
        if key.start() >= previous_end and (kind := infer_pii_kind(key[1])):
            value = VALUE.match(line, key.end())
            assert value
            parts += [line[previous_end : key.end()], mask_named_value(value[0], kind)[0]]
            previous_end = value.end()
    return "".join([*parts, line[previous_end:]])


def _mask_cell(cell: str) -> str:
    has_dial_prefix = cell.strip(" '(")[0] in "0+"
    return mask_all_numbers(cell, PiiKind.PHONE if has_dial_prefix else PiiKind.ID)[0]
