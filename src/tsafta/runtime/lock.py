"""An exclusive lock on a directory, which a killed process does not keep."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from tsafta.runtime.storage import Storage

LOCK_FILE = "lock"
HEARTBEAT_SECONDS = 2.0
MAX_MISSED_HEARTBEATS = 5  # after which a lease has expired


class LockHeldError(Exception):
    """Another process holds the lock."""


def lock_directory(directory: Storage) -> AbstractContextManager[Any]:
    """Lock `directory` for the duration of a `with` block.

    Raises:
        LockHeldError: A running process holds the lock.
    """
    if not directory.is_local:
        return _acquire_lease(directory)
    from filelock import FileLock, Timeout

    try:
        # The operating system releases this lock when the process dies.
        return FileLock(directory.get_path(LOCK_FILE)).acquire(blocking=False)
    except Timeout:
        raise LockHeldError from None


@contextmanager
def _acquire_lease(directory: Storage) -> Iterator[None]:
    """Hold a lease on an object store, which has no locks.

    The holder rewrites the lock file at each heartbeat, so no clocks need to be synchronized.
    """
    token, released = uuid.uuid4().hex.encode(), threading.Event()
    try:
        directory.make_directory()
        directory.filesystem.pipe_file(directory.get_path(LOCK_FILE), token, mode="create")
    except OSError:  # stores raise different errors for an existing file
        if not directory.exists(LOCK_FILE):
            raise
        _check_lease_unchanged(directory, directory.read(LOCK_FILE), MAX_MISSED_HEARTBEATS)
        directory.write(LOCK_FILE, token)
        _check_lease_unchanged(
            directory, token, 1
        )  # another run may have waited for the same lease

    def send_heartbeats() -> None:
        while not released.wait(HEARTBEAT_SECONDS):
            with suppress(Exception):  # the run's own requests report an unreachable store
                directory.write(LOCK_FILE, uuid.uuid4().hex.encode())

    heartbeat_thread = threading.Thread(target=send_heartbeats, daemon=True)
    heartbeat_thread.start()
    try:
        yield
    finally:
        released.set()
        heartbeat_thread.join()
        directory.delete(LOCK_FILE)


def _check_lease_unchanged(directory: Storage, expected_token: bytes, heartbeat_count: int) -> None:
    """Raise `LockHeldError` if the lock file changes within `heartbeat_count` heartbeats."""
    for _ in range(heartbeat_count):
        time.sleep(HEARTBEAT_SECONDS)
        with suppress(FileNotFoundError):
            if directory.read(LOCK_FILE) != expected_token:
                raise LockHeldError
