"""The commands. Each hands its options to the public function that does the same job."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

import verify
from asymptotics.catalogue.settings import SETTINGS
from asymptotics.errors import InputError
from verify.cli import flags
from verify.cli.flags import Flag, assignments, flag, with_flags

if TYPE_CHECKING:
    from verify.cli.output import Output

app = typer.Typer(
    help="Does gradient descent with this loss reach the max margin, how fast, and with what "
    "constant? Exit status: 0 confirmed, 1 refuted, 2 bad input, 3 inconclusive, "
    "4 outside the theory.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
TAIL_HELP = "f(u), where -l'(u) = exp(-f(u))."
IDS_HELP = (
    "Such as theorem-3, H.1, table-1 or figure-1. Default: every item of the paper. Other papers' "
    "results run only when named: soudry-2018/theorem-7, or soudry-2018 for all of that source."
)
SIMULATING = (
    flags.DATA,
    *flags.READING,
    flags.VALUES,
    *flags.MODEL,
    flags.OPTIMIZER,
    *flags.TRAINING,
    flags.SEEDS,
    *flags.MEASURING,
)
CHECKING = (*SIMULATING, *flags.JUDGING, flags.ASSUME, flags.TERMS)

Tail = Annotated[str, typer.Argument(metavar="F", help=TAIL_HELP)]
OptionalTail = Annotated[str | None, typer.Argument(metavar="[F]", help=TAIL_HELP)]
Formulas = Annotated[
    list[str] | None, typer.Argument(metavar="[F]...", help="Tails, or names of losses.")
]
Loss = Annotated[
    str, typer.Argument(metavar="L", help="A formula, or a name: logistic, focal, ...")
]
File = Annotated[str, typer.Argument(metavar="FILE", help="Or a built-in dataset's name.")]
LogFile = Annotated[
    str, typer.Argument(metavar="FILE", help="Steps with weights, loss, norm or margin.")
]
Stored = Annotated[str, typer.Argument(metavar="RESULT", help="A result.json, or its folder.")]
CertificateFile = Annotated[
    str, typer.Argument(metavar="CERTIFICATE", help="A certificate.json, or its folder.")
]
Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help=IDS_HELP)]


def command(*own: Flag, takes_formula: bool = True) -> Callable[[Callable[..., int]], Any]:
    """Add a command with these options and the output's. A formula may start with a minus."""
    settings = {"ignore_unknown_options": takes_formula}
    register = app.command(cls=flags.CommandWithTopics, context_settings=settings)
    return lambda function: register(with_flags(function, *own, *flags.OUTPUT))


def output_of(
    context: typer.Context,
    options: dict[str, Any],
    subject: str | None = None,
    home: str | None = None,
    reads: Sequence[object] = (),
    **contents: Any,
) -> "Output":
    """With a `subject` or a `home`, a report is written even without --out.

    `reads` are inputs that no argument names, and `contents` are for `Output.check_folder`.
    """
    name = str(context.command.name)
    if name not in ("data", "report", "proof"):
        from asymptotics.numerics.worker import start_worker

        start_worker()
    from verify.cli.output import Output, default_folder

    if subject is not None:
        home = default_folder(context.obj, subject)
    output = Output(context.obj, options, home)
    if name != "report":  # it has no work to lose, and saving knows the very names
        arguments = [*context.params.values(), *reads]
        output.check_folder(name, arguments, prove="prove" in options, **contents)
    return output


@command(*CHECKING)
def tail(context: typer.Context, f: Tail, **options: Any) -> int:
    """Derive, simulate, compare and report, for a tail."""
    output = output_of(context, options, f)
    return output.deliver(lambda progress: verify.check_tail(f, progress=progress, **options))


@command(*CHECKING)
def loss(context: typer.Context, formula: Loss, **options: Any) -> int:
    """Derive, simulate, compare and report, for a loss."""
    output = output_of(context, options, formula)
    return output.deliver(lambda progress: verify.check_loss(formula, progress=progress, **options))


