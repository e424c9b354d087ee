"""Decorators that compile kernels with Numba, and the integer casts that kernels use.

A kernel may use compiled functions and constants of any module: `cache.py` recompiles it when one
of them changes. To debug a kernel, set `NUMBA_DISABLE_JIT=1` (see `interpreter.py`), or
`NUMBA_BOUNDSCHECK=1` to turn an out-of-range index into an `IndexError`.
"""

import multiprocessing
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import config, event

from tsafta.native.cache import KernelCache
from tsafta.native.interpreter import cast_integer, interpret_helper, interpret_kernel

Function = TypeVar("Function", bound=Callable[..., Any])

IS_JIT_DISABLED = bool(config.DISABLE_JIT)  # type: ignore[attr-defined]

# Wrapping casts to 64 bits. `data[to_unsigned(i)]` omits Numba's check for a negative index.
to_unsigned: Any = partial(cast_integer, np.uint64) if IS_JIT_DISABLED else np.uint64
to_signed: Any = partial(cast_integer, np.int64) if IS_JIT_DISABLED else np.int64


class _CompilationNotice(event.Listener):
    """Prints once, in the main process, why the first run is slow."""

    is_printed = False

    def on_start(self, compile_event: event.Event) -> None:
        is_own_kernel = compile_event.data["dispatcher"].py_func.__module__.startswith("tsafta.")
        if is_own_kernel and not self.is_printed and multiprocessing.parent_process() is None:
            self.is_printed = True
            print("First use: compiling for this machine. Later runs skip this.", file=sys.stderr)

    def on_end(self, compile_event: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())


def compile_kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache the machine code on disk."""
    if IS_JIT_DISABLED:
        return cast(Function, interpret_kernel(function))
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no cache directory is writable: every process compiles
        dispatcher._cache = KernelCache(dispatcher)
    return cast(Function, dispatcher)


def compile_helper(function: Function) -> Function:
    """Compile a function that only kernels call and that allocates no array.

    It gets no Python wrapper, which halves the compile time, and no reference counting.
    """
    if IS_JIT_DISABLED:
        return cast(Function, interpret_helper(function))
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))
