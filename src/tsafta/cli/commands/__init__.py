"""Command modules. Each has a `register_commands` function that adds to the Typer app."""
