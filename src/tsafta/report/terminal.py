"""The summary that a run prints on the terminal."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from tsafta.redaction import redact_url

MAX_MASKED_FIELDS = 20  # report.json lists all of them


def create_console(soft_wrap: bool = True) -> Console:
    """Create a console that prints users' text literally, without markup or emoji codes."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=soft_wrap)


def create_table(label_header: str, *number_headers: str) -> Table:
    """Create a table with one column of labels, followed by right-aligned columns."""
    table = Table(label_header, box=box.SIMPLE_HEAD, show_edge=False)
    for header in number_headers:
        table.add_column(header, justify="right")
    return table


def print_funnel(report: dict[str, Any], output_url: str) -> None:
    """Print the record counts of each step and of each code, from the contents of `report.json`."""
    output_url = redact_url(output_url)
    table = create_table("step", "removed", "remaining")
    previous_count = report["read"]
    for entry in report["funnel"]:
        removed_count, previous_count = previous_count - entry["remaining"], entry["remaining"]
        removed_cell = f"{removed_count:,}" if removed_count else ""
        table.add_row(entry["step"], removed_cell, f"{entry['remaining']:,}")

    console = create_console()
    if kind := report.get("kind"):
        console.print(f"Kind: {kind['name']}, because {kind['reason']}. --kind changes it.\n")
    console.print(table)
    console.print()
    masked_fields = report.get("privacy", {}).get("masked_fields", {})
    for title, counts in {
        "Removed as": report["reasons"],
        "Edits": report["edits"],
        "Flags": report["flags"],
        "Masked fields": dict(list(masked_fields.items())[:MAX_MASKED_FIELDS]),
    }.items():
        if counts:
            entries = ", ".join(f"{name} {count:,}" for name, count in counts.items())
            console.print(f"{title}: {entries}")
    if moves := report.get("moved"):
        entries = ", ".join(
            f"{move['before']} to {move['now']} {move['records']:,}" for move in moves
        )
        console.print(f"Moved: {entries} (listed in {output_url}/moved)")
    elif moves is not None:
        console.print("No record has moved.")
    kept_count, read_count = report["kept"], report["read"]
    percentage = f" ({kept_count / read_count:.1%})" if read_count else ""
    console.print(f"Kept {kept_count:,} of {read_count:,} records{percentage} in {output_url}/kept")