@command(
    flags.LOSS,
    flags.VALUES,
    flags.ASSUME,
    flags.TERMS,
    flags.DEPTH,
    flags.OPTIMIZER,
    *(
        option
        for option in flags.TRAINING
        if option.name in (*SETTINGS, "norm", "step", "schedule")
    ),
    flag("timeout", float, "SECONDS", "Past it the answer is undecided. Default 20."),
)
def derive(context: typer.Context, f: OptionalTail = None, **options: Any) -> int:
    """The prediction alone, with no data; parameters may stay free."""
    return output_of(context, options).deliver(lambda _: verify.derive(f, **options))


@command(flags.LOSS, *SIMULATING)
def simulate(context: typer.Context, f: OptionalTail = None, **options: Any) -> int:
    """The simulator alone, to exactly the time asked."""
    output = output_of(context, options, f or options.get("loss", ""))
    return output.deliver(lambda progress: verify.simulate(f, progress=progress, **options))


@command(
    flags.LOSS,
    flag("data", list[str], "NAME_OR_FILE", "The dataset on which the run was trained."),
    flags.COLUMN,
    *(option for option in SIMULATING if option is not flags.DATA),
)
def log(context: typer.Context, path: LogFile, f: OptionalTail = None, **options: Any) -> int:
    """Replay your own run. Exit status: 0 its log follows the recipe, 1 it departs."""
    if unknown := [word for word in (path, f or "") if word.startswith("--")]:
        raise InputError(f"No such option: {unknown[0]}")
    options["column"] = assignments(options.get("column", []), "--column")
    output = output_of(context, options, os.path.basename(path))
    return output.deliver(lambda progress: verify.check_log(path, f, progress=progress, **options))


@command(
    *flags.READING,
    flag("loss", str, "LOSS", "For --nonseparable and --class-offset. Default: logistic."),
    takes_formula=False,
)
def data(context: typer.Context, source: File, **options: Any) -> int:
    """A dataset's geometry, or the proof that it is not separable."""
    return output_of(context, options).deliver(lambda _: verify.describe_data(source, **options))


@command(takes_formula=False)
def proof(context: typer.Context, path: CertificateFile, **options: Any) -> int:
    """Check a certificate from --prove. Exit status: 0 it holds, 1 it does not."""
    from verify.studies.proof import certificate_file

    output = output_of(context, options, reads=[certificate_file(path)])
    return output.deliver(lambda _: verify.check_proof(path))


@command(takes_formula=False)
def report(context: typer.Context, path: Stored, **options: Any) -> int:
    """Draw a report again from a stored result."""
    result = verify.load_result(path)
    home = path if os.path.isdir(path) else os.path.dirname(path) or "."
    return output_of(context, options, home=home).deliver(lambda _: result)


@command(
    flag("tails", list[str], "F", "A tail. Repeatable.", "--tail"),
    flag("losses", list[str], "LOSS", "A loss's formula or name. Repeatable.", "--loss"),
    flag("optimizer", list[str], "NAME_OR_FORMULA", f"{flags.OPTIMIZERS} Repeatable."),
    flag("model", list[str], "NAME_OR_FORMULA", f"{flags.MODELS_HELP} Repeatable."),
    *flags.MODEL[1:],
    flag("data", list[str], "NAME_OR_FILE", "One dataset. Default: generic."),
    *flags.READING,
    flags.VALUES,
    *flags.TRAINING,
    flag("tolerance", float, "FRACTION", "Within which constants tie. Default 0.01."),
)
def compare(context: typer.Context, formulas: Formulas = None, **options: Any) -> int:
    """Rank tails, losses, models and optimizers on one dataset."""
    given = formulas or []
    if unknown := [formula for formula in given if formula.startswith("--")]:
        raise InputError(f"No such option: {unknown[0]}")
    subject = " ".join([*given, *options.get("tails", ()), *options.get("losses", ())])
    output = output_of(context, options, subject)
    return output.deliver(lambda progress: verify.compare(*given, progress=progress, **options))


