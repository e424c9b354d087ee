"""The timer of all speed benchmarks: wall time, CPU time and peak memory of a command.

On Linux, a child process inherits the peak resident memory of its parent. This file therefore
also runs as a small launcher script between the benchmark and the command.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the largest single process


def time_command(command: Sequence[object], environment: dict[str, str] | None = None) -> Timing:
    """Run `command` once, with the variables of `environment` added.

    Raises:
        RuntimeError: The command failed. The message includes its standard error.
    """
    arguments = list(map(str, command))
    process = subprocess.run(
        [sys.executable, "-I", "-S", __file__, *arguments],
        capture_output=True,
        env=os.environ | (environment or {}),
    )
    if process.returncode:
        stderr = process.stderr.decode(errors="replace")
        raise RuntimeError(f"{arguments} exited with status {process.returncode}:\n{stderr}")
    return Timing(*json.loads(process.stdout))


def main(command: list[str]) -> int:
    start_time = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, wait_status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start_time
    peak_megabytes = usage.ru_maxrss * MAXRSS_UNIT_BYTES / 1e6
    print(json.dumps(Timing(seconds, usage.ru_utime + usage.ru_stime, peak_megabytes)))
    return os.waitstatus_to_exitcode(wait_status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
