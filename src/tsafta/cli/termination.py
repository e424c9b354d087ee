"""Turn SIGTERM and SIGINT into an exception that unwinds the stack, so that cleanup code runs."""

import _thread
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

RETRY_SECONDS = 0.2


class Terminated(SystemExit):
    def __init__(self, signal_number: int) -> None:
        super().__init__(128 + signal_number)


@contextmanager
def exit_on_signal() -> Iterator[None]:
    """After SIGTERM or SIGINT, leave the block with exit status 143 or 130.

    Python discards an exception that is raised in a finalizer or a callback from C, and extension
    modules that are being imported may discard it or convert it to `ImportError`. So the handler
    is called again until the block ends.
    """
    first_signal = 0

    def handle_signal(signal_number: int, _: Any) -> None:
        nonlocal first_signal
        if not first_signal:
            first_signal = signal_number
            # `threading.Thread.start` takes locks that the interrupted code may hold.
            _thread.start_new_thread(_repeat_signal, ())
        if not _is_unwinding():
            raise Terminated(first_signal)

    def report_unraisable(unraisable: Any) -> None:
        if not first_signal:
            sys.__unraisablehook__(unraisable)

    sys.unraisablehook = report_unraisable
    signal.signal(signal.SIGTERM, handle_signal)
    if (sigint_handler := signal.getsignal(signal.SIGINT)) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, handle_signal)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the process is about to exit
        signal.signal(signal.SIGINT, sigint_handler)
        if first_signal:
            raise Terminated(first_signal)


def _repeat_signal() -> None:
    while True:
        time.sleep(RETRY_SECONDS)
        _thread.interrupt_main(signal.SIGTERM)


def _is_unwinding() -> bool:
    error = sys.exception()
    while error and not isinstance(error, Terminated):
        error = error.__context__
    return error is not None
