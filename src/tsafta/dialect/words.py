"""Tokenize texts for the dialect model, with character offsets and sentence boundaries."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.ragged import sum_by_row
from tsafta.arrow.strings import from_buffers, get_buffers
from tsafta.dialect.forms import fold_words
from tsafta.native.dtypes import Array, BoolArray, ByteArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned
from tsafta.native.primitives import decode_code_point
from tsafta.text.characters import NEWLINE, SPACE, STOP, load_character_table
from tsafta.text.tokenizer import scan_texts

# The boundary before a word, in ascending order of strength.
NO_BREAK, SENTENCE_BREAK, LINE_BREAK = range(3)
AT_SIGN, SLASH, LESS_THAN, GREATER_THAN = b"@/<>"


class Words(NamedTuple):
    """The dictionary-encoded words of a column, without handles, URLs and masks like `<EMAIL>`."""

    offsets: OffsetArray  # the words of each text
    # One item for each word.
    ids: Array  # its index in `written` and `forms`
    breaks: ByteArray
    starts: Array  # in characters, including the punctuation that is attached to the word
    ends: Array
    # One item for each distinct word.
    written: pa.LargeStringArray
    forms: pa.LargeStringArray  # from `fold_words`


class _WordBuffers(NamedTuple):
    """The output of `_locate_words`. The last four fields are those of `Words`."""

    data: ByteArray  # the words as an Arrow string array
    data_offsets: OffsetArray
    offsets: OffsetArray
    breaks: ByteArray
    starts: Array
    ends: Array


def find_words(texts: pa.LargeStringArray) -> Words:
    """Tokenize a column of texts."""
    scan = scan_texts(texts)
    capacity = len(scan.word_starts)
    buffers = _WordBuffers(
        data=np.empty(scan.word_sizes.sum(), np.uint8),
        data_offsets=np.zeros(capacity + 1, np.int64),
        offsets=np.zeros(len(texts) + 1, np.int64),
        breaks=np.empty(capacity, np.uint8),
        starts=np.empty(capacity, np.int32),
        ends=np.empty(capacity, np.int32),
    )
    data, text_offsets = get_buffers(texts)
    kinds = load_character_table().kinds
    _locate_words(
        data, text_offsets, scan.word_offsets, scan.word_starts, scan.word_sizes, kinds, buffers
    )
    count = int(buffers.offsets[-1])
    encoded = from_buffers(buffers.data, buffers.data_offsets[: count + 1]).dictionary_encode()
    return Words(
        offsets=buffers.offsets,
        ids=encoded.indices.to_numpy(writable=True, zero_copy_only=False),
        breaks=buffers.breaks[:count],
        starts=buffers.starts[:count],
        ends=buffers.ends[:count],
        written=encoded.dictionary,
        forms=fold_words(encoded.dictionary),
    )


def detect_scripts(forms: pa.LargeStringArray) -> Array:
    """Return the index in `script_names` of each form's first letter, or 0 if it has none."""
    scan = scan_texts(pc.utf8_ltrim(forms, "0123456789"))
    return np.append(scan.word_scripts, 0)[scan.word_offsets[:-1]] * (scan.word_counts > 0)


def is_informative(words: Words) -> BoolArray:
    """Return a mask of the words that are not neutral between languages."""
    return (pc.binary_length(words.forms).to_numpy() > 0)[words.ids]


def count_informative_words(words: Words, offsets: OffsetArray) -> Array:
    """Count the informative words in each span that `offsets` delimit."""
    return sum_by_row(is_informative(words), offsets)


@compile_kernel
def _locate_words(
    data: ByteArray,
    text_offsets: OffsetArray,
    word_offsets: OffsetArray,
    word_starts: Array,
    word_sizes: Array,
    kinds: Array,
    buffers: _WordBuffers,
) -> None:
    """Run a state machine over the separators between the words of a `Scan`.

    A token is a maximal sequence without whitespace. `offset` is in bytes, and `position`,
    `token_start` and `previous_token_end` are in characters.
    """
    output, output_offsets, offsets, breaks, starts, ends = buffers
    count = output_size = 0
    for row in range(len(text_offsets) - 1):
        offset, text_end = text_offsets[row], text_offsets[row + 1]
        position = token_start = previous_token_end = 0
        boundary, after_stop, in_address, after_space = LINE_BREAK, False, False, False
        # The extra iteration consumes the separator after the last word.
        for word in range(word_offsets[row], word_offsets[row + 1] + 1):
            is_word = word < word_offsets[row + 1]
            word_start = text_offsets[row] + word_starts[word] if is_word else text_end
            previous = 0
            while offset < word_start:
                code_point, size = decode_code_point(data, offset)
                kind = kinds[to_unsigned(code_point)]
                if kind == SPACE or kind == NEWLINE:  # noqa: SIM109
                    if token_start != position:
                        previous_token_end = position
                    token_start, in_address, after_space = position + 1, False, True
                    strength = LINE_BREAK if kind == NEWLINE else SENTENCE_BREAK * after_stop
                    boundary = max(boundary, strength)
                after_stop |= kind == STOP
                in_address |= code_point == AT_SIGN or code_point == previous == SLASH
                previous, offset, position = code_point, offset + size, position + 1
            if not is_word:
                if count > offsets[row]:
                    ends[count - 1] = previous_token_end if token_start == position else position
                break

            word_end, word_position = word_start + word_sizes[word], position
            # `Scan` truncates the size of a very long word, possibly inside a character.
            while word_end < text_end and data[to_unsigned(word_end)] & 0xC0 == 0x80:
                word_end -= 1
            is_mask = (
                previous == LESS_THAN
                and word_end < text_end
                and data[to_unsigned(word_end)] == GREATER_THAN
            )
            for index in range(word_start, word_end):
                output[to_unsigned(output_size + index - word_start)] = data[to_unsigned(index)]
                position += data[to_unsigned(index)] & 0xC0 != 0x80
            offset, after_stop = word_end, False
            if in_address or is_mask:
                continue
            if count == offsets[row]:
                starts[count] = 0
            elif after_space:
                starts[count], ends[count - 1] = token_start, previous_token_end
            else:
                starts[count] = ends[count - 1] = word_position
            output_size += word_end - word_start
            breaks[count], output_offsets[count + 1] = boundary, output_size
            count, boundary, after_space = count + 1, NO_BREAK, False
        offsets[row + 1] = count
