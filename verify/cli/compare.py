"""`verify compare`."""

from typing import Annotated, Any

import typer

import verify
from asymptotics.errors import InputError
from verify.cli import flags
from verify.cli.commands import MAY_START_WITH_MINUS, app, output_of
from verify.cli.flags import flag, with_flags

Formulas = Annotated[
    list[str] | None, typer.Argument(metavar="[F]...", help="Tails, or names of losses.")
]


@app.command(context_settings=MAY_START_WITH_MINUS)
@with_flags(
    flag("tails", list[str], "F", "A tail. Repeatable.", "--tail"),
    flag("losses", list[str], "LOSS", "A loss's formula or name. Repeatable.", "--loss"),
    flag("optimizer", list[str], "NAME", "gd (default), flow, ngd, momentum, ... Repeatable."),
    flag("data", list[str], "NAME_OR_FILE", "One dataset. Default: generic."),
    *flags.READING,
    flags.VALUES,
    *(option for option in flags.TRAINING if option.name != "norm"),
    flag("tolerance", float, "FRACTION", "Within which constants tie. Default 0.01."),
    *flags.OUTPUT,
)
def compare(context: typer.Context, formulas: Formulas = None, **options: Any) -> int:
    """Rank tails, losses and optimizers on one dataset."""
    given = formulas or []
    if unknown := [formula for formula in given if formula.startswith("--")]:
        raise InputError(f"No such option: {unknown[0]}")
    subject = " ".join([*given, *options.get("tails", ()), *options.get("losses", ())])
    output = output_of(context, options, subject)
    return output.deliver(lambda progress: verify.compare(*given, progress=progress, **options))
