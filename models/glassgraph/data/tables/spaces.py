"""Keeping the ids of different things apart, so that customer 1 and product 1 are two nodes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import pandas as pd

from glassgraph.data.columns import names
from glassgraph.data.formats.table import Table, as_text, key_of
from glassgraph.data.questions import ask
from glassgraph.data.tables.ids import positions_in, share_in
from glassgraph.data.tables.sorting import points_to
from glassgraph.errors import InputError
from glassgraph.graph.names import distinct_names, some
from glassgraph.schema import ReadOptions
from glassgraph.schema.messages import remedy

Tables = list[Table]


def with_types(nodes: Tables, edges: Tables, options: ReadOptions, notes: list[str]) -> tuple[Tables, Tables]:
    """Give the nodes their type as a column, if there are several. Ids that overlap gain it too, as `product:1`."""
    if options.same_ids or not all(table.key for table in nodes):
        return nodes, edges
    if not any(table.spaces for table in nodes + edges):
        nodes = _typed_nodes(nodes, edges, options)
        edges = [_typed_edges(table, nodes, options) for table in edges]
    described = {_type_of(table) for table in nodes}
    for table in edges:
        for end in table.ends or ():
            if end in table.spaces and table.spaces[end] not in described:
                ids = table[end].drop_duplicates().to_frame("id")
                nodes = [*nodes, Table(table.name, ids, table.unit, key="id", spaces={"id": table.spaces[end]})]
    types = list(dict.fromkeys(map(_type_of, nodes)))
    if len(types) < 2:
        return nodes, edges

    note = f"There are nodes of several types: {some(types, 12)}. The column {names.NODE_TYPE!r} tells them apart."
    if any(_type_of(one) != _type_of(other) and _overlap(one, other) for one, other in combinations(nodes, 2)):
        note += f" Their ids overlap, so each begins with its type, as in '{types[0]}:'."
        edges = [_prefixed(replace(table, spaces=_settled(table, nodes))) for table in edges]
        nodes = [_prefixed(replace(table, spaces={table.key or "": _type_of(table)})) for table in nodes]
    notes.append(note)
    return [replace(table, frame=table.frame.assign(**{names.NODE_TYPE: _type_of(table)})) for table in nodes], edges


def _typed_nodes(nodes: Tables, edges: Tables, options: ReadOptions) -> Tables:
    """A table takes the type of the first one that describes the same things, or else its own name."""
    own_types = distinct_names(names.noun_of(table.name) for table in nodes)
    typed: Tables = []
    for table, own_type in zip(nodes, own_types, strict=True):
        same = (_type_of(other) for other in typed if _are_one_kind(other, table, edges, options))
        typed.append(replace(table, spaces={table.key or "": next(same, own_type)}))
    return typed


def _are_one_kind(one: Table, other: Table, edges: Tables, options: ReadOptions) -> bool:
    keys = [table.key or "" for table in (one, other)]
    nouns = sorted(names.noun_of(table.name) for table in (one, other))
    if key_of(keys[0]) == key_of(keys[1]) and key_of(keys[0]) not in names.IDS and one.named and _overlap(one, other):
        return True
    ends = [end for table in edges for end in table.ends or ()]
    pointers = [{end for end in ends if points_to(end, table, table.key or "")} for table in (one, other)]
    if all(pointers) and pointers[0] != pointers[1]:
        return False
    if not _overlap(one, other):
        # They are parts of one table, as train.csv and test.csv are, if one has no column that the other lacks.
        is_part = set(one.columns) <= set(other.columns) or set(other.columns) <= set(one.columns)
        return is_part and not names.are_different_things(one.name, other.name)
    if options.same_ids is False:
        return nouns[1].startswith(nouns[0])
    key_nouns = {names.noun_of(key) for key in keys if names.names_a_code(key) and key_of(key) not in names.IDS}
    are_two_lists = len(one) != len(other) and names.names_things(one.name) and names.names_things(other.name)
    if len(key_nouns) > 1 or are_two_lists or names.are_different_things(one.name, other.name):
        raise _which_ids(f"{keys[0]!r} of {one.name} and {keys[1]!r} of {other.name}")
    return True


def _typed_edges(edges: Table, nodes: Tables, options: ReadOptions) -> Table:
    """An end takes the type of the table that it is named for. If it has none, it may be a type of its own."""
    source, target = edges.ends or ("", "")
    spaces = {end: _type_of(one) for one in nodes for end in (source, target) if points_to(end, one, one.key or "")}
    if len(spaces) == 2 or len({_type_of(table) for table in nodes}) > 1:
        return replace(edges, spaces=spaces)
    if options.same_ids is None:
        if not names.are_different_things(source, target):
            return edges
        if not spaces and (positions_in(edges[source], edges[target]) < 0).all():
            return edges
        raise _which_ids(f"{source!r} and {target!r} of {edges.name}")
    if nodes and not spaces:
        spaces[max((source, target), key=lambda end: share_in(nodes[0][nodes[0].key or ""], edges[end]))] = _type_of(
            nodes[0]
        )
    nouns = distinct_names(names.noun_of(end) for end in (source, target))
    return replace(edges, spaces=dict(zip((source, target), nouns, strict=True)) | spaces)


def _settled(edges: Table, nodes: Tables) -> dict[str, str]:
    """Return the type of both ends. One that no name settles has that of the only table that holds most of its ids."""
    spaces = dict(edges.spaces)
    for end in (end for end in edges.ends or () if end not in spaces):
        shares = [(_type_of(table), share_in(table[table.key or ""], edges[end])) for table in nodes]
        best = list(dict.fromkeys(kind for kind, share in shares if share == max(share for _, share in shares)))
        if len(best) > 1:
            raise InputError(
                f"{end!r} of {edges.name} could hold the ids of {some(best)}. Name that column for its table, as in "
                f"'{best[0]}_id'.",
                remedy("If an id means the same in all tables, say so", "same_ids", True),
            )
        spaces[end] = best[0]
    return spaces


def _prefixed(table: Table) -> Table:
    ids = {name: as_text(table[name]) for name in table.spaces}
    prefixed = {name: (f"{table.spaces[name]}:" + cells).where(cells != "", "") for name, cells in ids.items()}
    return replace(table, frame=table.frame.assign(**prefixed))


def _type_of(nodes: Table) -> str:
    return nodes.spaces.get(nodes.key or "", "node")


def _overlap(one: Table, other: Table) -> bool:
    ids: Sequence[pd.Series] = [table[table.key or ""] for table in (one, other)]
    return bool((positions_in(ids[0], ids[1]) >= 0).any())


def _which_ids(columns: str) -> InputError:
    text = f"The ids in {columns} overlap, but may name different things."
    return ask(text, "same_ids", {False: "They are different things", True: "The same id is the same node"})
