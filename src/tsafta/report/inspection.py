"""The results of `inspect` and `impact` on the terminal."""

from typing import Any

from rich.table import Table

from tsafta.report.terminal import create_console, create_table

MAX_LIST_ENTRIES = 6
DEFECT_KEYS = ("unreadable", "missing_text", "empty", "mojibake", "lost_characters", "markup")


def print_inspection(result: dict[str, Any], sample_description: str) -> None:
    """Print the result of `tsafta.inspect`."""
    text_count, record_count = result["texts"], result["records"]
    defects = {key: result[key] for key in DEFECT_KEYS}
    apostrophes = {
        f"{character} U+{ord(character):04X}": count
        for character, count in result["apostrophes"].items()
    }
    rows = {
        "text in": ", ".join(map(repr, result["fields"])),
        "languages": _format_counts(result["languages"], text_count),
        "scripts, by words": _format_counts(result["scripts"], sum(result["scripts"].values())),
        "words a text": ", ".join(f"{name} {count:,}" for name, count in result["words"].items()),
        "faults": _format_counts(defects, max(text_count, record_count)),
        "apostrophes": _format_counts(apostrophes, text_count),
        "duplicates": _format_counts(result["duplicates"], record_count),
        "personal data in texts": _format_counts(result["personal_data"], text_count),
        "in other fields": ", ".join(map(repr, result["personal_fields"])),
    }
    table = Table.grid(padding=(0, 2))
    for title, value in rows.items():
        table.add_row(title, value or "none")
    console = create_console(soft_wrap=False)
    console.print(sample_description + "\n", soft_wrap=True)
    console.print(table)
    if result["sample"]["taken"] != "whole":
        console.print(
            "\nAll counts are for the sample. The full input has a higher duplicate ratio."
        )
    has_majority_language = 2 * max(result["languages"].values(), default=0) >= text_count
    if "--lang" in result["next"].split() and not has_majority_language:
        console.print("\nNo language has half of the texts: check that --lang names yours.")
    console.print(f"\nNext: {result['next']}", soft_wrap=True)


def print_impact(result: dict[str, Any], sample_descriptions: dict[str, str]) -> None:
    """Print the result of `tsafta.impact`. `sample_descriptions` has the keys `raw` and `clean`."""
    corpora = [result[name] for name in sample_descriptions]
    table = create_table("", *sample_descriptions)
    table.add_row("tokens a word", *(f"{corpus['tokens_per_word']:.3f}" for corpus in corpora))
    table.add_row("vocabulary", *(f"{corpus['vocabulary']:,}" for corpus in corpora))
    table.add_row("junk tokens", *(f"{corpus['junk_tokens']:,}" for corpus in corpora))
    for kind in corpora[0]["junk"]:
        table.add_row(f"  {kind}", *(f"{corpus['junk'][kind]['count']:,}" for corpus in corpora))
    console = create_console()
    console.print(table)
    for name, description in sample_descriptions.items():
        console.print(f"\n{name}: {description}")
        junk_tokens = {
            kind: junk["longest"] for kind, junk in result[name]["junk"].items() if junk["count"]
        }
        for title, tokens in {"longest": result[name]["longest_tokens"], **junk_tokens}.items():
            console.print(f"  {title}: {' '.join(map(repr, tokens[:MAX_LIST_ENTRIES]))}")
    console.print(f"\nTested on {result['held_out']['words']:,} words that neither tokenizer saw.")


def _format_ratio(ratio: float) -> str:
    return "<0.1%" if ratio < 0.001 else f"{ratio:.1%}"


def _format_counts(counts: dict[str, int], total: int) -> str:
    entries = [
        f"{name} {count:,} ({_format_ratio(count / total)})"
        for name, count in counts.items()
        if count
    ]
    if len(entries) > MAX_LIST_ENTRIES:
        entries[MAX_LIST_ENTRIES:] = [f"{len(entries) - MAX_LIST_ENTRIES} more"]
    return ", ".join(entries)
