"""`review`: a local page on which a speaker of the language judges a sample of a run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tsafta.errors import UsageError
from tsafta.jobs.catalog import load_job_catalog
from tsafta.jobs.options import PathLike
from tsafta.report.review.labels import LABELS_FILE
from tsafta.report.review.sample import read_review_sample
from tsafta.report.review.server import ReviewServer
from tsafta.report.review.session import Session


def load_session(run_directory: Path) -> Session:
    """Load the sample of a finished run, and the answers so far.

    Raises:
        UsageError: `review.json` is missing, or it or `labels.jsonl` cannot be parsed.
    """
    sample = read_review_sample(run_directory)
    return Session(run_directory, sample, sample.catalog or load_job_catalog(sample.job))


@contextmanager
def open_review(run_directory: PathLike, port: int = 0) -> Iterator[ReviewServer]:
    """Lock a run's labels and bind a server. The caller then calls its `serve_forever`.

    Args:
        run_directory: The local output directory of `clean`, `audit` or `mine`.
        port: The TCP port, or 0 for any free one.

    Raises:
        UsageError: The run cannot be loaded, another review has it open, or `port` is unavailable.
    """
    directory = Path(run_directory)
    read_review_sample(directory)  # validate first, so that no lock file is left elsewhere
    with ExitStack() as stack:
        try:
            # Concurrent reviews would overwrite each other's answers.
            stack.enter_context(
                FileLock(directory / f".{LABELS_FILE}.lock").acquire(blocking=False)
            )
        except Timeout:
            message = f"Another tsafta review has {directory} open. Use it or stop it."
            raise UsageError(message) from None
        except OSError as error:
            raise UsageError(f"Cannot save answers in {directory}: {error.strerror}.") from None
        session = load_session(directory)
        try:
            server = stack.enter_context(ReviewServer(session, load_session, port))
        except OSError as error:
            raise UsageError(f"Cannot listen on port {port}: {error.strerror}.") from None
        yield server


def compute_review_results(run_directory: PathLike) -> dict[str, Any]:
    """Return each step's precision, the suggested limits and the commands that apply them."""
    return load_session(Path(run_directory)).compute_results()
