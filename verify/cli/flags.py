"""The options, each declared once, and the means to give a command a group of them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from asymptotics.catalogue.models import MODELS
from asymptotics.catalogue.rules import RULES, setting_help
from asymptotics.catalogue.settings import SETTINGS
from asymptotics.errors import InputError

Flag = inspect.Parameter


def flag(name: str, kind: Any, metavar: str | None, help: str, spelling: str = "") -> Flag:
    """An option that reaches the command as the keyword `name`, and only if it was given."""
    option = typer.Option(spelling or f"--{name.replace('_', '-')}", metavar=metavar, help=help)
    annotation = Annotated[bool, option] if kind is bool else Annotated[kind | None, option]
    default = False if kind is bool else None
    return Flag(name, Flag.KEYWORD_ONLY, default=default, annotation=annotation)


def with_flags(function: Callable[..., int], *flags: Flag) -> Callable[..., int]:
    """Show Typer these options in place of the command's `**options`."""

    @wraps(function)
    def command(**options: Any) -> int:
        given = {k: v for k, v in options.items() if v is not None and v is not False}
        for name, option in (("values", "--set"), ("shape", "--shape")):
            if name in given:
                given[name] = assignments(given[name], option)
        return function(**given)

    own = [p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD]
    command.__annotations__ = {p.name: p.annotation for p in (*own, *flags)}
    vars(command)["__signature__"] = inspect.Signature([*own, *flags])
    return command


def assignments(texts: list[str], option: str) -> dict[str, str]:
    """From NAME=VALUE, any number of times."""
    values: dict[str, str] = {}
    for text in texts:
        name, sign, value = (part.strip() for part in text.partition("="))
        if not (name and sign and (value or option == "--shape")):  # a number has no sizes
            raise InputError(f"{option} takes NAME=VALUE, not {text!r}")
        if values.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name} two values")
    return values


