"""The command that runs experiments."""

from pathlib import Path
from typing import Annotated

import typer

from glassgraph_server.cli.options import RayAddress

_SHIPPED_GRIDS = "reduced, gnamrff-reduced, mapselect-paper, gnamrff-paper"
_LISTED_FAILURES = 10


def sweep(
    grid: Annotated[str, typer.Argument(help=f"A TOML file, or: {_SHIPPED_GRIDS}.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For results.csv. The same folder resumes a sweep.")],
    workers: Annotated[int | None, typer.Option(min=1, help="Runs at a time.", show_default="a run per core")] = None,
    ray_address: RayAddress = None,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the grid and count its runs.")] = False,
) -> None:
    """Train and measure methods × sparsity settings × seeds. A run that fails is recorded, and the rest go on."""
    from glassgraph.experiments.grid import read_grid
    from glassgraph.experiments.sweep import sweep as run_all
    from glassgraph.experiments.tables import accuracy_table, trade_offs
    from glassgraph.runtime.progress import reporting
    from glassgraph_server.cli import printing

    runs = read_grid(grid)
    typer.echo(f"{len(runs):,} runs", err=not dry_run)
    if dry_run:
        return

    with reporting(None, printing.progress_lines(seconds_between=0)) as report:
        table = run_all(runs, out, workers, ray_address, device, report)
    failed = table[table["status"] == "failed"]
    for row in failed.head(_LISTED_FAILURES).itertuples():
        printing.warn([f"{row.label} on {row.data}, seed {row.seed}, failed: {row.problem}"])
    for line in accuracy_table(trade_offs([out / "results.csv"])):
        typer.echo(line)
    typer.echo(f"Wrote {len(table):,} rows to {out / 'results.csv'}. Failed runs: {len(failed):,} of {len(runs):,}.")
    if len(failed) == len(runs):
        raise typer.Exit(1)
