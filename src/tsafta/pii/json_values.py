"""Mask personal data in a column of JSON texts, and preserve all other bytes."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.native.dtypes import Array
from tsafta.pii.embedded_json import ESCAPED_DOCUMENT, NESTED_ESCAPE
from tsafta.pii.field_names import FieldClass, Role, classify_field
from tsafta.pii.json_spans import find_string_bounds
from tsafta.pii.keys import (
    CARD_DIGITS,
    MAX_PERSONAL_NUMBER,
    MIN_NAMED_NUMBER,
    MIN_PERSONAL_NUMBER,
    build_phone_pattern,
    find_personal_numbers,
    mask_keys,
    mask_names,
)
from tsafta.pii.masker import Masker, mask_named_value
from tsafta.pii.normalization import PiiKind
from tsafta.text.masks import MASK_PATTERN
from tsafta.text.snippets import edit_rows, extract_snippets, find_rows_at

JSON_TOKEN = re.compile(
    r'"(?P<string>[^"\\]*+(?:\\.[^"\\]*+)*)"(?P<colon>\s*+:)?|(?P<number>-?\d[\d.eE+-]*+)|[\[\]{}]'
)


def mask_json(masker: Masker, values: pa.LargeStringArray, field_class: FieldClass) -> pa.Array:
    """Mask string literals without unescaping them, so that all other bytes are preserved."""
    bounds = find_string_bounds(values)
    literals = extract_snippets(values, bounds)
    data, offsets = get_buffers(values)
    rows = find_rows_at(values, bounds[::2])
    next_offsets = bounds[1::2] + 1
    # A literal is a key unless it ends the value, or a delimiter follows it.
    is_name = next_offsets < offsets[rows + 1]
    is_name[is_name] = ~np.isin(data[next_offsets[is_name]], list(b",]}"))
    names = literals.filter(is_name).dictionary_encode()
    raw_names = names.dictionary.to_pylist()
    classes = [_classify_json_name(name) for name in raw_names]

    # Column kernels select the rows that can change; only those are tokenized in Python.
    is_selected = _find_number_candidates(masker, values, field_class)
    if isinstance(field_class, PiiKind):
        is_selected |= np.diff(offsets) > 0
    masked_names = _find_changes(names.dictionary, to_large_string(mask_names(masker, raw_names)))
    is_personal_name = [
        isinstance(name_class, PiiKind) or name in masked_names
        for name, name_class in zip(raw_names, classes, strict=True)
    ]
    is_selected[rows[is_name][np.array(is_personal_name, bool)[names.indices.to_numpy()]]] = True
    masked_prose: dict[str, str] = {}
    masked_keys: dict[str, str] = {}
    if field_class is Role.KEY and not raw_names:
        masked_keys = _find_changes(literals, mask_keys(masker, literals))
    else:
        masked_prose = _mask_literals(masker, literals)
        if Role.KEY in (field_class, *classes):  # a value with spaces is prose in any field
            keys = literals.filter(pc.invert(pc.match_substring(literals, " ")))
            masked_keys = {text: masked for text, masked in masked_prose.items() if " " in text}
            masked_keys |= _find_changes(keys, mask_keys(masker, keys))
    if changed := [*masked_prose, *masked_keys]:
        is_selected[rows[np.asarray(pc.is_in(literals, to_large_string(changed)))]] = True
    editor = partial(_mask_json_value, masker, field_class, masked_names, masked_prose, masked_keys)
    return edit_rows(values, np.flatnonzero(is_selected), editor).texts


def _mask_literals(masker: Masker, literals: pa.LargeStringArray) -> dict[str, str]:
    """Map each literal with personal data to its masked form, in which JSON stays valid."""
    changes = _find_changes(literals, masker.mask_column(literals).texts)
    nested = literals.filter(pc.match_substring(literals, "\\\\"))
    nested = nested.filter(pc.match_substring_regex(nested, NESTED_ESCAPE))
    for literal in {*changes, *nested.to_pylist()}:
        if re.search(ESCAPED_DOCUMENT, literal) and (result := masker.mask_literal(literal))[1]:
            changes[literal] = result[0]
    return changes


def _find_changes(texts: pa.LargeStringArray, masked: pa.LargeStringArray) -> dict[str, str]:
    """Map each text that masking changed to its masked form."""
    if masked is texts:
        return {}
    is_changed = pc.not_equal(texts, masked)
    return dict(
        zip(*(part.filter(is_changed).to_pylist() for part in (texts, masked)), strict=True)
    )


def _find_number_candidates(
    masker: Masker, values: pa.LargeStringArray, field_class: FieldClass
) -> Array:
    """Return a mask of the JSON values with a number that may be a phone or card number."""
    digits = build_phone_pattern(masker) + ("" if field_class is Role.KEY else f"|{CARD_DIGITS}")
    number = rf"(?:{digits})(?:\.0+)?|\d\.\d{{8,15}}[eE]\+?(?:0?9|1[0-5])"
    matches = pc.match_substring_regex(values, rf"(?:^|[\[:,])\s*(?:{number})\s*(?:$|[,\]}}])")
    return matches.fill_null(False).to_numpy(zero_copy_only=False, writable=True)


def _classify_json_name(name: str, enclosing: FieldClass = None) -> FieldClass:
    decoded = json.loads(f'"{name}"', strict=False) if "\\" in name else name
    return classify_field(decoded, enclosing)


def _mask_json_value(
    masker: Masker,
    field_class: FieldClass,
    masked_names: Mapping[str, str],
    masked_prose: Mapping[str, str],
    masked_keys: Mapping[str, str],
    value: str,
) -> tuple[str, int]:
    """Mask each token of one JSON value by its field's class, and keep masked names distinct."""
    class_stack, current_class = [field_class], field_class
    name_counts: Counter[str] = Counter()

    def mask_token(token: re.Match[str]) -> str:
        nonlocal current_class
        if token["colon"]:
            current_class = _classify_json_name(token["string"], class_stack[-1])
            name = masked_names.get(token["string"], token["string"])
            name_counts[name] += bool(MASK_PATTERN.search(name))
            suffix = f" {name_counts[name]}" if name_counts[name] > 1 else ""
            return f'"{name}{suffix}"{token["colon"]}'
        if token[0] in "[{":
            class_stack.append(current_class)
        elif token[0] in "]}":
            current_class = class_stack.pop()
        elif token["number"]:
            return "null" if _is_personal_number(masker, token[0], current_class) else token[0]
        else:
            masked = masked_keys if current_class is Role.KEY else masked_prose
            text = masked.get(token["string"], token["string"])
            if isinstance(current_class, PiiKind):
                text, _ = mask_named_value(text, current_class)
            return f'"{text}"'
        return token[0]

    masked = JSON_TOKEN.sub(mask_token, value)
    return masked, masked != value


def _is_personal_number(masker: Masker, token: str, field_class: FieldClass) -> bool:
    number = float(token)
    if isinstance(field_class, PiiKind):
        return number >= MIN_NAMED_NUMBER
    if field_class is Role.MEASUREMENT or not MIN_PERSONAL_NUMBER <= number < MAX_PERSONAL_NUMBER:
        return False
    digits = to_large_string([str(int(Decimal(token)))])
    return number.is_integer() and bool(
        find_personal_numbers(masker, digits, field_class is Role.KEY)[0]
    )
