"""`tsafta languages`"""

import json
from typing import Annotated

import typer

from tsafta.errors import UsageError


def register_commands(app: typer.Typer) -> None:
    app.command()(languages)


def languages(
    query: Annotated[
        str | None, typer.Argument(help="A code, a script or a part of a name to search for.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One line of JSON a language.")] = False,
) -> None:
    """List or search the built-in languages, each with its evidence and measured accuracy."""
    from tsafta.jobs.languages import languages

    if not (matches := languages(query)):
        raise UsageError(
            f"No built-in language matches {query!r}. Try a part of its name or its ISO 639 code, "
            "or add it with `tsafta train language`."
        )
    if as_json:
        print("\n".join(json.dumps(language._asdict()) for language in matches))
        return
    print(f"{'label':10}{'language':36}{'F1':>6}{'rows':>6}  {'profile':9}evidence")
    for label, name, f1, rows, has_profile, evidence, is_thin, _ in matches:
        score, profile = "-" if f1 is None else f"{f1:.3f}", "yes" if has_profile else ""
        print(f"{label:10}{name:36}{score:>6}{rows:6}  {profile:9}{evidence}{' (thin)' * is_thin}")
    print(
        "\nF1 is that of `tsafta identify` on single sentences that it was not trained on."
        "\nLonger texts, and `--lang`, do better. A thin label had little general text to learn"
        "\nfrom, and does worse on text that is unlike its evidence."
    )
