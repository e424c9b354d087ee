"""On-disk cache of compiled kernels, keyed by everything that their machine code depends on.

Numba's own key covers only the kernel's source file. It misses a changed helper or constant in
another module, and it does not distinguish builds with `NUMBA_BOUNDSCHECK`.
"""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from enum import Enum, EnumMeta
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numpy as np
from numba.core import config, types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

# Members of these packages are identified by name. Numba checks its own version on load.
LIBRARY_PACKAGES = frozenset({"numba", "llvmlite", "numpy", *sys.stdlib_module_names})
SCALAR_TYPES = (int, float, complex, str, bytes, Enum, np.generic, np.dtype)


class KernelCache(FunctionCache):
    """Stores each specialization of a kernel in a file that is named after its fingerprint."""

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The base class initializes the whole compiler here, which takes 0.3 s per process.
        # Loading machine code needs only the runtime.
        rtsys.initialize(context)
        self._select_file(signature)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        self._select_file(signature)
        super().save_overload(signature, compile_result)

    def _select_file(self, signature: Any) -> None:
        fingerprint = compute_fingerprint(self._dispatcher, signature)
        filename = f"{self._py_func.__name__}-{fingerprint}.{sys.implementation.cache_tag}"
        self._cache_file = IndexDataCacheFile(self.cache_path, filename, source_stamp=fingerprint)


def compute_fingerprint(kernel: Any, argument_types: Sequence[Any]) -> str:
    """Hash a kernel's bytecode, its transitive dependencies and the bounds-check setting.

    Args:
        kernel: A function that `compile_kernel` returned.
        argument_types: The Numba types of one specialization.
    """
    inputs = (config.BOUNDSCHECK, kernel, tuple(argument_types))  # type: ignore[attr-defined]
    tokens = list(_iter_tokens(inputs, names=(), visited=set()))
    return hashlib.blake2b(repr(tokens).encode(), digest_size=10).hexdigest()


def _iter_tokens(value: Any, names: Sequence[str], visited: set[Any]) -> Iterator[Any]:
    """Describe `value` with tokens whose `repr` is the same in every process.

    Args:
        value: A constant, function, module or Numba type that a kernel refers to.
        names: The identifiers in the referring code. They select the attributes of a module.
        visited: The functions and modules that are already described.
    """
    if value is None or isinstance(value, SCALAR_TYPES):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.blake2b(value.tobytes()).digest()
    elif isinstance(value, frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _iter_tokens(item, names, visited)
    elif isinstance(value, types.BaseTuple):
        if named_tuple_class := getattr(value, "instance_class", None):
            yield from _iter_tokens(named_tuple_class, names, visited)
        yield from _iter_tokens(tuple(cast(Any, value)), names, visited)
    elif isinstance(value, types.Type):
        yield str(value)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        yield from _iter_tokens(value.co_consts, names, visited)
    elif isinstance(value, EnumMeta):
        yield list(value)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if not _is_library(value.__name__) and (value, names) not in visited:
            visited.add((value, names))
            yield from _iter_tokens(tuple(map(vars(value).get, names)), names, visited)
    elif isinstance(value, FunctionType):
        yield from _iter_function_tokens(value, visited)
    elif hasattr(value, "__wrapped__"):  # a compiled function or an intrinsic
        if isinstance(value, Dispatcher):
            yield sorted(value.targetoptions.items())
        yield from _iter_tokens(value.__wrapped__, names, visited)
    else:  # a class or a built-in function
        attributes = ("__module__", "__name__", "_fields", "_field_defaults")
        yield [getattr(value, attribute, None) for attribute in attributes]


def _iter_function_tokens(function: FunctionType, visited: set[Any]) -> Iterator[Any]:
    yield function.__module__, function.__qualname__
    if _is_library(function.__module__) or function in visited:
        return
    visited.add(function)
    names = tuple(_iter_names(function.__code__))
    global_values = tuple(map(function.__globals__.get, names))
    closure_values = tuple(cell.cell_contents for cell in function.__closure__ or ())
    dependencies = (function.__code__, function.__defaults__, global_values, closure_values)
    yield from _iter_tokens(dependencies, names, visited)


def _iter_names(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names of `code` and of the functions nested in it."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_names(constant)


def _is_library(module_name: str) -> bool:
    return module_name.partition(".")[0] in LIBRARY_PACKAGES
