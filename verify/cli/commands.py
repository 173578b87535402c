"""The commands. Each hands its options to the public function that does the same job."""

import os
from typing import TYPE_CHECKING, Annotated, Any

import typer

import verify
from verify.cli import flags
from verify.cli.flags import flag, with_flags

if TYPE_CHECKING:
    from verify.cli.output import Output

app = typer.Typer(
    help="Does gradient descent with this loss reach the max margin, how fast, and with what "
    "constant? Exit status: 0 confirmed, 1 refuted, 2 bad input, 3 inconclusive, "
    "4 outside the theory.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
MAY_START_WITH_MINUS = {"ignore_unknown_options": True}
TAIL_HELP = "f(u), where -l'(u) = exp(-f(u))."
SIMULATING = (
    flags.DATA,
    *flags.READING,
    flags.VALUES,
    flags.OPTIMIZER,
    *flags.TRAINING,
    *flags.MEASURING,
)
CHECKING = (*SIMULATING, *flags.JUDGING, flags.ASSUME, *flags.OUTPUT)

Tail = Annotated[str, typer.Argument(metavar="F", help=TAIL_HELP)]
OptionalTail = Annotated[str | None, typer.Argument(metavar="[F]", help=TAIL_HELP)]


def output_of(
    context: typer.Context,
    options: dict[str, Any],
    subject: str | None = None,
    home: str | None = None,
) -> "Output":
    """With a `subject` or a `home`, a report is written even without --out."""
    from verify.cli.output import Output, default_folder

    if subject is not None:
        home = default_folder(context.obj, subject)
    return Output.take(context.obj, options, home)


@app.command(context_settings=MAY_START_WITH_MINUS)
@with_flags(*CHECKING)
def tail(context: typer.Context, f: Tail, **options: Any) -> int:
    """Derive, simulate, compare and report, for a tail."""
    output = output_of(context, options, f)
    return output.deliver(lambda progress: verify.check_tail(f, progress=progress, **options))


@app.command(context_settings=MAY_START_WITH_MINUS)
@with_flags(*CHECKING)
def loss(
    context: typer.Context,
    formula: Annotated[
        str, typer.Argument(metavar="L", help="A formula, or a name: logistic, focal, ...")
    ],
    **options: Any,
) -> int:
    """The same, for a loss."""
    output = output_of(context, options, formula)
    return output.deliver(lambda progress: verify.check_loss(formula, progress=progress, **options))


@app.command(context_settings=MAY_START_WITH_MINUS)
@with_flags(
    flags.LOSS,
    flags.VALUES,
    flags.ASSUME,
    flag("terms", int, "N", "The number of terms of g. Default 1."),
    flags.DEPTH,
    flag("timeout", float, "SECONDS", "Past it the answer is undecided. Default 20."),
    *flags.OUTPUT,
)
def derive(context: typer.Context, f: OptionalTail = None, **options: Any) -> int:
    """The symbolic layer alone; parameters may stay free."""
    return output_of(context, options).deliver(lambda _: verify.derive(f, **options))


@app.command(context_settings=MAY_START_WITH_MINUS)
@with_flags(flags.LOSS, *SIMULATING, *flags.OUTPUT)
def simulate(context: typer.Context, f: OptionalTail = None, **options: Any) -> int:
    """The simulator alone, to exactly the time asked."""
    output = output_of(context, options, f or options.get("loss", ""))
    return output.deliver(lambda progress: verify.simulate(f, progress=progress, **options))


@app.command()
@with_flags(*flags.READING, *flags.OUTPUT)
def data(
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="FILE", help="Or a built-in dataset's name.")],
    **options: Any,
) -> int:
    """A dataset's geometry, or the proof that it is not separable."""
    return output_of(context, options).deliver(lambda _: verify.describe_data(source, **options))


@app.command()
@with_flags(*flags.OUTPUT)
def report(
    context: typer.Context,
    path: Annotated[str, typer.Argument(metavar="RESULT", help="A result.json, or its folder.")],
    **options: Any,
) -> int:
    """Draw a report again from a stored result."""
    result = verify.load_result(path)
    home = path if os.path.isdir(path) else os.path.dirname(path) or "."
    return output_of(context, options, home=home).deliver(lambda _: result)
