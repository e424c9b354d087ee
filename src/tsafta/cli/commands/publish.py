"""`tsafta publish`"""

from typing import Annotated

import typer
from typer import Argument, Option


def register_commands(app: typer.Typer) -> None:
    app.command()(publish)


def publish(
    directory: Annotated[str, Argument(metavar="DIR", help="The directory of a run or a split.")],
    repo: Annotated[str, Option(metavar="OWNER/NAME", help="The dataset to create or update.")],
    public: Annotated[
        bool, Option("--public", help="Make the dataset public, if the licences allow it.")
    ] = False,
    license: Annotated[
        str | None, Option(metavar="NAME", help="The licence of the records that have none.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the run and list its files; send nothing.")
    ] = False,
) -> None:
    """Upload a run or a split, with its card, to the Hugging Face Hub, privately by default."""
    from rich.filesize import decimal

    from tsafta.jobs.publish import publish

    result = publish(directory, repo, public=public, license=license, dry_run=dry_run)
    contents = f"{result['records']:,} records ({decimal(result['bytes'])})"
    visibility = "publicly" if public else "privately"
    if dry_run:
        print(*result["files"], f"Would publish {contents} {visibility} as {repo}.", sep="\n")
    else:
        print(f"Published {contents} {visibility} at {result['url']}")
