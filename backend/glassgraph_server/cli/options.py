"""Arguments that several commands take."""

from typing import Annotated

import typer

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A checkpoint folder, or a shipped model's name.")]
Budget = Annotated[float | None, typer.Option(help="How much the model may keep. Left out, its default.")]
Device = Annotated[str, typer.Option(envvar="GLASSGRAPH_DEVICE", help="auto, cpu or cuda.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
RayAddress = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Run on this Ray cluster.")]
