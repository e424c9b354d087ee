"""The error taxonomy of an `audit` on the terminal."""

from typing import Any

from tsafta.report.terminal import create_console, create_table

MAX_OVERLAPS = 3


def print_taxonomy(report: dict[str, Any]) -> None:
    """Print how many pairs have each finding, and the findings that most often occur with it."""
    taxonomy = report["taxonomy"]
    if not taxonomy["failures"]:
        return
    table = create_table("finding", "pairs", "share", "alone")
    table.add_column("also")
    for code, counts in taxonomy["failures"].items():
        overlaps = [
            f"{other_code} {overlap['pairs']:,}"
            for overlap in taxonomy["overlaps"]
            if code in overlap["codes"]
            for other_code in overlap["codes"]
            if other_code != code
        ]
        table.add_row(
            code,
            f"{counts['pairs']:,}",
            f"{counts['pairs'] / report['read']:.1%}",
            f"{counts['alone']:,}",
            ", ".join(overlaps[:MAX_OVERLAPS]),
        )

    console = create_console(soft_wrap=False)
    console.print(table)
    console.print(f"\nPass rate: {taxonomy['pass_rate']:.1%}\n")
