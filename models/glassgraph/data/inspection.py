"""Saying how an input is read."""

import os
from collections.abc import Sequence

from glassgraph.data.core.graph import Graph
from glassgraph.data.databases.loading import is_database, load_database, predicted_columns, survey
from glassgraph.data.formats.table import Table, as_text
from glassgraph.data.loading import built, name_of, read_files
from glassgraph.data.molecules.molecules import smiles_column
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.data.tables.building import build
from glassgraph.data.tables.joining import join
from glassgraph.errors import GlassgraphError
from glassgraph.schema import SPLITS, ColumnSample, Inspection, Preview, ReadOptions


def inspect(graph: Graph) -> Inspection:
    """Return a graph's counts, its label and features, and the warnings of its reading."""
    labelled = bool(graph.labelled.any())
    counts = graph.y[graph.labelled].bincount(minlength=len(graph.classes)).tolist() if graph.classes else []
    return Inspection(
        name=graph.name,
        nodes=graph.num_nodes,
        edges=graph.num_edges if graph.directed else graph.num_edges // 2,
        graphs=len(graph.graph_ids) or None,
        directed=graph.directed,
        task=graph.task if labelled else None,
        label=graph.target if labelled else None,
        classes=dict(zip(graph.classes, counts, strict=True)),
        positive=graph.positive,
        split={split: len(graph.rows(split)) for split in SPLITS[:3]},
        features=list(graph.features),
        warnings=list(graph.warnings),
        reading=graph.reading,
    )


def preview(paths: Sequence[str | os.PathLike[str]], options: ReadOptions) -> Preview:
    """Read the files as far as that goes, and name what stopped it."""
    shown = Preview()
    try:
        if is_database(paths, options):
            return _database_preview(load_database(paths, options))
        found = read_files(paths, options)
        if isinstance(found, list):
            # Until the tables are told apart, a column of any of them can be chosen for any role.
            shown.node_columns = _samples(*found)
            if not smiles_column(found, options):
                shown.edge_columns = shown.node_columns
                joined = join(found, options)
                shown.node_columns = _samples(joined.nodes)
                shown.edge_columns = _samples(joined.edges)
                found = build(name_of(paths), joined, options)
        shown.inspection = inspect(built(name_of(paths), found, options))
    except GlassgraphError as error:
        if surveyed := survey(paths, options):
            # Tables with keys may yet be meant as a graph, whose columns must then stay on offer.
            shown.database = surveyed.database
            shown.node_columns = shown.node_columns or surveyed.node_columns
        if isinstance(error, AmbiguousInputError):
            shown.question = error.question
        shown.problem = str(error)
    return shown


def _database_preview(graph: Graph) -> Preview:
    database = graph.reading.database if graph.reading else None
    columns = predicted_columns(database) if database else []
    return Preview(inspection=inspect(graph), database=database, node_columns=columns)


def _samples(*tables: Table | None) -> list[ColumnSample]:
    samples = {}
    for table in (table for table in tables if table is not None):
        for name, cells in table.frame.head(200).items():
            examples = [text[:80] for text in dict.fromkeys(as_text(cells).tolist()) if text]
            samples[name] = ColumnSample(name=str(name), examples=examples[:4])
    return list(samples.values())
