"""The command `replay`."""

from pathlib import Path
from typing import Annotated

import typer

from glassgraph_server.cli.options import Device

_MOST_PRINTED = 10


def replay(
    log: Annotated[Path, typer.Argument(help="A decision log, as written by `serve --decision-log`.")],
    request: Annotated[str, typer.Option(metavar="ID", help="The `request_id` of the answer.")],
    checkpoints: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to look for models that are not kept beside the log.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Work a logged answer out again. The exit status is 0 if it is the same."""
    from glassgraph.runtime.devices import choose_device
    from glassgraph_server.replay import Replayer

    replayed = Replayer(log.expanduser(), checkpoints and checkpoints.expanduser(), choose_device(device)).replay(
        request
    )
    for lines, differences in replayed:
        first = lines[0]
        outcome = "Not the same" if differences else "The same"
        typer.echo(f"{outcome} as the {first['question']} that {first['model']} gave at {first['time']}:")
        sentences = differences or [line["summary"] for line in lines]
        for sentence in sentences[:_MOST_PRINTED]:
            typer.echo(f"  {sentence}")
        if unprinted := len(sentences[_MOST_PRINTED:]):
            typer.echo(f"  and {unprinted:,} more")
    if any(one.differences for one in replayed):
        raise typer.Exit(1)
