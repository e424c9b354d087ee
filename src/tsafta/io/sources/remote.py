"""Remote input through fsspec, and the `fineweb2:` shorthand for FineWeb-2 on the Hub."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from glob import has_magic
from importlib.util import find_spec
from typing import IO, Any, cast

from tsafta.errors import TransferError, TsaftaError, UsageError, build_missing_extra_error
from tsafta.io.sources.ranges import FileIndex, RangeFile, fetch_index
from tsafta.io.sources.streams import STORED_BLOCK_BYTES
from tsafta.redaction import strip_credentials

FINEWEB2 = "fineweb2:"
FINEWEB2_DATA = "hf://datasets/HuggingFaceFW/fineweb-2/data"
# Labels of tsafta and of FLORES-200 for which FineWeb-2 has another subset name.
FINEWEB2_ALIASES = {
    "ajp_Arab": "apc_Arab",
    "est_Latn": "ekk_Latn",
    "grn_Latn": "gug_Latn",
    "hmn_Latn": "mww_Latn",
    "kon_Latn": "kng_Latn",
    "pes_Arab": "fas_Arab",
    "prs_Arab": "fas_Arab",
    "tgl_Latn": "fil_Latn",
    "yue_Hant": "yue_Hani",
    "zho_Hans": "cmn_Hani",
    "zho_Hant": "cmn_Hani",
}
HTTP_SCHEMES = ("http://", "https://")
SOCKET_TIMEOUT_SECONDS = 60
PERMANENT_ERROR_STATUSES = (401, 403, 404, 410)
# By name, because botocore is an optional dependency.
MISSING_CREDENTIALS_ERRORS = ("NoCredentialsError", "PartialCredentialsError")

Listing = dict[str, dict[str, Any]]  # fsspec's file metadata, by URL

# Optional `user:password@`, a host name, and a path or a query.
_URL_WITHOUT_SCHEME = re.compile(r"\s*([^/:@\s]+:[^@\s]*@)?[\w-]+(\.[\w-]+)+(:\d+)?(/|\?[^/]*=)")

# The index of the file that was opened last, by URL, size and version. Consecutive shards read
# the same file, and the footer of a FineWeb-2 file describes thousands of row groups.
_index_cache: dict[tuple[str, int, str], FileIndex] = {}

log = logging.getLogger("tsafta")


def list_remote(url: str) -> tuple[Listing, str | None]:
    """List the files that a URL, a directory URL or a glob pattern denotes.

    Returns:
        The listing, and the URL of its root directory; None if `url` is a single file.
    """
    with _convert_client_errors():
        filesystem, path = _resolve_url(url)
        # In HTTP, `?` is not a wildcard and there are no directories.
        if url.startswith(HTTP_SCHEMES):
            return {url: filesystem.info(path)}, None
        if not has_magic(path) and filesystem.isfile(path):
            return {url: filesystem.info(path)}, None
        entries = (filesystem.glob if has_magic(path) else filesystem.find)(path, detail=True)
    root = re.split(r"[^/]*[*?[]", path)[0].rstrip("/")
    root_url = re.split(r"[^/]*[*?[]", url)[0].rstrip("/")  # keeps the host, which paths may lack
    files = {
        f"{root_url}/{name.removeprefix(root).lstrip('/')}": info
        for name, info in entries.items()
        if info["type"] == "file"
    }
    return files, root_url


def list_fineweb2(label: str) -> Listing:
    """List the training files of a subset; its test split is left for testing.

    Args:
        label: A subset name, or a key of `FINEWEB2_ALIASES`, with an optional `_removed` suffix.
    """
    if not (match := re.fullmatch(r"([a-z]{3}_[A-Z][a-z]{3})(_removed|)", label)):
        raise UsageError(f"{FINEWEB2}{label} names no subset. Write it as in {FINEWEB2}uzn_Latn.")
    files, _ = list_remote(f"{FINEWEB2_DATA}/{label}/train")
    if not files and (alias := FINEWEB2_ALIASES.get(match[1])):
        log.warning("FineWeb-2 has no subset %s; reading %s.", label, alias + match[2])
        return list_fineweb2(alias + match[2])
    return {url: info for url, info in files.items() if url.endswith(".parquet")}


def fetch_current_info(url: str) -> dict[str, Any]:
    """Return the store's metadata for a file, bypassing fsspec's listing cache."""
    with _convert_client_errors():
        filesystem, path = _resolve_url(url)
        filesystem.invalidate_cache()
        return filesystem.info(path)


def get_checksum(info: dict[str, Any]) -> tuple[str, str] | None:
    """Return the algorithm and value of the checksum in fsspec metadata, if there is one."""
    if info.get("lfs"):  # on the Hub
        return "sha256", info["lfs"]["sha256"]
    keys = ("Digest", "Content-MD5", "md5Hash", "crc32c", "blob_id", "ETag", "etag")
    return next(((key.lower(), str(info[key])) for key in keys if info.get(key)), None)


def get_version(info: dict[str, Any]) -> str:
    """Return a string that changes with the file: its checksum, or else a timestamp."""
    dates = (info.get(key) for key in ("mtime", "LastModified", "Last-Modified", "created"))
    return str(get_checksum(info) or next(filter(None, dates), ""))


def redact_url(url: str) -> str:
    """Remove the user name, password, query and fragment from a URL, for ids and messages.

    Args:
        url: A URL of any scheme, an fsspec chain (`zip://a::https://...`), or a URL without a
            scheme that starts with a host name. A local path is returned unchanged.
    """
    is_url = "://" in url.removeprefix("file://") or _URL_WITHOUT_SCHEME.match(url)
    return strip_credentials(url, is_url=True) if is_url else url


def iter_remote_blocks(url: str, size: int) -> Iterator[bytes]:
    """Stream a remote file of `size` bytes.

    Raises:
        TransferError: The transfer failed or was incomplete, and a retry may succeed.
    """
    with _wrap_transfer_errors(url):
        filesystem, path = _resolve_url(url)
        streaming_options = {"block_size": 0} if url.startswith((*HTTP_SCHEMES, "hf://")) else {}
        with filesystem.open(path, "rb", **streaming_options) as file:
            for block in iter(partial(file.read, STORED_BLOCK_BYTES), b""):
                size -= len(block)
                yield block
        if size > 0:  # a response without Content-Length can end early without an error
            raise EOFError


def open_ranges(url: str, size: int) -> IO[bytes] | None:
    """Open a file for range requests; return None if its server does not support them."""
    with _wrap_transfer_errors(url):
        filesystem, path = _resolve_url(url)
        file = filesystem.open(path, "rb", cache_type="none")
        if not file.seekable() or not file.size:
            file.close()
            return None
        size, version = file.size, get_version(getattr(file, "details", {}))

    def fetch_range(start: int, end: int) -> bytes:
        """Raise `TransferError` for a short response, which a reader would take for corruption."""
        with _wrap_transfer_errors(url):
            file.seek(start)
            try:
                content = file.read(end - start)
            except ValueError as error:  # fsspec's error for a response that ignores the range
                raise _RangesUnsupportedError(f"{redact_url(url)} ignores ranges.") from error
            if len(content) < end - start:
                raise EOFError
            return content

    key = (url, size, version)
    if not (version and (index := _index_cache.get(key))):
        try:
            index = fetch_index(fetch_range, size)
        except _RangesUnsupportedError:
            return None
        _index_cache.clear()
        _index_cache[key] = index
    return cast(IO[bytes], RangeFile(fetch_range, size, index))


class _RangesUnsupportedError(TransferError):
    """The server answered a range request with the whole file."""


def _resolve_url(url: str) -> tuple[Any, str]:
    import fsspec

    if url.startswith(("s3://", "s3a://")) and not find_spec("s3fs"):
        raise build_missing_extra_error("s3", f"Reading {redact_url(url)}")
    if not url.startswith(HTTP_SCHEMES):
        return fsspec.url_to_fs(url)
    from aiohttp import ClientTimeout

    # By default aiohttp gives a whole download five minutes, and ignores proxy settings.
    timeout = ClientTimeout(sock_connect=SOCKET_TIMEOUT_SECONDS, sock_read=SOCKET_TIMEOUT_SECONDS)
    return fsspec.filesystem("http", client_kwargs={"timeout": timeout, "trust_env": True}), url


@contextmanager
def _convert_client_errors() -> Iterator[None]:
    """Convert a storage client's exception, or its cause, to `OSError` without credentials."""
    try:
        yield
    except TsaftaError:
        raise
    except Exception as error:
        cause = error.__cause__ or error
        if type(cause).__name__ in MISSING_CREDENTIALS_ERRORS:
            raise PermissionError(
                "no complete S3 credentials were found. Set AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; for a public bucket, set "
                "FSSPEC_S3_ANON=true"
            ) from None
        message = strip_credentials(str(cause))
        raise OSError(message or type(cause).__name__) from cause


@contextmanager
def _wrap_transfer_errors(url: str) -> Iterator[None]:
    """Treat errors as transient (`TransferError`), except for missing files and denied access."""
    try:
        with _convert_client_errors():
            yield
    except OSError as error:
        cause = error.__cause__ or error
        # Aiohttp puts the status on the error itself.
        response = getattr(cause, "response", cause)
        status = getattr(response, "status_code", None) or getattr(response, "status", None)
        if status in PERMANENT_ERROR_STATUSES or isinstance(
            cause, FileNotFoundError | PermissionError
        ):
            raise
        reason = f"status {status}" if status else type(cause).__name__
        raise TransferError(
            f"The download of {redact_url(url)} was interrupted ({reason})."
        ) from None
