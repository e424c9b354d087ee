import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
PRELUDE = """
import os, signal, time
from tsafta.cli.termination import exit_on_signal
with exit_on_signal():
"""
SCRIPTS = {
    "finalizer": """
        class Resource:
            def __del__(self):
                signal.raise_signal(signal.SIGTERM)
        Resource()
        time.sleep(5)
        print("not terminated")
    """,
    "converted_exception": """
        try:
            signal.raise_signal(signal.SIGTERM)
        except BaseException:
            raise ImportError from None
    """,
    "slow_cleanup": """
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            try:
                time.sleep(0.5)
            except BaseException:
                print("cleanup was interrupted")
    """,
    "worker_start": """
        from contextlib import closing
        from loky.backend import popen_loky_posix
        from tsafta.runtime.executors.local import LocalExecutor
        launch = popen_loky_posix.Popen._launch
        def launch_and_signal(*arguments):
            launch(*arguments)
            os.kill(os.getpid(), signal.SIGTERM)
        popen_loky_posix.Popen._launch = launch_and_signal
        with closing(LocalExecutor(3)) as executor:
            executor.run(time.sleep, [5] * 3, lambda _: None)
        print("not terminated")
    """,
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_sigterm_at_any_point_exits_silently_with_143(name):
    script = PRELUDE + textwrap.indent(textwrap.dedent(SCRIPTS[name]), "    ")
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (143, b"", b"")


def test_sigint_in_finalizer_exits_silently_with_130():
    body = textwrap.dedent(SCRIPTS["finalizer"]).replace("SIGTERM", "SIGINT")
    script = PRELUDE + textwrap.indent(body, "    ")
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (130, b"", b"")
