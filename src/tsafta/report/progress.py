"""The progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tsafta.runtime.scheduler import StageProgressCallback


@contextmanager
def open_progress_bar() -> Iterator[StageProgressCallback]:
    """Yield a callback that shows the current stage on standard error, if that is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda title, completed, total: None
        return

    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description:<28}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task_id = bar.add_task("Scanning the input", total=None)
        yield lambda title, completed, total: bar.update(
            task_id, description=title, completed=completed, total=total
        )
