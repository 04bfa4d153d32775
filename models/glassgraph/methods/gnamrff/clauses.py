"""What a column's curve reads of one node, in words and in the user's units."""

from collections.abc import Callable

import numpy as np

from glassgraph.graph.cells import decoded
from glassgraph.methods.gnamrff.channels import MIXED
from glassgraph.methods.gnamrff.filtered import FilteredColumns
from glassgraph.methods.gnamrff.shapes import category_amounts, reads_own_alone
from glassgraph.methods.gnamrff.terms import Term
from glassgraph.schema import Cell, counted, figure, percent, shown_cell

_NAMED_CATEGORIES = 2
_NOTABLE_SHARE = 0.1


def curve_clause(filtered: FilteredColumns, node: int, term: Term, cell_of: Callable[[int], Cell]) -> str:
    """Return a clause such as "balance is 412" or "watchlisted is yes for 2 of its 3 payees".

    Args:
        filtered: The graph's columns.
        node: The position of the explained node.
        term: One of the curves' terms.
        cell_of: Gives a node's cell in that column.
    """
    module = filtered.module
    subject = column_title(filtered, term)
    own = cell_of(node)
    if reads_own_alone(module, term) or (term.place == MIXED and not filtered.graph.degree[node].any()):
        return f"{subject} is {written(own)}"
    if not module.config.averages:
        return _presence(filtered, node, term, subject)

    neighbours = filtered.neighbours(node, term.rows.start // module.width)
    if not neighbours:
        return f"it has no {module.terms.holders(term.place)}"
    if neighbours == 1 and _reads_neighbours_alone(filtered, term):
        holder = module.terms.holders(term.place).removesuffix("s")
        return f"{subject} is {written(cell_of(_only_neighbour(filtered, node, term)))} for its only {holder}"
    clause = f"{subject} {_reading(filtered, node, term, neighbours)} {_whose(filtered, term, neighbours)}"
    if term.place == MIXED:
        clause += f" (its own is {written(own)})"
    elif (returning := _returning_share(filtered, node, term)) >= _NOTABLE_SHARE:
        clause += f" ({percent(returning)} of those walks return to it)"
    return clause


def graph_clause(filtered: FilteredColumns, item: int, term: Term) -> str:
    """Return a clause for a whole graph, such as "N, at 2 of its 14 atoms"."""
    column = filtered.columns[filtered.nodes(item), term.rows.start % filtered.module.width]
    nodes = counted(len(column), "atom" if filtered.graph.names else "node")
    subject = column_title(filtered, term)
    if subject == term.column and ((column == 0) | (column == 1)).all():
        return f"{subject}, at {int(column.sum()):,} of its {nodes}"
    return f"{subject}, which averages {figure(float(column.double().mean()))} over its {nodes}"


def category_reading(filtered: FilteredColumns, node: int, term: Term) -> str:
    """Return the commonest categories around a node, such as "exchange for 60% and shop for 40%"."""
    neighbours = filtered.neighbours(node, term.rows.start // filtered.module.width)
    return _commonest(filtered, node, term, neighbours, as_counts=False)


def column_title(filtered: FilteredColumns, term: Term) -> str:
    """Return what a sentence calls a term's column."""
    terms = filtered.module.terms
    if terms.with_degree and term.rows.start % terms.width == terms.width - 1:
        return "the number of neighbours"
    return term.column


def written(cell: Cell) -> str:
    """Write a cell as the table has it, but a long fraction with three digits."""
    if isinstance(cell, float) and len(str(cell).partition(".")[2]) > 3:
        return figure(cell)
    return shown_cell(cell)


def _presence(filtered: FilteredColumns, node: int, term: Term, subject: str) -> str:
    """For a filter that adds up: say whether the node, those around it, both or neither have some of the column."""
    channel, column = divmod(term.rows.start, filtered.module.width)
    walks = filtered.walks(node)
    read = walks.source[walks.weights[channel] != 0]
    columns = filtered.columns[:, column : column + len(term.rows)][read]
    holders = read[((columns != 0).any(1) & ~filtered.is_missing[read, column]).numpy()]
    is_around = bool((holders != node).any())
    if term.place != MIXED:
        whose = f"among its {filtered.module.terms.holders(term.place)} and the nodes beyond"
        return f"{subject} {whose}" if len(holders) else f"no {subject} {whose}"
    if node in holders:
        return f"{subject} in and around it" if is_around else f"{subject} in it"
    return f"{subject} around it" if is_around else f"no {subject} in or around it"


def _reading(filtered: FilteredColumns, node: int, term: Term, neighbours: int) -> str:
    """Return the verb and the value, such as "averages 412 among" or "is yes for 2 of"."""
    curve = term.rows.start
    amounts = category_amounts(filtered, slice(node, node + 1), term)[0].numpy()
    kind = term.encoder.kind if term.encoder else "number"
    if kind not in ("category", "boolean") and not filtered.counts[curve]:
        scaler = filtered.module.scaler
        is_logarithmic = scaler is not None and bool(scaler.knee[curve % filtered.module.width])
        value = decoded(amounts[0], term.encoder) if kind == "date" else figure(amounts[0])
        return f"{'is typically' if is_logarithmic else 'averages'} {value} among"

    return f"is {_commonest(filtered, node, term, neighbours, _reads_neighbours_alone(filtered, term))} of"


def _commonest(filtered: FilteredColumns, node: int, term: Term, neighbours: int, as_counts: bool) -> str:
    amounts = category_amounts(filtered, slice(node, node + 1), term)[0].numpy()
    shares = amounts / np.where(filtered.counts[term.rows.start : term.rows.stop].numpy(), neighbours, 1)
    values = term.categories or ["yes" if term.encoder and term.encoder.kind == "boolean" else "1"]
    commonest = [k for k in np.argsort(-shares, kind="stable")[:_NAMED_CATEGORIES] if shares[k] > 0] or [0]
    return " and ".join(f"{values[k]} for {_how_many(shares[k], neighbours, as_counts)}" for k in commonest)


def _how_many(share: float, neighbours: int, as_counts: bool) -> str:
    if share == 0:
        return "none"
    count = share * neighbours
    if as_counts and abs(count - round(count)) < 1e-3:
        return f"{round(count):,}"
    return percent(share)


def _reads_neighbours_alone(filtered: FilteredColumns, term: Term) -> bool:
    if term.place.steps is None:
        return term.place != MIXED and not filtered.module.taps[1:].any()
    return term.place.steps == 1


def _only_neighbour(filtered: FilteredColumns, node: int, term: Term) -> int:
    first = filtered.channels[term.rows.start // filtered.module.width].first
    return int(first.indices[first.indptr[node]])


def _returning_share(filtered: FilteredColumns, node: int, term: Term) -> float:
    """Return the weight of a node's own value in what a term reads of the nodes beyond its neighbours."""
    if _reads_neighbours_alone(filtered, term):
        return 0
    walks = filtered.walks(node)
    return min(float(walks.weights[term.rows.start // filtered.module.width, walks.source == node].sum()), 1)


def _whose(filtered: FilteredColumns, term: Term, neighbours: int) -> str:
    place = term.place
    if place == MIXED:
        return "this node and those around it"
    holders = filtered.module.terms.holders(place)
    direct = f"its {neighbours:,} {holders.removesuffix('s') if neighbours == 1 else holders}"
    if _reads_neighbours_alone(filtered, term):
        return direct
    if place.steps is None:
        return f"{direct} and the nodes beyond"
    if place.side == "nearby":
        return f"the nodes {place.steps} steps away"
    return f"the nodes {place.steps} steps away via its {holders}"
