"""Resource limits that reject pathological input before it exhausts memory or time."""

from tsafta.errors import UsageError

MAX_RECORD_BYTES = 128 << 20
MAX_FIELD_COUNT = 1000  # per record, and per group of records that are parsed together
MAX_NESTING_DEPTH = 200
MAX_ARCHIVE_DEPTH = 4  # archives inside archives
# Decoded data may exceed the allowance only within this ratio to its stored size.
MAX_EXPANSION_RATIO = 200
EXPANSION_ALLOWANCE_BYTES = 1 << 30


def check_record_size(byte_count: int, file_name: str) -> None:
    """Raise `UsageError` if a record of `byte_count` bytes exceeds `MAX_RECORD_BYTES`."""
    if byte_count > MAX_RECORD_BYTES:
        raise UsageError(
            f"{file_name} has a record of over {MAX_RECORD_BYTES >> 20} MB, the limit."
        )


def check_expansion(decoded_bytes: float, stored_bytes: int, file_name: str) -> None:
    """Raise `UsageError` if `decoded_bytes` exceeds both the allowance and the maximum ratio."""
    if decoded_bytes > max(EXPANSION_ALLOWANCE_BYTES, MAX_EXPANSION_RATIO * stored_bytes):
        raise UsageError(
            f"{file_name} decodes to over {EXPANSION_ALLOWANCE_BYTES >> 30} GB and over "
            f"{MAX_EXPANSION_RATIO} times its size, the limit. "
            "Drop its column of repeated values, or split the file."
        )


def check_unpacked_size(unpacked_bytes: int, stored_bytes: int) -> None:
    """Raise `OSError` if `unpacked_bytes` exceeds both the allowance and the maximum ratio.

    A `stored_bytes` of 0 is an unknown size, and always passes.
    """
    max_bytes = max(EXPANSION_ALLOWANCE_BYTES, MAX_EXPANSION_RATIO * stored_bytes)
    if stored_bytes and unpacked_bytes > max_bytes:
        raise OSError(f"it decompresses to over {MAX_EXPANSION_RATIO} times its size, the limit")


def check_field_count(field_count: int, file_name: str) -> None:
    """Raise `UsageError` if `field_count` exceeds `MAX_FIELD_COUNT`."""
    if field_count > MAX_FIELD_COUNT:
        raise UsageError(
            f"The records of {file_name} have over {MAX_FIELD_COUNT:,} different fields, "
            "the limit. Nest the ones that vary under one field."
        )
