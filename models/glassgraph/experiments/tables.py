"""From a sweep's tidy table to means, and to the tables of the docs."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

import pandas as pd

from glassgraph.errors import InputError
from glassgraph.schema import TradeOff

_KEYS = ["data", "label", "scope", "setting", "level", "budget"]
_MEANS = [name for name in TradeOff.model_fields if name not in (*_KEYS, "runs", "accuracy_deviation")]


def shipped_results() -> list[Path]:
    """Return the result files that come with the package."""
    return sorted(Path(str(files("glassgraph.experiments") / "results")).glob("*.csv"))


def trade_offs(paths: Sequence[Path]) -> list[TradeOff]:
    """Return the means over seeds and folds of the sweeps' `results.csv` at `paths`. Failed runs are left out."""
    points = []
    for path in paths:
        try:
            points += _means(pd.read_csv(path, dtype={"data": str, "label": str}))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} cannot be read as the results.csv of a sweep ({error}).") from None
    return points


def written(point: TradeOff) -> str:
    """Write a point's accuracy in percent, with its deviation over the runs."""
    if point.accuracy is None:
        return "–"
    if point.accuracy_deviation is None:
        return f"{100 * point.accuracy:.1f}"
    return f"{100 * point.accuracy:.1f} ± {100 * point.accuracy_deviation:.1f}"


def accuracy_table(points: Sequence[TradeOff]) -> Iterator[str]:
    """Yield a Markdown table with a row for each data set, and a column for each method that has no edge budget."""
    cells = {(point.data, _title(point)): written(point) for point in points if point.scope is None}
    if not cells:
        return
    data_sets = dict.fromkeys(name for name, _ in cells)
    titles = dict.fromkeys(title for _, title in cells)
    yield f"| Data | {' | '.join(titles)} |"
    yield "| --- " * (1 + len(titles)) + "|"
    for name in data_sets:
        yield f"| {name} | {' | '.join(cells.get((name, title), '–') for title in titles)} |"


def _means(results: pd.DataFrame) -> list[TradeOff]:
    groups = results[results["status"] == "done"].groupby(_KEYS, dropna=False, sort=False)
    means = groups[_MEANS].mean().assign(runs=groups.size(), accuracy_deviation=groups["accuracy"].std())
    rows = means.round(5).reset_index().astype(object)
    return [TradeOff.model_validate(row) for row in rows.where(rows.notna(), None).to_dict("records")]


def _title(point: TradeOff) -> str:
    if point.level is None:
        return point.label
    return f"{point.label} ({point.setting} = {point.level})"
