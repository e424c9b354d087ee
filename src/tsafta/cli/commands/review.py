"""`tsafta review`"""

import json
import signal
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer import Argument, Option


def register_commands(app: typer.Typer) -> None:
    app.command()(review)


def review(
    directory: Annotated[str, Argument(metavar="DIR", help="The directory of a finished run.")],
    port: Annotated[
        int,
        Option(
            metavar="N",
            min=0,
            max=65535,
            help="The port; default: any free port.",
            show_default=False,
        ),
    ] = 0,
    results: Annotated[
        bool, Option("--results", help="Print the results of the answers so far, and exit.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Like --results, but as JSON.")] = False,
) -> None:
    """Judge a sample of a run's decisions on a local page."""
    from tsafta.jobs.review import compute_review_results, open_review

    if as_json:
        print(json.dumps(compute_review_results(directory), ensure_ascii=False, indent=2))
    elif results:
        _print_results(compute_review_results(directory))
    else:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # Ctrl-C is the normal way to stop
        with open_review(directory, port) as server, suppress(KeyboardInterrupt):
            print(
                f"Open this link in a browser. Ctrl+C stops the review.\n{server.url}", flush=True
            )
            server.serve_forever()
        _print_results(server.refresh_session().compute_results())


def _print_results(results: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table("step", "decision", box=box.SIMPLE_HEAD, show_edge=False)
    for title in ("records", "judged", "precision", "95% interval"):
        table.add_column(title, justify="right")
    for row in results["precision"]:
        if row["judged"]:
            counts = (f"{row[name]:,}" for name in ("records", "judged"))
            percentages = f"{row['precision']:.0%}", f"{row['low']:.0%} to {row['high']:.0%}"
            table.add_row(row["step"], row["action"], *counts, *percentages)

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if table.rows:
        console.print("", table, "", sep="\n")
    for suggestion in results["suggestions"]:
        action = "keep" if suggestion["keeps_more"] else "remove"
        change = f"{action} about {suggestion['records']:,} more"
        console.print(
            f"Try --set {suggestion['setting']}={suggestion['suggested']:g}, to {change}:"
        )
        console.print(f"  {suggestion['command']}")
    location = f" They are in {results['labels']}" * bool(results["answered"])
    console.print(f"{results['answered']:,} of {results['items']:,} have an answer.{location}")
    if results["command"]:
        console.print(f"To apply the answers to the corpus:\n  {results['command']}")
