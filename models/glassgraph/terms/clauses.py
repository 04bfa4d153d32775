"""What a column's curve reads of one node, in words and in the user's units."""

from collections.abc import Callable

import numpy as np

from glassgraph.graph.cells import decoded
from glassgraph.schema import Cell, counted, figure, percent, shown_cell
from glassgraph.terms.block import Block
from glassgraph.terms.channels import MIXED
from glassgraph.terms.filtered import FilteredColumns
from glassgraph.terms.listing import Feature
from glassgraph.terms.shapes import reads_own_alone

_NAMED_CATEGORIES = 2
_NOTABLE_SHARE = 0.1


def curve_clause(
    filtered: FilteredColumns, block: Block, row: int, feature: Feature, cell_of: Callable[[int], Cell]
) -> str:
    """Return a clause such as "balance is 412" or "watchlisted is yes for 2 of its 3 payees".

    Args:
        filtered: The graph's columns.
        block: Nodes that are explained, of which this is the one in `row`.
        feature: One of the curves' terms.
        cell_of: Gives a node's cell in that column.
    """
    module = filtered.module
    subject = column_title(filtered, feature)
    node = int(block.nodes[row])
    if reads_own_alone(module, feature) or (feature.place == MIXED and not filtered.has_edges(node)):
        return f"{subject} is {written(cell_of(node))}"
    if not module.config.averages:
        return _presence(filtered, block, row, feature, subject)

    neighbours = filtered.neighbours(node, feature.channel)
    if not neighbours:
        return f"it has no {module.terms.holders(feature.place)}"
    amounts = filtered.shown_in(block)[row, feature.row : feature.row + len(feature.inputs)].tolist()
    if feature.place.summary:
        return _summary(filtered, node, feature, amounts[0], cell_of)
    if neighbours == 1 and _reads_neighbours_alone(filtered, feature):
        holder = module.terms.holders(feature.place).removesuffix("s")
        (only,) = filtered.neighbours_of(node, feature.channel).tolist()
        return f"{subject} is {written(cell_of(only))} for its only {holder}"
    clause = f"{subject} {_reading(filtered, node, feature, amounts)} {_whose(filtered, feature, neighbours)}"
    if feature.place == MIXED:
        clause += f" (its own is {written(cell_of(node))})"
    elif (returning := _returning_share(filtered, block, row, feature)) >= _NOTABLE_SHARE:
        clause += f" ({percent(returning)} of those walks return to it)"
    return clause


def graph_clause(filtered: FilteredColumns, item: int, feature: Feature) -> str:
    """Return a clause for a whole graph, such as "N, at 2 of its 14 atoms"."""
    column = filtered.columns[filtered.nodes(item), feature.inputs.start]
    nodes = counted(len(column), "atom" if filtered.graph.names else "node")
    subject = column_title(filtered, feature)
    if subject == feature.column and ((column == 0) | (column == 1)).all():
        return f"{subject}, at {int(column.sum()):,} of its {nodes}"
    return f"{subject}, which averages {figure(float(column.double().mean()))} over its {nodes}"


def column_title(filtered: FilteredColumns, feature: Feature) -> str:
    """Return what a sentence calls a feature's column."""
    if filtered.module.terms.is_degree(feature):
        return "the number of neighbours"
    return feature.column


