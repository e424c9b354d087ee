"""Processor instructions for kernels, with Python equivalents for `NUMBA_DISABLE_JIT=1`."""

from typing import Any

import numba
from llvmlite import ir
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from tsafta.native.kernel import IS_JIT_DISABLED

# Arguments of `llvm.prefetch`: for reading, into every cache level, as data.
PREFETCH_OPTIONS = (0, 3, 1)


@intrinsic
def _emit_prefetch(_typing_context: Any, address: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], context.get_value_type(numba.types.voidptr))
        options = [context.get_constant(numba.int32, option) for option in PREFETCH_OPTIONS]
        operands = [pointer, *options]
        function_type = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], function_type)
        builder.call(function, operands)
        return context.get_dummy_value()

    return numba.void(address), generate_code


def _skip_prefetch(address: int) -> None:
    """Do nothing: a prefetch has no effect on results."""


def _count_trailing_zeros(value: Any) -> int:
    lowest_set_bit = int(value) & -int(value)
    return lowest_set_bit.bit_length() - 1


prefetch_address: Any = _skip_prefetch if IS_JIT_DISABLED else _emit_prefetch
count_trailing_zeros: Any = _count_trailing_zeros if IS_JIT_DISABLED else trailing_zeros
