"""Progress of long work, as a callback and as terminal bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

Report = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""


@contextmanager
def reporting(progress: bool | Report | None, otherwise: Report = silent) -> Iterator[Report]:
    """A callback as given; for True, a bar per stage on standard error; for None, bars in a terminal only."""
    console = Console(stderr=True)
    if callable(progress):
        yield progress
    elif progress is False or (progress is None and not console.is_terminal):
        yield otherwise
    else:
        columns = TextColumn("{task.description:<22}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        with Progress(*columns, console=console) as bars:
            tasks: dict[str, TaskID] = {}

            def report(stage: str, done: int, total: int) -> None:
                if stage not in tasks:
                    tasks[stage] = bars.add_task(stage)
                bars.update(tasks[stage], completed=done, total=total)

            yield report