@command(
    flag("images", str, "FOLDER", "Your copy of the images, for mnist or cifar-10."),
    flag("width", int, "N", "mnist's hidden units (5000), or cifar-10's widening factor (4)."),
    flag("image_count", int, "N", "Use at most this many training images, and as many to test."),
    flag("iterations", int, "N", "Of each run on images. Default: mnist 3000, cifar-10 7800."),
    flag("seeds", int, "N", "Runs of each method on images. Default 3."),
    takes_formula=False,
)
def paper(context: typer.Context, ids: Ids = None, **options: Any) -> int:
    """The paper's theorems, examples and figures. Run it again to resume training on images."""
    from verify.studies.paper.item import select

    items = select(ids or ())
    # A selection gets a folder of its own, so that it never replaces the whole index.
    output = output_of(
        context,
        options,
        " ".join(ids) if ids else None,
        "reports/paper",
        items=[item.id for item in items],
        datasets=[data.file for item in items for data in item.data_files],
    )
    options["journal"] = output.folder
    return output.deliver(
        lambda progress: verify.check_paper(ids or (), progress=progress, **options)
    )


WORKERS = (
    flag("jobs", int, "N", "Jobs at a time. Default: one for each core."),
    flag("backend", str, "NAME", "joblib's: threading (default), loky, sequential or dask."),
    flag("scheduler", str, "ADDRESS", "Of a Dask cluster. Default: one on this machine."),
)
_OWN_DEFAULTS = {
    "w0": flag("w0", str, "A,B,...", "The start. Default zero."),
    "digits": flag("digits", int, "N", "Correct digits wanted. Default 6."),
    "timeout": flag("timeout", float, "SECONDS", "For each job. Default 60."),
}


@command(
    flags.LOSS,
    *flags.JUDGING,
    flag("count", int, "N", "Datasets of each size. Default 24, at most 10,000."),
    flag("rows", list[str], "N,...", "Default 8; from 2 to 1,000."),
    flag("columns", list[str], "D,...", "Default 3; from 1 to 100."),
    flag("classes", list[str], "K,...", "How many, named 0, 1, ... Default 2; at most 10."),
    flag("weights", str, "random", "Give each point a random weight."),
    flag("class_weight", str, "0=1,1=10|balanced", "Weigh each point's loss by its class."),
    flag("class_scale", str, "0=1,1=2", "Multiply each point's margin, by its class."),
    flag("class_offset", str, "0=0,1=1", "Add to each point's margin, by its class."),
    *(option for option in flags.READING if option.name == "mean"),
    flag("nonseparable", bool, None, "Draw data with an overlap, and separable rows beside it."),
    flag("grid", list[str], "NAME=A,B,...", "A parameter's values. Repeatable."),
    flags.VALUES,
    *flags.MODEL,
    flags.SEEDS,
    flags.OPTIMIZER,
    *(_OWN_DEFAULTS.get(option.name, option) for option in flags.TRAINING),
    *WORKERS,
)
def sweep(context: typer.Context, f: OptionalTail = None, **options: Any) -> int:
    """Test claims on many random datasets. Run it again to resume."""
    from verify.cli.output import default_folder

    options["grid"] = assignments(options.get("grid", []), "--grid")
    # The folder holds the journal, so it must not depend on who does the work.
    incidental = {option.name for option in (*WORKERS, *flags.OUTPUT)}
    question = sorted((name, value) for name, value in options.items() if name not in incidental)
    home = default_folder(["sweep", repr((f, question))], f or options.get("loss", ""))
    output = output_of(context, options, home=home)
    return output.deliver(
        lambda progress: verify.sweep(f, journal=output.folder, progress=progress, **options)
    )
