"""Runs kernels as Python, with Numba's arithmetic, when `NUMBA_DISABLE_JIT=1` is set.

Numba widens integer operands to 64 bits, wraps on overflow and truncates on a store into an array.
Python and NumPy scalars do not: `data[i] << 8` is 0 for a uint8. So the operators and the stores
of a kernel are replaced by calls to this module. File names and line numbers are preserved, so
breakpoints, tracebacks and coverage work.
"""

import ast
import copy
import inspect
import operator
import sys
import textwrap
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

import numpy as np

MODULE_ALIAS = "_tsafta_interpreter"  # the global through which rewritten code calls this module
# By `ast` class: the function of `a + b`, and that of `a += b`.
BINARY_OPERATORS: dict[str, Any] = {
    "Add": (operator.add, operator.iadd),
    "Sub": (operator.sub, operator.isub),
    "Mult": (operator.mul, operator.imul),
    "Div": (operator.truediv, operator.itruediv),
    "FloorDiv": (operator.floordiv, operator.ifloordiv),
    "Mod": (operator.mod, operator.imod),
    "Pow": (operator.pow, operator.ipow),
    "MatMult": (operator.matmul, operator.imatmul),
    "LShift": (operator.lshift, operator.ilshift),
    "RShift": (operator.rshift, operator.irshift),
    "BitAnd": (operator.and_, operator.iand),
    "BitOr": (operator.or_, operator.ior),
    "BitXor": (operator.xor, operator.ixor),
}
SHIFT_OPERATORS = ("LShift", "RShift")
LOGICAL_OPERATORS = ("BitAnd", "BitOr", "BitXor")
UNARY_OPERATORS: dict[str, Any] = {"Invert": operator.invert, "USub": operator.neg}
MAX_INT64 = 2**63 - 1
WIDE_TYPES: dict[type, Any] = {
    bool: np.bool_,
    float: np.float64,
    **dict.fromkeys([int, np.int8, np.int16, np.int32], np.int64),
    **dict.fromkeys([np.uint8, np.uint16, np.uint32], np.uint64),
}


def interpret_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Interpret a function that Python calls. Like Numba, it returns scalars as Python types."""
    helper = interpret_helper(function)

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with np.errstate(all="ignore"):
            return _to_python_value(helper(*args, **kwargs))

    return wrapper


def interpret_helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Interpret a function that only kernels call. It is rewritten on the first call."""
    source = inspect.getsourcelines(function)  # now, because the file may be edited during a run
    get_rewritten = cache(partial(_rewrite_function, function, *source))

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return get_rewritten()(*args, **kwargs)

    return wrapper


def cast_integer(dtype: Any, value: Any) -> Any:
    """Convert `value` to the integer type `dtype`, wrapping if it is out of range."""
    return dtype(_widen_scalar(value))


def apply_binary(name: str, left: Any, right: Any, in_place: bool = False) -> Any:
    """Apply the operator whose `ast` class is `name`, with Numba's type promotion."""
    left, right = _widen_scalar(left), _widen_scalar(right)
    left_type, right_type = type(left), type(right)
    if left_type is right_type:
        if left_type is np.bool_ and name not in LOGICAL_OPERATORS:
            left, right = np.int64(left), np.int64(right)
    elif {left_type, right_type} == {np.int64, np.uint64}:  # NumPy would promote to float64
        dtype = left_type if name in SHIFT_OPERATORS else np.int64
        left, right = dtype(left), dtype(right)
    return BINARY_OPERATORS[name][in_place](left, right)


def apply_unary(name: str, operand: Any) -> Any:
    """Apply the operator whose `ast` class is `name`, with Numba's type promotion."""
    if name == "Invert" and isinstance(operand, np.integer):
        return ~operand  # the only operator that keeps a narrow type
    return UNARY_OPERATORS[name](_widen_scalar(operand))


class TruncatingStore:
    """Assignment target that truncates a value to an array's dtype, where NumPy would raise."""

    def __init__(self, container: Any) -> None:
        self._container = container

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(self._container, np.ndarray) and self._container.dtype.kind in "iu":
            value = np.asarray(value).astype(self._container.dtype)
        self._container[index] = value


class _OperatorRewriter(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        return self._build_call("apply_binary", node, node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if type(node.op).__name__ not in UNARY_OPERATORS:
            return self.generic_visit(node)
        return self._build_call("apply_unary", node, node.operand)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        old_value = copy.deepcopy(node.target)
        old_value.ctx = ast.Load()
        value = self._build_call("apply_binary", node, old_value, node.value, ast.Constant(True))
        return ast.copy_location(ast.Assign([self.visit(node.target)], value), node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Store):
            node.value = ast.Call(_build_reference("TruncatingStore"), [node.value], [])
        return node

    def _build_call(self, function_name: str, node: Any, *operands: ast.expr) -> ast.Call:
        arguments = [ast.Constant(type(node.op).__name__), *map(self.visit, operands)]
        return ast.copy_location(ast.Call(_build_reference(function_name), arguments, []), node)


def _build_reference(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(MODULE_ALIAS, ast.Load()), name, ast.Load())


def _rewrite_function(function: Any, lines: list[str], first_line_number: int) -> Any:
    module: Any = ast.parse(textwrap.dedent("".join(lines)))
    module.body[0].decorator_list = []
    ast.increment_lineno(module, first_line_number - 1)
    module.body[0].body = list(map(_OperatorRewriter().visit, module.body[0].body))
    code = compile(ast.fix_missing_locations(module), function.__code__.co_filename, "exec")
    namespace = function.__globals__ | inspect.getclosurevars(function).nonlocals
    namespace[MODULE_ALIAS] = sys.modules[__name__]
    exec(code, namespace)
    return namespace[function.__name__]


def _widen_scalar(value: Any) -> Any:
    """Convert a scalar to the NumPy type in which Numba computes with it."""
    dtype = WIDE_TYPES.get(type(value))
    if dtype is None:
        return value
    return np.uint64(value) if type(value) is int and value > MAX_INT64 else dtype(value)


def _to_python_value(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_to_python_value, value))
    return value.item() if isinstance(value, np.generic) else value
