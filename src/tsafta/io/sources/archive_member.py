"""Reading one member of a zip or tar file by its offset, without extracting it."""

import io
import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tsafta.io.sources.streams import STORED_BLOCK_BYTES

# `zipfile` raises `RuntimeError` for encryption and for an unsupported compression method.
ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    EOFError,
    RuntimeError,
    UnicodeDecodeError,
)
# The lengths of the name and of the extra field end a zip member's local header (APPNOTE 4.3.7).
_LOCAL_HEADER = struct.Struct("<26xHH")

MemberInfo = zipfile.ZipInfo | tarfile.TarInfo


def iter_member_blocks(archive_path: Path, member: MemberInfo) -> Iterator[bytes]:
    """Yield the content of `member`. The archive's index is not read, so the cost is O(member).

    Raises:
        OSError: The member is corrupt, or its compression method is unsupported.
    """
    try:
        with archive_path.open("rb") as file:
            if isinstance(member, zipfile.ZipInfo):
                file.seek(member.header_offset)
                file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), 1)
                content: io.BufferedIOBase = zipfile.ZipExtFile(file, "r", member)
            else:
                content = tarfile.ExFileObject(tarfile.TarFile(fileobj=file), member)
            yield from iter(partial(content.read, STORED_BLOCK_BYTES), b"")
    except ARCHIVE_ERRORS as error:
        raise OSError(str(error) or "its data ends early") from error
