"""Interpreter and allocator settings for the processes that tsafta owns."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

# The data is in arrays, so most garbage collections would only traverse imported modules.
ALLOCATIONS_PER_COLLECTION = 200_000
MALLOC_TRIM_THRESHOLD = 128 << 20
MALLOC_MMAP_THRESHOLD = 32 << 20  # glibc's maximum
MIMALLOC_PURGE_DELAY_MS = 1000
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # as in malloc.h
# Workers are idle while the driver's queue threads wait for the GIL.
SWITCH_INTERVAL_SECONDS = 0.0005


def configure_process() -> None:
    """Configure the command's process or a local worker. Never call it in a user's process."""
    # Each worker has one core, and a pool of idle threads takes time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", str(MIMALLOC_PURGE_DELAY_MS))  # Arrow's allocator
    # By default glibc unmaps each shard's arrays, which costs page faults in the next shard.
    _call_glibc("mallopt", M_TRIM_THRESHOLD, MALLOC_TRIM_THRESHOLD)
    _call_glibc("mallopt", M_MMAP_THRESHOLD, MALLOC_MMAP_THRESHOLD)
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    atexit.register(gc.freeze)  # skip the garbage collection at exit
    import pyarrow as pa

    # Arrow tries to import pandas once, on first use. That import takes longer than a small run.
    sys.meta_path.insert(0, finder := _PandasImportBlocker())
    pa.array([])
    sys.meta_path.remove(finder)


def freeze_imported_objects() -> None:
    """Exclude all existing objects from garbage collection, if modules were imported since."""
    _freeze_objects(len(sys.modules))


@cache
def _freeze_objects(module_count: int) -> None:
    gc.freeze()


def release_freed_memory() -> None:
    """Return free memory to the system: Arrow and NumPy cannot reuse each other's."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)


@contextmanager
def defer_garbage_collection() -> Iterator[None]:
    """Raise the garbage collection threshold temporarily. This is safe in a user's process."""
    thresholds = gc.get_threshold()
    gc.set_threshold(thresholds[0] and max(thresholds[0], ALLOCATIONS_PER_COLLECTION))
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


class _PandasImportBlocker:
    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
