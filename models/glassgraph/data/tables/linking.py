"""One row for each node, and each edge's ends as the positions of those rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from glassgraph.data.columns import names
from glassgraph.data.columns.column import Column, as_it_looks
from glassgraph.data.formats.table import Flags, Positions, Table, as_text, is_blank, matches
from glassgraph.data.tables.ids import numbered, positions_in, without_fraction
from glassgraph.data.tables.joining import Joined
from glassgraph.errors import InputError
from glassgraph.graph.limits import require_within
from glassgraph.graph.names import some
from glassgraph.schema import ReadOptions, Role
from glassgraph.schema.messages import remedy

_FOOTER = r"(grand )?(totals?|sum|summe|gesamt):?"


class Linked(NamedTuple):
    """A graph's structure, and the tables that describe it.

    Attributes:
        ids: [N].
        nodes: A row for each node, without the column of ids.
        ends: [2, n], the usable edges as the table lists them.
        edges: A row for each of those, with all columns.
        truth: [n] bool, the ground truth.
        roles: The columns that these came from.
    """

    ids: list[str]
    nodes: Table
    ends: Positions
    edges: Table
    truth: Flags | None
    roles: dict[Role, str]

    @property
    def edge_cells(self) -> Table:
        """The edges without the columns that have a role."""
        return self.edges.without(column for role, column in self.roles.items() if role != "id")


def linked(joined: Joined, options: ReadOptions, notes: list[str]) -> Linked:
    edges = Table("the edges", pd.DataFrame()) if joined.edges is None else joined.edges
    cells = [edges[end] for end in edges.ends or ()]
    roles: dict[Role, str] = dict(zip(("source", "target"), edges.ends or (), strict=False))
    if joined.nodes is None:
        for role in ("label", "name", "split"):
            if getattr(options, role):
                raise InputError(f"There are only edges, so there is no {role} column. Add a table of the nodes.")
        listed = [pd.Series(edges.listed, dtype="str")] if edges.listed else []
        ids, positions = numbered([*listed, *cells])
        ids, positions = _without_lookalikes(ids, positions, notes)
        nodes = Table(edges.name, pd.DataFrame(index=pd.RangeIndex(1, len(ids) + 1)))
    else:
        nodes, ids = _identified(joined.nodes, edges, notes)
        positions = [positions_in(ids, end) for end in cells]
        if nodes.key:
            roles["id"] = nodes.key
            nodes = nodes.without([nodes.key])
    require_within("nodes", len(ids), nodes.name)

    ends = np.stack(positions[-2:]) if cells else np.zeros((2, 0), np.int64)
    if ends.min(initial=0) < 0:
        is_known = (ends >= 0).all(0)
        _report_unknown(nodes, edges, ends, notes)
        ends = ends[:, is_known]
        edges = edges.take(is_known)
    truth = _truth(edges, options, roles) if cells else None
    return Linked(pa.array(without_fraction(as_text(ids))).to_pylist(), nodes, ends, edges, truth, roles)


def _without_lookalikes(
    ids: pd.Series, positions: list[Positions], notes: list[str]
) -> tuple[pd.Series, list[Positions]]:
    """Make one node of ids that differ only in how an accent, a space or a whole number is saved."""
    if ids.dtype != "str" or (ids.str.isascii().all() and not ids.str.endswith(".0").any()):
        return ids, positions
    plain = as_it_looks(ids)
    if matches(ids, r"-?\d+(\.0)?").all():
        plain = ids = ids.str.removesuffix(".0")
    is_repeat = plain.duplicated()
    if not is_repeat.any():
        return ids, positions
    notes.append(f"Ids that look alike, but are saved in two ways, are read as one: {some(ids[is_repeat].tolist())}.")
    # A blank end stays at -1.
    merged = np.append(pd.factorize(plain)[0], -1)
    return ids[~is_repeat], [merged[own] for own in positions]


def _identified(nodes: Table, edges: Table, notes: list[str]) -> tuple[Table, pd.Series]:
    """Return the node table with one row for each id, and the ids."""

    def is_an_end(node: str) -> bool:
        ids = pd.Series([int(node) if node.isdecimal() else node])
        return node in edges.listed or any((positions_in(ids, edges[end]) >= 0).any() for end in edges.ends or ())

    key = nodes.key
    if key is None:
        from_one = is_an_end(str(len(nodes)))
        if from_one == is_an_end("0"):
            raise InputError("The nodes have no id column, and the edges could count rows from 0 or 1. Add one.")
        notes.append(f"{nodes.name} has no id column, so its rows are numbered from {int(from_one)}.")
        return nodes, pd.Series(np.arange(len(nodes)) + from_one)

    nameless = np.flatnonzero(is_blank(nodes[key]))
    if len(nameless):
        notes.append(f"Rows without an id are left out: {len(nameless):,}, first {nodes.place(nameless[0])}.")
        nodes = nodes.take(~is_blank(nodes[key]))
    last = nodes[key].tail(1)
    if matches(last, _FOOTER).any() and not is_an_end(last.iloc[0]):
        notes.append(f"The last row, {last.iloc[0]!r}, is left out as no node: {nodes.place(-1)}.")
        nodes = nodes.take(slice(-1))
    if not nodes[key].is_unique:
        nodes = _without_repeats(nodes, key, notes)
    return nodes, nodes[key]


def _without_repeats(nodes: Table, key: str, notes: list[str]) -> Table:
    distinct = nodes.take(~nodes.frame.duplicated().to_numpy())
    again = np.flatnonzero(distinct[key].duplicated())
    if len(again):
        first = np.argmax(distinct[key] == distinct[key].iloc[again[0]])
        rows = distinct.take([first, again[0]])
        column = next(name for name in rows.columns if len(set(rows.texts(name))) > 1)
        raise InputError(
            f"The id {rows.texts(key)[0]!r} stands on {rows.place(0)} and on {rows.unit} {rows.lines[1]}, with "
            f"another {column!r}. Keep one.",
            remedy("Or name the id", "id"),
        )
    notes.append(f"Repeated node rows merged: {len(nodes) - len(distinct):,}.")
    return replace(distinct, key=key)


def _report_unknown(nodes: Table, edges: Table, ends: Positions, notes: list[str]) -> None:
    rows = np.flatnonzero((ends < 0).any(0))
    examples = []
    for row in rows[:3]:
        end = (edges.ends or ())[int(ends[0, row] >= 0)]
        examples.append(f"{edges.take([row]).texts(end)[0][:60]!r} ({edges.place(row)})")
    message = f"name a node that {nodes.name} lacks: {len(rows):,} of {len(edges):,}, first {', '.join(examples)}"
    if 2 * len(rows) > len(edges):
        raise InputError(f"Most edges {message}. Check that the ids are written alike in both.")
    notes.append(f"Edges are left out that {message}.")


def _truth(edges: Table, options: ReadOptions, roles: dict[Role, str]) -> Flags | None:
    name = next(iter(edges.named_as(names.TRUTHS)), None) if options.ground_truth is None else options.ground_truth
    if not name:
        return None
    column = Column(edges, name)
    marks = column.booleans()
    is_odd = np.isnan(marks) & ~column.blank
    if is_odd.any():
        first = column.first(is_odd)
        raise InputError(f"The ground truth {column.name!r} must be 1 or 0, or true or false, and not {first}.")
    roles["ground_truth"] = column.name
    return np.equal(marks, 1)[column.codes]
