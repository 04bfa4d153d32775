"""Arguments that several commands take."""

from typing import Annotated

import typer

Device = Annotated[str, typer.Option(envvar="GLASSGRAPH_DEVICE", help="auto, cpu or cuda.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
RayAddress = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Run on this Ray cluster.")]