DATA = flag(
    "data", list[str], "NAME_OR_FILE", "Repeatable. Default: two-point, one-point, generic."
)
READING = (
    flag("label", str, "COLUMN", "The label column's name or number. Default: the last."),
    flag("label_file", str, "FILE", "The labels, if they are in a file of their own."),
    flag("classes", str, "A,B|all", "The classes to keep. Of two, A is +1."),
    flag("features", str, "A,B", "The only columns to use as features, by name or number."),
    flag("drop", list[str], "COLUMN", "Leave this column out. Repeatable."),
    flag("drop_missing", bool, None, "Leave out the rows that have a missing value."),
    flag("weights", str, "COLUMN", "The column that holds each row's weight."),
    flag("bias", bool, None, "Append a column of ones."),
    flag("standardize", bool, None, "Centre and scale the columns first."),
    flag("folded", bool, None, "Rows carry their label's sign; there is no label column."),
    flag("class_weight", str, "A=1,B=10|balanced", "Weigh each point's loss by its class."),
    flag("class_scale", str, "A=1,B=2", "Multiply each point's margin, by its class."),
    flag("class_offset", str, "A=0,B=1", "Add to each point's margin, by its class."),
    flag("mean", bool, None, "Use the mean loss, as PyTorch does, and not the sum."),
    flag("nonseparable", bool, None, "Accept data that cannot be separated."),
)
LOSS = flag("loss", str, "LOSS", "A loss's formula or name, in place of a tail.")
VALUES = flag("values", list[str], "NAME=VALUE", "Give a parameter a value. Repeatable.", "--set")
ASSUME = flag("assume", list[str], "RANGE", 'Give a parameter a range, as "nu>1". Repeatable.')
COLUMN = flag(
    "column", list[str], "QUANTITY=NAME", "The log's column of step, loss, w, ... Repeatable."
)
TERMS = flag("terms", int, "N", "The number of terms of g, w, the gap and the angle. Default 1.")
DEPTH = flag("depth", int, "L", "The number of layers. Default 1; for other models than linear, 2.")
OPTIMIZERS = (
    f"{', '.join(entry.name for entry in RULES)}; or a formula, as "
    '"m = 0.9*m + grad; w = w - eta*m". Default gd.'
)
OPTIMIZER = flag("optimizer", str, "NAME_OR_FORMULA", OPTIMIZERS)
MODELS_HELP = f'{", ".join(MODELS)}; or a score, as "a @ relu(W @ x)". Default linear.'
MODEL = (
    flag("model", str, "NAME_OR_FORMULA", MODELS_HELP),
    flag("shape", list[str], "NAME=6,d", "A parameter's shape. Default d. Repeatable."),
    flag("start", str, "FILE", "JSON or .npz, from the parameters' names to arrays."),
    flag("init_scale", str, "A,...", "A factor on the default start. Several make a run each."),
)
SEEDS = flag("seeds", int, "N", "Run with this many seeds, and show the spread.")
TIMEOUT = flag("timeout", float, "SECONDS", "For the whole command. Default: 300 for each run.")
TRAINING = (
    flag("step", str, "ETA", "The step size. Default: the optimizer's own; for gd, 1/beta."),
    flag("schedule", str, "FORMULA", 'A factor on the step, in t from 0, as "1/sqrt(t+1)".'),
    *(flag(name, str, each.metavar, setting_help(name)) for name, each in SETTINGS.items()),
    flag("w0", str, "A,B,...", "The start. Default: zero, or a built-in dataset's own."),
    DEPTH,
    flag("width", int, "N", "The width of hidden layers. Default 3; for ReLU networks, 8."),
    flag("seed", int, "N", "For whatever is random. Default 0."),
    flag(
        "norm",
        str,
        "l2|l3|linf|spectral|...",
        "Of the margin, and of steepest and mirror descent. Default: the optimizer's own.",
    ),
    flag("until", str, "T", "Stop at this t; 1e1000 is fine."),
    flag("log_until", str, "S", "Stop at this log t. Default 1e6, and later if undecided."),
    flag("digits", int, "N", "Correct digits wanted. Default 15; on large data 6."),
    flag("arithmetic", str, "flint|mpmath", "The simulator's. Default flint, which is faster."),
    TIMEOUT,
)
MEASURING = (
    flag("validation", str, "FILE", "Points that are held out, for val_loss and val_error."),
    flag("at", list[str], "T1,T2", "Further checkpoints, at exactly these t."),
    flag("target_gap", str, "GAP", "Say when the margin gap last falls below this."),
    flag("discover", bool, None, "Fit a law to the trajectory alone."),
)
JUDGING = (
    flag("claims", list[str], "TEXT", 'As "margin_gap ~ C/log(t)". Repeatable.', "--claim"),
    flag("tolerance", float, "FRACTION", "Within which ~ must hold. Default 0.01."),
    flag("prove", bool, None, "Try to prove the laws for all time, and write certificate.json."),
)
OUTPUT = (
    flag("out", str, "DIR", "Where the report goes."),
    flag("as_json", bool, None, "Print JSON, and write files only if --out is given.", "--json"),
    flag("latex", bool, None, "Print LaTeX, and write files only if --out is given."),
    flag("table", bool, None, "With --latex: the table, and not the proposition."),
    flag("panels", bool, None, "Also write each panel of the plots alone, at a column's width."),
    flag("plot_format", str, "png|svg|pdf", "The plots' format. Default png."),
)
_OF_A_RUN = ("seed", "until", "log_until", "digits", "arithmetic", "timeout")
_TOPICS = {
    "Data": (DATA, *READING, COLUMN),
    "Loss": (LOSS, VALUES, ASSUME),
    "Model": (*MODEL, DEPTH, *(x for x in TRAINING if x.name in ("width", "w0"))),
    "Run": (SEEDS, *(x for x in TRAINING if x.name in _OF_A_RUN)),
    "Optimizer": (OPTIMIZER, *TRAINING),
    "Questions": (*JUDGING, *MEASURING, TERMS),
    "Output": OUTPUT,
}
"""An option is under the first that has one of its name."""


class CommandWithTopics(TyperCommand):
    """Its help groups the options."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = {x: [] for x in ("Arguments", "Options", *_TOPICS)}
        for each in self.get_params(ctx):
            topics = (x for x, flags in _TOPICS.items() if any(y.name == each.name for y in flags))
            topic = "Arguments" if each.param_type_name == "argument" else next(topics, "Options")
            sections[topic] += filter(None, [each.get_help_record(ctx)])
        for topic, rows in sections.items():
            if rows:
                with formatter.section(topic):
                    formatter.write_dl(rows)
