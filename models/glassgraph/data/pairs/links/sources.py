"""From a user's tables, or any Graph, to nodes with columns and the rows that link them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from glassgraph.data.columns import names
from glassgraph.data.columns.column import Column
from glassgraph.data.columns.values import Values
from glassgraph.data.formats.table import Table, key_of
from glassgraph.data.pairs.links.drawing import FEWEST_DATES, Rows
from glassgraph.data.pairs.links.web import graph_of_nodes
from glassgraph.data.questions import ask
from glassgraph.data.tables.applying import encoders_of
from glassgraph.data.tables.building import build, build_like
from glassgraph.data.tables.joining import Joined, join
from glassgraph.data.tables.leftovers import record_left_out
from glassgraph.data.tables.linking import Linked, linked
from glassgraph.errors import InputError
from glassgraph.graph.canonical import canonical_edges
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import some
from glassgraph.schema import Reading, ReadOptions
from glassgraph.schema.messages import note, remedy
from glassgraph.schema.reading import LeftOut

# The options that say how nodes' columns are read, and those that say how files are.
_OF_COLUMNS = {"label", "name", "ignore", "text", "features", "allow", "categorical", "numeric", "decimal", "day_first"}
_OF_FILES = {"source", "target", "id", "directed", "same_ids", "header", "layout", "encoding"}
_MOST_CLASSES = 100


class Source(NamedTuple):
    """What was given.

    Attributes:
        nodes: As `Web` has them.
        rows: Without self-loops.
        directed: What the input, or the user, says of the links.
        time: The column that dates them, if one does.
        notes: The warnings.
    """

    nodes: Graph
    rows: Rows
    directed: bool
    time: str | None
    notes: list[str]


def source_of(name: str, found: Graph | list[Table], options: ReadOptions) -> Source:
    """Read the input of training."""
    given = options.model_dump(exclude_defaults=True, exclude={"items", "time", *_OF_COLUMNS, *_OF_FILES})
    if unfit := [option for option, value in given.items() if value != "" and (option, value) != ("positive", "link")]:
        raise InputError(f"Links bring their own label and split, and take none of these options: {some(unfit)}.")
    if isinstance(found, Graph):
        return _of_graph(found)
    joined = join(found, options)
    notes = list(joined.notes)
    links = _linked(joined, options, notes)
    values = Values(links.edge_cells, options, notes)
    time = _time_column(values, options)

    of_nodes = options.model_dump(include={*_OF_COLUMNS, "encoding", "layout", "same_ids"})
    # A node's class, if it has one, is a column of categories like any other.
    of_nodes["categorical"] += _class_columns(links.nodes, options)
    of_nodes |= {"label": "", "split": "", "group": ""}
    of_nodes["ignore"] = [one for one in options.ignore if links.nodes.find(one) or not links.edges.find(one)]
    splits = links.nodes.named_as(["split", "trainmask", "valmask", "testmask"])
    splits = [one for one in splits if one not in map(links.nodes.find, options.ignore)]
    built = build(name, _nodes_alone(links._replace(nodes=links.nodes.without(splits))), ReadOptions(**of_nodes))
    notes += [text for text in built.warnings if not text.startswith("There is no label")]
    reading = (built.reading or Reading()).model_copy(update={"edge_table": links.edges.name})
    reading.roles = {role: column for role, column in reading.roles.items() if role == "name"} | links.roles
    reading.day_first = reading.day_first if values.day_first is None else values.day_first
    reason = "a pair that is not linked has no such cells"
    unread = [LeftOut(kind="edge column", name=one, reason=reason) for one in values.columns if one != time]
    unread += [LeftOut(kind="node column", name=one, reason="it splits nodes, and not links") for one in splits]
    record_left_out([*joined.left_out, *unread], reading, notes)

    said = links.edges.directed if options.directed is None else options.directed
    directed = canonical_edges(links.ends, None, len(links.ids), None, []).directed if said is None else said
    if not directed and options.directed is None and names.suggests_direction(key_of(links.roles["source"])):
        notes.append(note("The links are read as undirected.", remedy("Keep their direction", "directed", True)))
    return Source(_nodes_of(built, reading), _rows(links, values, time), directed, time, notes)


def source_like(like: Graph, time: str | None, name: str, found: Graph | list[Table]) -> Source:
    """Read a later snapshot of the nodes `like`, whose links are dated by the column `time` if that is given."""
    reading = like.reading or Reading()
    if isinstance(found, Graph):
        source = _of_graph(found)
        if source.nodes.features != like.features or time:
            raise InputError(f"{name} has other columns than the model was trained on. Give its files or DataFrames.")
        return source
    roles = {role: one for role, one in reading.roles.items() if any(table.find(one) for table in found)}
    kept = {role: one for role, one in roles.items() if role in ("id", "source", "target")}
    options = ReadOptions(**reading.model_dump(include={"encoding", "layout", "same_ids"}) | kept)
    joined = join(found, options)
    notes = list(joined.notes)
    links = _linked(joined, options, notes)
    built = build_like(like, name, _nodes_alone(links))
    notes += built.warnings
    rows = _rows(links, Values(links.edge_cells, options, notes, reading), time)
    return Source(_nodes_of(built, reading), rows, False, time, notes)


def _of_graph(graph: Graph) -> Source:
    if graph.graph_ids:
        raise InputError(f"{graph.name} is a set of graphs. Links are predicted within one graph.")
    ends = graph.arrays.edge_index
    ends = ends if graph.directed else ends[:, ends[0] < ends[1]]
    reading = (graph.reading or Reading()).model_copy(update={"encoders": encoders_of(graph), "edge_encoders": []})
    reading.roles = {role: column for role, column in reading.roles.items() if role not in ("label", "split", "group")}
    return Source(_nodes_of(graph, reading), Rows(ends, np.zeros(ends.shape[1])), graph.directed, None, [])


def _nodes_of(graph: Graph, reading: Reading) -> Graph:
    x = graph.arrays.x[:, : graph.own_features]
    return graph_of_nodes(graph.name, graph.ids, x, reading, names=graph.names, missing=graph.arrays.missing)


def _linked(joined: Joined, options: ReadOptions, notes: list[str]) -> Linked:
    if joined.edges is None:
        raise InputError("Links are learned from a table of edges, and there is none.", remedy("Name an end", "source"))
    return linked(joined, options.model_copy(update={"label": None, "ground_truth": ""}), notes)


def _nodes_alone(links: Linked) -> Joined:
    key = links.roles.get("id", "node id")
    frame = links.nodes.frame.assign(**{key: pd.array(links.ids, dtype="str")})
    return Joined(replace(links.nodes, frame=frame, key=key), None)


def _class_columns(nodes: Table, options: ReadOptions) -> list[str]:
    """Return the columns that are named as classes are, and hold a few whole numbers."""
    named = nodes.named_as([*names.LABELS, *names.GROUPS]) + [nodes.column(one) for one in [options.label] if one]
    columns = [Column(nodes, one) for one in named if one not in map(nodes.find, options.numeric)]
    return [
        one.name for one in columns if one.share(r"\d+") == 1 and one.distinct <= min(one.filled / 5, _MOST_CLASSES)
    ]


def _time_column(values: Values, options: ReadOptions) -> str | None:
    """Return the column that the user named, or else the only one of dates. A random split would read the future."""
    if len(options.time) > 1:
        raise InputError(f"One column dates the links, and not {some(options.time)}.")
    if options.time:
        return values.table.column(options.time[0]) if options.time[0] else None
    ignored = {values.table.find(one) for one in options.ignore}
    varied = [one for one in values.columns.values() if one.distinct >= FEWEST_DATES and one.name not in ignored]
    # Text that is no date is left unparsed, since that could ask about a column that nothing reads.
    possible = [one for one in varied if not one.is_text or values.date_fits(one)]
    dated = [one.name for one in possible if values.parsed(one).kind == "date"]
    if len(dated) > 1:
        text = f"Several columns could say when a link was made: {some(dated)}."
        raise ask(text, "time", dict.fromkeys(dated, "") | {"": "None: split at random"}, blocking=False)
    return next(iter(dated), None)


def _rows(links: Linked, values: Values, time: str | None) -> Rows:
    days = np.zeros(links.ends.shape[1])
    if time:
        column = values[time]
        parsed = values.parsed(column)
        if parsed.kind not in ("date", "number") or parsed.numbers is None:
            raise InputError(f"{time!r} must hold dates or numbers, and not {column.first(~column.blank)}.")
        days = parsed.numbers[column.codes].astype(np.float64)
        if undated := int(np.isnan(days).sum()):
            values.notes.append(f"Links without a date are left out of training and scoring: {undated:,}.")
    is_loop = links.ends[0] == links.ends[1]
    if is_loop.any():
        values.notes.append(f"Self-loops left out: {int(is_loop.sum()):,}.")
    return Rows(links.ends.astype(np.int64), days).take(~is_loop)
