"""Saying how an input is read."""

import os
from collections.abc import Sequence
from functools import partial

import numpy as np

from glassgraph.data.columns.column import PRIVATE
from glassgraph.data.columns.names import names_a_secret
from glassgraph.data.databases.loading import database_tables, is_database, load_database, predicted_columns, survey
from glassgraph.data.formats.table import Table, as_text, matches
from glassgraph.data.loading import built, name_of, read_files
from glassgraph.data.molecules.molecules import smiles_column
from glassgraph.data.questions import AmbiguousInputError, read_past_questions
from glassgraph.data.tables.building import build
from glassgraph.data.tables.joining import join
from glassgraph.errors import GlassgraphError
from glassgraph.graph.graph import Graph
from glassgraph.schema import SPLITS, ColumnSample, Inspection, Preview, Reading, ReadOptions
from glassgraph.schema.messages import Question, as_message


def inspect(graph: Graph, questions: Sequence[Question] = ()) -> Inspection:
    """Return a graph's counts, its label and features, and the warnings and open `questions` of its reading."""
    known = graph.arrays.y[graph.arrays.labelled]
    labelled = len(known) > 0
    counts = np.bincount(known, minlength=len(graph.classes)).tolist() if graph.classes else []
    nodes, edges, directed = graph.num_nodes, graph.num_edges // (1 if graph.directed else 2), graph.directed
    if pairing := graph.pairing:
        nodes, edges, directed = pairing.nodes, pairing.edges, pairing.directed
    return Inspection(
        name=graph.name,
        nodes=nodes,
        edges=edges,
        graphs=len(graph.graph_ids) or None,
        directed=directed,
        task=graph.task if labelled else None,
        label=graph.target if labelled else None,
        classes=dict(zip(graph.classes, counts, strict=True)),
        positive=graph.positive,
        split={split: len(graph.arrays.rows(split)) for split in SPLITS[:3]},
        features=list(graph.features),
        warnings=list(graph.warnings),
        messages=[as_message(warning) for warning in graph.warnings],
        reading=graph.reading,
        questions=list(questions),
    )


def preview(paths: Sequence[str | os.PathLike[str]], options: ReadOptions) -> Preview:
    """Read the files as far as that goes, and name what stopped it."""
    shown = Preview()
    try:
        graph, shown.questions = read_past_questions(partial(_read_for, shown, paths), options)
        shown.inspection = inspect(graph, shown.questions)
        _hide_unused(shown, graph.reading or Reading())
        if shown.questions:
            shown.problem = str(AmbiguousInputError(*shown.questions))
    except GlassgraphError as error:
        if surveyed := survey(paths, options):
            # Tables with keys may yet be meant as a graph, whose columns must then stay on offer.
            shown.database = surveyed.database
            shown.node_columns = shown.node_columns or surveyed.node_columns
        if isinstance(error, AmbiguousInputError):
            shown.questions = error.questions
        else:
            shown.refusal = error.messages[0]
        shown.problem = str(error)
    shown.question = next(iter(shown.questions), None)
    return shown


def _read_for(shown: Preview, paths: Sequence[str | os.PathLike[str]], options: ReadOptions) -> Graph:
    """Read the files. Their columns go into `shown` as soon as they are known, so that a failure leaves them there."""
    if is_database(paths, options):
        graph = load_database(paths, options)
        shown.database = graph.reading.database.as_given() if graph.reading and graph.reading.database else None
        shown.node_columns = predicted_columns(shown.database) if shown.database else []
        return graph
    found = database_tables(paths, options) or read_files(paths, options)
    if isinstance(found, list):
        # Until the tables are told apart, a column of any of them can be chosen for any role.
        shown.node_columns = _samples(*found)
        if not smiles_column(found, options):
            shown.edge_columns = shown.node_columns
            joined = join(found, options)
            shown.node_columns = _samples(joined.nodes)
            shown.edge_columns = _samples(joined.edges)
            if not options.pair_kind:
                return build(name_of(paths), joined, options)
    return built(name_of(paths), found, options)


def _hide_unused(shown: Preview, reading: Reading) -> None:
    """Leave no example of a column that is not used, unless the user is yet to choose the label among such."""
    unused = {part.name for part in reading.left_out if part.kind.endswith("column")}
    unused -= {*reading.label_candidates, *(encoder.column for encoder in (*reading.encoders, *reading.edge_encoders))}
    for column in (*shown.node_columns, *shown.edge_columns):
        if column.name in unused:
            column.examples = []


def _samples(*tables: Table | None) -> list[ColumnSample]:
    samples = {}
    for table in (table for table in tables if table is not None):
        for name, cells in table.frame.head(200).items():
            is_shown = ~matches(cells, PRIVATE) & (not names_a_secret(str(name)))
            examples = [text[:80] for text in dict.fromkeys(as_text(cells)[is_shown].tolist()) if text]
            samples[name] = ColumnSample(name=str(name), examples=examples[:4])
    return list(samples.values())
