import random
from itertools import product

from tsafta.text.utf8 import is_valid_utf8

# Both sides of every bound in the standard's table of well-formed sequences.
EDGES = bytes.fromhex("007f808f909fa0bfc0c1c2dfe0e1ecedeeeff0f1f3f4f5ff")


def is_decodable(data):
    return data.decode(errors="ignore").encode() == data


def test_is_valid_utf8_boundary_bytes_match_python_decoder():
    sequences = [bytes(sequence) for size in range(4) for sequence in product(EDGES, repeat=size)]
    sequences += [
        bytes(sequence) for sequence in product(b"\xf0\xf3\xf4\xf5", EDGES, b"\x7f\x80\xbf", EDGES)
    ]
    assert [
        sequence for sequence in sequences if is_valid_utf8(sequence) != is_decodable(sequence)
    ] == []


def test_is_valid_utf8_error_at_any_offset_is_detected():
    rng = random.Random(0)
    valid = ("ƙasa العربية ไทย 😀 " * 9).encode()
    assert is_valid_utf8(valid)
    for offset in range(len(valid)):
        changed = (
            valid[:offset] + bytes(rng.choices(EDGES, k=rng.randint(0, 2))) + valid[offset + 1 :]
        )
        assert is_valid_utf8(changed) == is_decodable(changed)
        assert is_valid_utf8(valid[:offset]) == is_decodable(valid[:offset])
