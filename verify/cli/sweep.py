"""`verify sweep`."""

from typing import Any

import typer

import verify
from verify.cli import flags
from verify.cli.commands import MAY_START_WITH_MINUS, OptionalTail, app, output_of
from verify.cli.flags import assignments, flag, with_flags

WORKERS = (
    flag("jobs", int, "N", "Jobs at a time. Default: one for each core."),
    flag("backend", str, "NAME", "joblib's: loky (default), threading, sequential or dask."),
    flag("scheduler", str, "ADDRESS", "Of a Dask cluster. Default: one on this machine."),
)
_OWN_DEFAULTS = {
    option.name: option
    for option in (
        flag("w0", str, "A,B,...", "The start. Default zero."),
        flag("digits", int, "N", "Correct digits wanted. Default 6."),
        flag("timeout", float, "SECONDS", "For each job. Default 60."),
    )
}


@app.command(context_settings=MAY_START_WITH_MINUS)
@with_flags(
    flags.LOSS,
    *flags.JUDGING,
    flag("count", int, "N", "Datasets of each size. Default 24, at most 10,000."),
    flag("rows", list[str], "N,...", "Default 8; from 2 to 1,000."),
    flag("columns", list[str], "D,...", "Default 3; from 1 to 100."),
    flag("grid", list[str], "NAME=A,B,...", "A parameter's values. Repeatable."),
    flags.VALUES,
    flags.OPTIMIZER,
    *(_OWN_DEFAULTS.get(option.name, option) for option in flags.TRAINING),
    *WORKERS,
    *flags.OUTPUT,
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