def written(cell: Cell) -> str:
    """Write a cell as the table has it, but a long fraction with three digits."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and len(str(cell).partition(".")[2]) > 3:
        return figure(cell)
    return shown_cell(cell)


def _summary(
    filtered: FilteredColumns, node: int, feature: Feature, value: float, cell_of: Callable[[int], Cell]
) -> str:
    """Return a clause such as "the highest balance among its 3 payees is 412", where the feature reads `value`."""
    neighbours = filtered.neighbours(node, feature.channel)
    summary = feature.place.summary
    subject = column_title(filtered, feature)
    whose = _whose(filtered, feature, neighbours)
    scale = " on a logarithmic scale" if filtered.is_logarithmic(feature) else ""
    if summary == "clustering":
        if neighbours == 1:
            return "it has one neighbour, and so no links among its neighbours"
        return f"{percent(value)} of the pairs among {whose} are linked"
    if summary == "spread":
        return f"{subject} has a standard deviation of {figure(value)}{scale} among {whose}"
    if summary == "difference":
        side = "below" if value < 0 else "above"
        return f"{subject} ({written(cell_of(node))}) is {figure(abs(value))} {side} the mean of {whose}{scale}"
    nodes = filtered.neighbours_of(node, feature.channel)
    values = filtered.encoded.numpy()[nodes, feature.inputs.start]
    cell = cell_of(int(nodes[values.argmax() if summary == "highest" else values.argmin()]))
    read = "a blank, which counts as the training mean" if cell is None else written(cell)
    return f"the {summary} {subject.removeprefix('the ')} among {whose} is {read}"


def _presence(filtered: FilteredColumns, block: Block, row: int, feature: Feature, subject: str) -> str:
    """For a filter that adds up: say whether the node, those around it, both or neither have some of the column."""
    node = block.nodes[row]
    walks = filtered.walks(block)
    pairs = slice(*walks.rows.searchsorted([row, row + 1]))
    read = walks.source[pairs][walks.weights[feature.channel, pairs] != 0]
    columns = filtered.columns.numpy()[read, feature.inputs.start : feature.inputs.stop]
    holders = read[columns.any(1) & ~filtered.is_missing.numpy()[read, feature.inputs.start]]
    is_around = bool((holders != node).any())
    if feature.place != MIXED:
        whose = f"among its {filtered.module.terms.holders(feature.place)} and the nodes beyond"
        return f"{subject} {whose}" if len(holders) else f"no {subject} {whose}"
    if node in holders:
        return f"{subject} in and around it" if is_around else f"{subject} in it"
    return f"{subject} around it" if is_around else f"no {subject} in or around it"


def _reading(filtered: FilteredColumns, node: int, feature: Feature, amounts: list[float]) -> str:
    """Return the verb and the value, such as "averages 412 among" or "is yes for 2 of", given what its curves read."""
    kind = feature.encoder.kind if feature.encoder else "number"
    if kind not in ("category", "boolean") and not filtered.are_counts[feature.row]:
        value = decoded(np.float64(amounts[0]), feature.encoder) if kind == "date" else figure(amounts[0])
        return f"{'is typically' if filtered.is_logarithmic(feature) else 'averages'} {value} among"

    return f"is {commonest(filtered, node, feature, amounts, _reads_neighbours_alone(filtered, feature))} of"


def commonest(
    filtered: FilteredColumns, node: int, feature: Feature, amounts: list[float], as_counts: bool = False
) -> str:
    """Name the categories around a node that have the largest `amounts`, as in "exchange for 60% and shop for 40%"."""
    neighbours = filtered.neighbours(node, feature.channel)
    are_counts = filtered.are_counts[feature.row : feature.row + len(amounts)]
    shares = [amount / neighbours if is_count else amount for amount, is_count in zip(amounts, are_counts, strict=True)]
    values = feature.categories or ["yes" if feature.encoder and feature.encoder.kind == "boolean" else "1"]
    largest = sorted(range(len(shares)), key=shares.__getitem__, reverse=True)[:_NAMED_CATEGORIES]
    named = [k for k in largest if shares[k] > 0] or [0]
    return " and ".join(f"{values[k]} for {_how_many(shares[k], neighbours, as_counts)}" for k in named)


def _how_many(share: float, neighbours: int, as_counts: bool) -> str:
    if share == 0:
        return "none"
    count = share * neighbours
    if as_counts and abs(count - round(count)) < 1e-3:
        return f"{round(count):,}"
    return percent(share)


def _reads_neighbours_alone(filtered: FilteredColumns, feature: Feature) -> bool:
    if feature.place.steps is None:
        return feature.place != MIXED and len(filtered.channels[feature.channel].taps) == 1
    return feature.place.steps == 1


def _returning_share(filtered: FilteredColumns, block: Block, row: int, feature: Feature) -> float:
    """Return the weight of a node's own value in what a feature reads of the nodes beyond its neighbours."""
    if _reads_neighbours_alone(filtered, feature):
        return 0
    walks = filtered.walks(block)
    return min(float(walks.weights[feature.channel, walks.own[row]]), 1)


def _whose(filtered: FilteredColumns, feature: Feature, neighbours: int) -> str:
    place = feature.place
    if place == MIXED:
        return "this node and those around it"
    holders = filtered.module.terms.holders(place)
    direct = f"its {neighbours:,} {holders.removesuffix('s') if neighbours == 1 else holders}"
    if _reads_neighbours_alone(filtered, feature):
        return direct
    if place.steps is None:
        return f"{direct} and the nodes beyond"
    if place.side == "nearby":
        return f"the nodes {place.steps} steps away"
    return f"the nodes {place.steps} steps away via its {holders}"
