"""`verify paper`."""

from typing import Annotated, Any

import typer

import verify
from verify.cli import flags
from verify.cli.commands import app, output_of
from verify.cli.flags import with_flags

HOME = "reports/paper"
IDS_HELP = "Such as theorem-3, H.1, table-1 or figure-1. Default: every item."


@app.command()
@with_flags(*flags.OUTPUT)
def paper(
    context: typer.Context,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help=IDS_HELP)] = None,
    **options: Any,
) -> int:
    """The paper's theorems, examples and figures."""
    # A selection gets a folder of its own, so that it never replaces the whole index.
    output = output_of(context, options, " ".join(ids) if ids else None, HOME)
    return output.deliver(lambda progress: verify.check_paper(ids or (), progress=progress))
