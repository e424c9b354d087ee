import os
import subprocess
import sys

import pytest

HELPERS = """
import numpy as np
from typing import NamedTuple
from tsafta.native.kernel import compile_helper
OFFSET = 10
TABLE = np.array([100, 200])
class Pair(NamedTuple):
    left: int
    right: int
@compile_helper
def scale_value(value):
    return value * 2
@compile_helper
def transform_value(value):
    return scale_value(value) + TABLE[0]
"""
KERNELS = """
import helpers
from helpers import transform_value
from tsafta.native.kernel import compile_kernel
@compile_kernel
def call_helper(value):
    return transform_value(value)
@compile_kernel
def add_constant(value):
    return value + helpers.OFFSET
@compile_kernel
def get_left(pair):
    return pair.left
"""
MAIN = """
from helpers import Pair
from kernels import add_constant, call_helper, get_left
print(call_helper(1), add_constant(1), get_left(Pair(left=1, right=2)))
print(*(k.__name__ for k in (call_helper, add_constant, get_left) if k.stats.cache_misses))
"""
ALL_KERNELS = "call_helper add_constant get_left"


@pytest.fixture
def run_kernels(tmp_path):
    """Return a function that runs MAIN and returns its results and the recompiled kernels."""
    (tmp_path / "kernels.py").write_text(KERNELS)

    def run(helpers, bounds_check="0"):
        (tmp_path / "helpers.py").write_text(helpers)
        environment = os.environ | {
            "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
            "NUMBA_BOUNDSCHECK": bounds_check,
            "NUMBA_DISABLE_JIT": "0",
        }
        command = [sys.executable, "-B", "-c", MAIN]
        output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        return output.splitlines()

    return run


def test_kernel_cache_changed_dependency_recompiles_only_its_users(run_kernels):
    assert run_kernels(HELPERS) == ["102 11 1", ALL_KERNELS]
    source = "# a comment\n" + HELPERS.replace("value * 2", "value * 3")
    assert run_kernels(source) == ["103 11 1", "call_helper"]
    source = source.replace("OFFSET = 10", "OFFSET = 20")
    assert run_kernels(source) == ["103 21 1", "add_constant"]
    source = source.replace("[100,", "[300,")
    source = source.replace("left: int\n    right: int", "right: int\n    left: int")
    assert run_kernels(source) == ["303 21 1", "call_helper get_left"]


def test_kernel_cache_bounds_checked_build_is_stored_separately(run_kernels):
    recompiled = [run_kernels(HELPERS, bounds_check)[1] for bounds_check in "010"]
    assert recompiled == [ALL_KERNELS, ALL_KERNELS, ""]
