"""`tsafta train`"""

from typing import Annotated, Any

import typer

from tsafta.cli import options

Out = Annotated[str, typer.Option(metavar="MODEL", help="The file to write the model to.")]


def register_commands(app: typer.Typer) -> None:
    train = typer.Typer(help="Train a model on your own labelled text.", no_args_is_help=True)
    train.command("language")(train_language)
    train.command("dialect")(train_dialect)
    train.command("spam")(train_spam)
    train.command("toxicity")(train_toxicity)
    app.add_typer(train, name="train")


def train_language(
    inputs: options.Inputs,
    out: Out,
    lang: Annotated[
        str | None, typer.Option(metavar="NAME", help="The language of rows that name none.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="FILE", help="A model to add to, not the built-in one.")
    ] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Leave out the built-in languages.")
    ] = False,
    text_field: options.TextField = None,
    table: options.Table = None,
    encoding: options.Encoding = None,
) -> None:
    """Add languages to the built-in identifier, from rows of {text, lang}."""
    from tsafta.jobs.train_language import BUILT_IN_MODEL_PATH, train_language

    read_options = {"text_field": text_field, "table": table, "encoding": encoding}
    base_model = None if from_scratch else base or BUILT_IN_MODEL_PATH
    word_counts = train_language(inputs, out=out, lang=lang, base=base_model, **read_options)
    for label, words in word_counts.items():
        print(f"{label}: learned from {words:,} words")
    print(f"Use it with --set language.model={out}")


def train_dialect(
    inputs: options.Inputs,
    out: Out,
    variety: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variety of rows that name none.")
    ] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Leave out what the built-in model knows.")
    ] = False,
    transformer: Annotated[
        bool, typer.Option("--transformer", help="Fine-tune XLM-RoBERTa too; MODEL is a directory.")
    ] = False,
    pretrained: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another encoder: a Hub name or a directory.")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(show_default="3e-5")] = None,
    batch_size: Annotated[int | None, typer.Option(show_default="32")] = None,
    epochs: Annotated[int | None, typer.Option(show_default="3")] = None,
    minutes: Annotated[float | None, typer.Option(help="End the fine-tuning in this time.")] = None,
    text_field: options.TextField = None,
    table: options.Table = None,
    encoding: options.Encoding = None,
) -> None:
    """Train a dialect model for `mine`, from rows of {text, variety}."""
    from tsafta.dialect.tuning_settings import TuningSettings
    from tsafta.jobs.train_dialect import train_dialect

    tuning: dict[str, Any] = {"pretrained": pretrained, "learning_rate": learning_rate}
    tuning |= {"batch_size": batch_size, "epochs": epochs, "minutes": minutes}
    tuning = {name: value for name, value in tuning.items() if value is not None}
    result = train_dialect(
        inputs,
        out=out,
        variety=variety,
        from_scratch=from_scratch,
        transformer=TuningSettings(**tuning) if transformer or tuning else None,
        text_field=text_field,
        table=table,
        encoding=encoding,
    )
    for label, rows in result["rows"].items():
        print(f"{label}: learned from {rows:,} rows")
    if result["skipped"]:
        print(f"Left out {result['skipped']:,} rows: no text, no variety, or over 10 MB of one.")
    if "steps" in result:
        print(f"The transformer took {result['steps']:,} steps.")
    print(f"Use it with --set dialect.model={out}")


def train_toxicity(
    inputs: options.Inputs,
    out: Out,
    text_field: options.TextField = None,
    table: options.Table = None,
    encoding: options.Encoding = None,
) -> None:
    """Train a model that finds toxic text, from rows of {text, toxic}."""
    from tsafta.jobs.train_toxicity import train_toxicity

    result = train_toxicity(inputs, out=out, text_field=text_field, table=table, encoding=encoding)
    _print_metrics(result, "toxicity.model", out)


def train_spam(
    inputs: options.Inputs,
    out: Out,
    text_field: options.TextField = None,
    table: options.Table = None,
    encoding: options.Encoding = None,
) -> None:
    """Train a correction of the spam model, from rows of {text, spam} or review labels."""
    from tsafta.jobs.train_spam import train_spam

    result = train_spam(inputs, out=out, text_field=text_field, table=table, encoding=encoding)
    _print_metrics(result, "spam.model", out)


def _print_metrics(metrics: dict[str, Any], setting: str, model_path: str) -> None:
    for name, value in metrics.items():
        print(f"{name}: {value}")
    print(f"Use it with --set {setting}={model_path}")
