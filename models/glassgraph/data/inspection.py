"""Saying how an input is read."""

import os
from collections.abc import Sequence

from glassgraph.data.core.graph import Graph
from glassgraph.data.databases.loading import is_database, load_database, predicted_columns, survey
from glassgraph.data.formats.table import Table
from glassgraph.data.loading import built, joined, name_of, read_files
from glassgraph.data.molecules.molecules import smiles_column
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.data.tables.building import build
from glassgraph.errors import GlassgraphError
from glassgraph.schema import SPLITS, ColumnSample, Inspection, Preview, ReadOptions


def inspect(graph: Graph) -> Inspection:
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
    """Goes as far as it can, and names what stopped it."""
    shown = Preview()
    try:
        if is_database(paths, options):
            return _database_preview(load_database(paths, options))
        parsed = read_files(paths, options)
        if isinstance(parsed, list):
            # Until the tables are told apart, a column of any of them can be chosen for any role.
            shown.node_columns = shown.edge_columns = _samples(*parsed)
        if isinstance(parsed, list) and smiles_column(parsed, options):
            shown.edge_columns = []
        elif not isinstance(parsed, Graph):
            tables = joined(parsed, options)
            shown.node_columns, shown.edge_columns = _samples(tables.nodes), _samples(tables.edges)
            parsed = build(name_of(paths), tables, options)
        shown.inspection = inspect(built(name_of(paths), parsed, options))
    except GlassgraphError as error:
        shown = survey(paths, options) or shown
        if isinstance(error, AmbiguousInputError):
            shown.question = error.question
        shown.problem = str(error)
    return shown


def _database_preview(graph: Graph) -> Preview:
    database = graph.reading.database if graph.reading else None
    columns = predicted_columns(database) if database else []
    return Preview(inspection=inspect(graph), database=database, node_columns=columns)


def _samples(*tables: Table | None) -> list[ColumnSample]:
    columns = {column.name: column for table in tables if table is not None for column in table.columns}
    return [
        ColumnSample(name=name, examples=[text[:80] for text in column.values[:5].to_pylist() if text][:4])
        for name, column in columns.items()
    ]
