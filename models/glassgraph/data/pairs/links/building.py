"""The Graph whose rows are the links and non-links that a model learns from and is scored on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glassgraph.data.columns.names import noun_of
from glassgraph.data.pairs.links.columns import DIFFERENCE
from glassgraph.data.pairs.links.drawing import Drawing, Round, Rows, pair_keys
from glassgraph.data.pairs.links.profiles import scales_of
from glassgraph.data.pairs.links.sides import UNKNOWN, sides_of, swapped
from glassgraph.data.pairs.links.sources import Source
from glassgraph.data.pairs.links.walks import Flags, Positions
from glassgraph.data.pairs.links.web import Web
from glassgraph.data.pairs.network import as_pairs
from glassgraph.errors import InputError
from glassgraph.graph.cells import column_groups
from glassgraph.graph.graph import Graph
from glassgraph.graph.splits import TEST, TRAIN, VAL
from glassgraph.schema import Encoder, Pairing, Reading
from glassgraph.schema.messages import note, remedy

CLASSES = ("link", "no link")
_FEWEST_LINKS = 20
# A link is recent for this share of the time that the first 70% of the rows took.
_RECENT = 0.05


class _Items(NamedTuple):
    """I pairs, with `pairs` [2, I], `is_link` [I], `split` [I], and the columns [I, D] that they are scored on."""

    pairs: Positions
    is_link: Flags
    split: NDArray[np.int8]
    held_out: NDArray[np.float32]


def graph_of_links(source: Source, seed: int = 0) -> Graph:
    """Split the links, draw as many non-links, and work out the columns of both.

    Args:
        source: What was given.
        seed: Of the split and the draws.
    """
    nodes, rows, _, time, notes = source
    _require_links(source)
    sides = sides_of(rows.ends, nodes.arrays.x)
    two_kinds = bool(sides.any())
    pairing = Pairing(kind="link", nodes=0, edges=0, directed=source.directed and not two_kinds, two_kinds=two_kinds)
    if two_kinds or pairing.directed:
        pairing.roles = _roles(nodes, rows, sides)
    if time:
        pairing.time = time
        pairing.recent = _RECENT * float(np.ptp(np.nanquantile(rows.days, [0, 0.7]))) or None
    web = Web(nodes, _oriented(rows, sides), sides, scales_of(nodes.arrays.x), pairing)

    drawing = Drawing(web.rows, sides, pairing.directed, seed)
    rounds = list(drawing.by_time() if time else drawing.at_random())
    items = _joined([_items(web, one) for one in rounds])
    is_training = items.split == TRAIN
    if not all((items.split == part).any() for part in (TRAIN, VAL, TEST)):
        raise InputError(_why_too_few(source), *[remedy("Split at random", "time", "")] * bool(time))
    varies = np.ptp(items.held_out[is_training], axis=0) > 0
    varies &= ~np.isin(list(web.columns), _lopsided_differences(web))
    if not varies.any():
        raise InputError(f"Nothing tells the pairs of {nodes.name} apart: no node has a second link or a column.")
    kept = [column for column, is_kept in zip(web.columns.values(), varies, strict=True) if is_kept]
    pairing.computed = {column.name: column.made_from for column in kept}
    pairing.increasing = [column.name for column in kept if column.is_increasing]
    items = items._replace(held_out=items.held_out[:, varies])
    encoders = [
        Encoder(column=column.name, kind=column.kind, features=[column.name], fill=fill)
        for column, fill in zip(kept, items.held_out[is_training].mean(0).tolist(), strict=True)
    ]
    return _graph(replace(web), items, encoders, [*notes, *_account(web, items, len(drawing.keys))])


def snapshot_of_links(like: Graph, trained: Web, source: Source) -> Graph:
    """Keep the pairs of training that are as they were, and test on the links that are new.

    Args:
        like: The Graph that was trained on.
        trained: Its network.
        source: The later snapshot.
    """
    _require_links(source)
    nodes = source.nodes
    # Where each node of training stands in the snapshot, or -1.
    moved = np.array([nodes.node_positions.get(node, -1) for node in trained.nodes.ids])
    sides = _sides_like(trained, moved, source)
    web = Web(nodes, _oriented(source.rows, sides), sides, trained.scales, trained.pairing.model_copy())

    pairs = moved[trained.pairs(like.ids)]
    was_link = like.arrays.y == 0
    stays = (pairs >= 0).all(0) & (web.links.has(web.linked_as, web.links.slots(*pairs.clip(min=0))) == was_link)
    old = _Items(pairs[:, stays], was_link[stays], like.arrays.split[stays], like.held_out.arrays.x[stays])
    drawing = Drawing(web.rows, sides, web.pairing.directed, taken=pair_keys(old.pairs))
    known = np.append(pair_keys(moved[trained.rows.ends]), pair_keys(old.pairs))
    new = _items(web, drawing.added_since(known, is_dated=bool(source.time)))
    return _graph(web, _joined([old, new]), (like.reading or Reading()).encoders, source.notes)


def _require_links(source: Source) -> None:
    if (count := len(np.unique(pair_keys(source.rows.ends)))) < _FEWEST_LINKS:
        raise InputError(f"{source.nodes.name} has {count} links, and a model of links takes {_FEWEST_LINKS} or more.")


def _why_too_few(source: Source) -> str:
    if source.time:
        return (
            f"Split by {source.time!r}, a part has no link between nodes that had links before, or no such pair "
            "that is not linked."
        )
    return f"Almost all pairs of {source.nodes.name} are linked, so there are no non-links to learn from."


def _roles(nodes: Graph, rows: Rows, sides: Positions) -> tuple[str, str]:
    """Call the ends after their columns, if each of those holds one kind of node."""
    roles = (nodes.reading or Reading()).roles
    first, second = (noun_of(roles.get(end, end)) for end in ("source", "target"))
    is_apt = first.isalpha() and second.isalpha() and first != second and {first, second}.isdisjoint({"from", "to"})
    return (first, second) if is_apt and (sides[rows.ends[1]] == 1).all() else ("source", "target")


def _lopsided_differences(web: Web) -> list[str]:
    """Name the differences in columns that one of two kinds of node lacks, and so has only a stand-in for."""
    if not web.pairing.two_kinds or web.nodes.arrays.missing is None:
        return []
    nodes, features = web.nodes.arrays.missing
    lacked = np.zeros(len(web.nodes.features), dtype=bool)
    for side in (0, 1):
        lacked |= np.bincount(features[web.sides[nodes] == side], minlength=len(lacked)) == (web.sides == side).sum()
    groups = (group for group in column_groups(web.nodes) if lacked[group.features].any())
    return [DIFFERENCE.format(group.column) for group in groups]


def _oriented(rows: Rows, sides: Positions) -> Rows:
    """Let each link between two kinds of node lead from the first to the second."""
    return rows._replace(ends=np.where(sides[rows.ends[0]] == 1, rows.ends[::-1], rows.ends))


def _sides_like(trained: Web, moved: Positions, source: Source) -> Positions:
    """Return the kinds of a snapshot's nodes, numbered as in training."""
    if not trained.pairing.two_kinds:
        return np.zeros(source.nodes.num_nodes, dtype=np.int64)
    sides = sides_of(source.rows.ends, source.nodes.arrays.x)
    if not sides.any():
        raise InputError(f"The model links two kinds of node, and {source.nodes.name} has links within one kind.")
    before = np.full_like(sides, UNKNOWN)
    before[moved[moved >= 0]] = trained.sides[moved >= 0]
    if (swapped(sides) == before).sum() > (sides == before).sum():
        sides = swapped(sides)
    return np.where(sides == UNKNOWN, before, sides)


