"""The `glassgraph` command. Each command imports torch only when it runs, which keeps `--help` quick."""

import atexit
import gc
import io
import os
import sys
from copy import copy
from importlib.metadata import version
from typing import Annotated

import typer

from glassgraph.errors import GlassgraphError
from glassgraph_server.cli import answering, replaying, serving, sweeping, training
from glassgraph_server.cli.reading_flags import as_flag

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    serving.serve,
    serving.ui,
    training.example,
    training.inspect,
    training.train,
    sweeping.sweep,
    replaying.replay,
):
    app.command(command.__name__)(command)
for name, command in answering.commands().items():
    app.command(name)(command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"glassgraph {version('glassgraph')}")
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")]


@app.callback()
def _options(version: Version = False) -> None:
    """Train graph models that explain themselves, and find out why they said what they said."""


def main() -> None:
    """Run a command. An error that is the user's to mend is printed as one message."""
    # Threads that spin while they wait make training many times slower as soon as another program uses a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Searching the libraries' objects for garbage would take a fifth of a short command, while they load and at exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console or a pipe may have an encoding that lacks some letter of the data.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Typer would work out the flags of every command.
    chosen = copy(app)
    chosen.registered_commands = [own for own in app.registered_commands if own.name in sys.argv[1:2]]
    try:
        (chosen if chosen.registered_commands else app)(prog_name="glassgraph")
    except GlassgraphError as error:
        typer.echo(f"Error: {error.worded(as_flag)}", err=True)
        sys.exit(1)
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and type(error).__name__ != "OutOfMemoryError":
            raise
        typer.echo("Error: There is not enough memory. Free some, or use --device cpu.", err=True)
        sys.exit(1)
