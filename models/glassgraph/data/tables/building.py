"""From a node table and an edge table to a Graph."""

import numpy as np
import scipy

from glassgraph.data.columns import names
from glassgraph.data.columns.column import Column
from glassgraph.data.columns.lists import named_columns, spread
from glassgraph.data.columns.values import Values
from glassgraph.data.formats.graphs import DRAWING
from glassgraph.data.formats.table import key_of
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.data.tables.applying import carried_like, new_edge_rows, new_node_rows
from glassgraph.data.tables.edge_encoding import edge_columns, edge_rows, fit_edge_encoders
from glassgraph.data.tables.encoding import encoded, matched
from glassgraph.data.tables.ends import refuse_label_of_edges
from glassgraph.data.tables.fitting import Fitting
from glassgraph.data.tables.grouping import groups_of
from glassgraph.data.tables.joining import Joined
from glassgraph.data.tables.labels import labels_like, read_split
from glassgraph.data.tables.leaks import later_edge_questions, leak_questions
from glassgraph.data.tables.leftovers import record_left_out
from glassgraph.data.tables.linking import Linked, linked
from glassgraph.data.tables.roles import Roles
from glassgraph.errors import InputError
from glassgraph.graph.assembly import assemble
from glassgraph.graph.edge_columns import with_edge_columns
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import some
from glassgraph.graph.splits import complete_split, stratified_split
from glassgraph.schema import Reading, ReadOptions
from glassgraph.schema.messages import note, remedy
from glassgraph.schema.reading import LeftOut

_GROUPS_THE_SPLIT = "what groups the split, so that no tested row has a value that training knows"


def build(name: str, joined: Joined, options: ReadOptions) -> Graph:
    """Guess the columns' roles where `options` leave them open, and fit encoders to the other columns.

    Raises:
        AmbiguousInputError: Among other things, if a column gives the label away.
    """
    if joined.nodes is None or not joined.nodes.find(options.label or ""):
        refuse_label_of_edges(joined.edges, options)
    notes = list(joined.notes)
    links = linked(joined, options, notes)
    kept_options = options.model_dump(include={"encoding", "layout", "same_ids"})
    reading = Reading(roles=dict(links.roles), edge_table=joined.edges.name if joined.edges else None, **kept_options)
    record_left_out(joined.left_out, reading, notes)
    whole = filter(None, [options.label, options.name, *options.text, *options.categorical, *options.carry])
    nodes = spread(links.nodes, named_columns(links.nodes, whole) | set(links.nodes.named_as(names.LABELS)))
    for column in (*options.ignore, *options.allow, *options.categorical, *options.numeric, *(options.features or ())):
        if not any(named_columns(table, [column]) for table in (nodes, links.edges, joined.nodes or nodes)):
            nodes.column(column)

    values = Values(nodes, options, notes)
    texts = [values[column] for column in options.text]
    roles = Roles(values, reading)
    parts = roles.split()
    labels = roles.labels()
    shown = _display_names(roles.display_name() if options.name != links.roles.get("id", "") else None, links.ids)
    if parts:
        split = complete_split(read_split(values, parts, labels.y, has_edges=len(links.edges) > 0), labels.y, notes)
    else:
        split = stratified_split(labels.y, groups=groups_of(roles, labels))
    carried = roles.carried()
    if any(column.name == reading.roles.get("label") for column in texts):
        raise InputError(f"{reading.roles['label']!r} is the label, so it cannot be read as words too.")

    fitting = Fitting(values, "node column", labels, split)
    columns = [column for column in values.columns.values() if column in roles.free or column in texts]
    # A list is used whole, even if one of its places is constant.
    places = set(nodes.columns) - set(links.nodes.columns)
    objections = dict.fromkeys(roles.drawing, DRAWING) | dict.fromkeys(roles.grouping, _GROUPS_THE_SPLIT)
    fitting.fit(columns, dict.fromkeys(places) | objections)
    features = encoded(values, fitting.encoders)
    reading.encoders = fitting.encoders
    reading.decimal = values.decimal
    reading.day_first = values.day_first
    record_left_out(fitting.left_out, reading, notes)
    graph = assemble(
        name,
        links.ids,
        links.ends,
        x=features.x,
        y=labels.y,
        split=split,
        classes=labels.classes,
        features=[feature for encoder in fitting.encoders for feature in encoder.features],
        directed=links.edges.directed if options.directed is None else options.directed,
        target=reading.roles.get("label", "label"),
        edge_truth=links.truth,
        names=shown,
        warnings=notes,
        ids_are_distinct=True,
        positive=options.positive,
    )
    missing = features.missing if features.missing.size else None
    graph = graph.replace(reading=reading, missing=missing, carried=carried)
    vouched = [*options.allow, *(options.features or ())]
    allowed = named_columns(nodes, vouched)
    questions = []
    if graph.num_edges:
        cells = spread(links.edge_cells, named_columns(links.edge_cells, options.categorical))
        edge_values = Values(cells, options, list(graph.warnings), reading)
        graph = _with_edge_columns(graph, links, edge_values, reading)
        allowed |= named_columns(cells, vouched)
        if parts and values.parsed(parts[0]).kind == "date":
            questions = later_edge_questions(graph, parts[0], values, edge_values, links.ends)
    if questions := questions + leak_questions(graph, allowed):
        raise AmbiguousInputError(*questions)
    return graph


