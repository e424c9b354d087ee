import os
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import generate_prose, read_output_bytes, run_command, write_dirty_corpus, write_jsonl

from tsafta.native.interpreter import interpret_kernel
from tsafta.native.kernel import compile_kernel


def compute_mixed_arithmetic(data, hashes, weights, count):
    data[0] += 200
    data[1] = count * 77
    return (
        data[0] << 8 | data[1],
        ~data[0],
        hashes[0] * np.uint64(0x9E3779B97F4A7C15),
        hashes[0] + count,
        hashes[0] >> 3,
        count * count,
        (count > 0) + (data[0] > 9),
        ~(count > 0),
        weights[0] * 0.1,
    )


COMPILED_KERNEL = compile_kernel(compute_mixed_arithmetic)


@given(st.integers(0, 255), st.integers(0, 2**64 - 1), st.integers(-(2**63), 2**63 - 1))
def test_interpret_kernel_overflowing_arithmetic_matches_numba(byte, hash_value, count):
    interpreted, compiled = (
        kernel(np.uint8([byte, 0]), np.uint64([hash_value]), np.float32([byte / 7]), count)
        for kernel in (interpret_kernel(compute_mixed_arithmetic), COMPILED_KERNEL)
    )
    assert interpreted == compiled


def write_input(job, path):
    """Write a small input for `job`, and return the job's options."""
    if job == "clean":
        write_dirty_corpus(path, count=12)
        return ["--lang", "hau"]
    if job == "mine":
        texts = ["واش نتا مزيان؟ بغيت نمشي للدار دابا حيت عيان بزاف", "ذهب الفلاح إلى السوق صباحا"]
        write_jsonl(path, texts)
        # The prefilter scores the model's whole vocabulary, which takes minutes without the JIT.
        return ["--dialect", "ary", "--skip", "prefilter"]
    rng = random.Random(0)
    pairs = [
        {"source": f"The farmers sold {count} bags of rice.", "target": generate_prose(rng, 7)}
        for count in range(8)
    ]
    write_jsonl(path, [*pairs, pairs[0]])
    return ["--source-lang", "eng", "--target-lang", "hau"]


@pytest.mark.parametrize("job", ["clean", "audit", "mine"])
def test_job_without_jit_writes_same_records(tmp_path, job):
    source = tmp_path / "in.jsonl"
    options = write_input(job, source)
    outputs = []
    for disable_jit in "10":
        directory = tmp_path / disable_jit
        environment = os.environ | {"NUMBA_DISABLE_JIT": disable_jit}
        result = run_command(
            job, source, *options, "--out", directory, "--workers", 1, env=environment
        )
        assert result.returncode == 0, result.stderr
        outputs.append(read_output_bytes(directory))
    assert outputs[0] == outputs[1]
    assert any(outputs[0].values())