def _items(web: Web, drawn: Round) -> _Items:
    held_out = web.with_rows(web.rows.take(drawn.visible)).table(drawn.pairs)
    return _Items(drawn.pairs, drawn.is_link, np.full(len(held_out), drawn.part, dtype=np.int8), held_out)


def _joined(parts: Sequence[_Items]) -> _Items:
    pairs, *others = zip(*parts, strict=True)
    return _Items(np.hstack(pairs), *map(np.concatenate, others))


def _graph(web: Web, items: _Items, encoders: list[Encoder], notes: list[str]) -> Graph:
    pairing = web.pairing
    pairing.nodes = count = web.nodes.num_nodes
    pairing.edges = int(web.links.flags[web.linked_as].sum()) // (1 if pairing.directed else 2)
    pairing.possible = count * (count - 1) // (1 if pairing.directed else 2)
    if pairing.two_kinds:
        pairing.possible = int((web.sides == 0).sum()) * int((web.sides == 1).sum())
    graph = Graph(
        name=web.nodes.name,
        ids=tuple(map(web.id_of, *items.pairs.tolist())),
        names=web.names_of(items.pairs),
        x=web.table(items.pairs),
        held_out_x=np.ascontiguousarray(items.held_out),
        edge_index=np.zeros((2, 0), dtype=np.int64),
        y=(~items.is_link).astype(np.int64),
        split=items.split,
        classes=CLASSES,
        features=tuple(pairing.computed),
        directed=False,
        target="link",
        positive=CLASSES[0],
        reading=(web.nodes.reading or Reading()).model_copy(update={"encoders": encoders}),
        warnings=tuple(notes),
    )
    return as_pairs(graph, pairing, web.frames())


def _account(web: Web, items: _Items, links: int) -> list[str]:
    """Say what was decided that the user could not take for granted."""
    pairing = web.pairing
    notes = []
    if pairing.two_kinds:
        first, second = (int((web.sides == side).sum()) for side in (0, 1))
        notes.append(
            f"There are two kinds of node, {first:,} and {second:,}, and every link joins one to the other, as "
            f"{web.example!r} does. Only such pairs are drawn and suggested."
        )
    if pairing.time:
        text = (
            f"The links are split by {pairing.time!r}. Each is read from earlier links alone, and takes part only if "
            "both its ends have one."
        )
        notes.append(note(text, remedy("Split at random", "time", "")))
    used = len(np.unique(pair_keys(items.pairs[:, items.is_link])))
    if used < links:
        notes.append(f"Of {links:,} linked pairs, {used:,} are trained or scored on. The others are only read.")
    return notes