def build_like(like: Graph, name: str, joined: Joined) -> Graph:
    """Read a newer snapshot of a graph with that graph's encoders and classes."""
    reading = like.reading or Reading()
    if joined.edges is None and like.num_edges:
        ends = some([reading.roles.get("source", "source"), reading.roles.get("target", "target")])
        raise InputError(
            f"The file of edges is missing: the model was trained with {reading.edge_table or 'one'}, with the columns "
            f"{ends}. Give it beside the nodes. If there are no edges, give it with its header alone."
        )
    notes = list(joined.notes)
    links = linked(joined, ReadOptions(), notes)
    if all(node.endswith(".0") for node in like.ids) and all(node.lstrip("-").isdecimal() for node in links.ids):
        # The model knows its nodes as 188.0.
        links = links._replace(ids=[f"{node}.0" for node in links.ids])
    wanted = [encoder.column for encoder in reading.encoders]
    nodes = spread(
        links.nodes, named_columns(links.nodes, [*wanted, like.target, *like.carried]) if reading.encoders else ()
    )
    values = Values(nodes, ReadOptions(), notes, reading)
    used = matched(values, reading.encoders)
    if wanted and not any(used):
        raise InputError(f"{nodes.name} has none of the node columns that the model reads: {some(wanted, 12)}.")
    known = {*reading.unused, *reading.roles.values(), *like.carried, *(column.name for column in used if column)}
    new = [column for column in nodes.columns if like.reading and column not in known]
    unread = [LeftOut(kind="node column", name=column, reason="the model does not read it") for column in new]
    record_left_out([*joined.left_out, *unread], Reading(), notes)

    features = new_node_rows(values, like)
    y = labels_like(values, like)
    rows = new_edge_rows(spread(links.edge_cells, ()), like, notes, strict=False) if like.edge_columns else None
    called = nodes.find(reading.roles.get("name", ""))
    graph = assemble(
        name,
        links.ids,
        links.ends,
        x=features.x,
        features=like.features[: like.own_features],
        directed=like.directed,
        edge_truth=links.truth,
        names=_display_names(values[called] if called else None, links.ids),
        warnings=notes,
        ids_are_distinct=True,
    ).unlabelled_like(like)
    if like.x.is_sparse_csr:
        graph = graph.replace(x=scipy.sparse.csr_array(graph.arrays.x))
    stored = np.array([like.node_positions.get(node, -1) for node in links.ids])
    graph = graph.replace(
        y=graph.y if y is None else y,
        split=np.where(stored >= 0, like.arrays.split[stored], graph.arrays.split),
        missing=features.missing,
        unknown_categories=features.unknown,
        carried=carried_like(like, nodes),
    )
    return graph if rows is None else with_edge_columns(graph, links.ends, rows, like.edge_columns)


def _display_names(column: Column | None, ids: list[str]) -> list[str]:
    if column is None:
        return []
    shown = [text or node for text, node in zip(column.texts.iloc[column.codes].tolist(), ids, strict=True)]
    return [] if shown == ids else shown


def _with_edge_columns(graph: Graph, links: Linked, values: Values, reading: Reading) -> Graph:
    notes = values.notes
    options = values.options
    fitting = fit_edge_encoders(values, links.edges, reading.roles.get("label"))
    record_left_out(fitting.left_out, reading, notes)
    ends = [reading.roles["source"], reading.roles["target"]]
    if not graph.directed and options.directed is None and names.suggests_direction(key_of(ends[0])):
        notes.append(note(f"{some(ends)} are read as undirected.", remedy("Keep their direction", "directed", True)))

    # In an undirected list without columns, a repeat is a slip of the export, and is not counted.
    counts_repeats = graph.directed and options.features is None
    if fitting.encoders or (counts_repeats and (links.ends[0] != links.ends[1]).sum() > graph.num_edges):
        reading.edge_encoders = fitting.encoders
        reading.decimal = reading.decimal or values.decimal
        if values.day_first is not None:
            reading.day_first = values.day_first
        rows = edge_rows(values, fitting.encoders)
        graph = with_edge_columns(graph, links.ends, rows, edge_columns(fitting.encoders))
        for position, text in enumerate(notes):
            if text.startswith("Duplicate edges"):
                notes[position] += " They are counted, and their columns are totalled."
    return graph.replace(warnings=tuple(notes))
