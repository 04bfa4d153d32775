"""Tables and graphs as files. A file appears when it is whole, so a failure leaves an older one as it was."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from glassgraph.errors import InputError, choices
from glassgraph.runtime.atomic import replacing
from glassgraph.schema import MaskPage, spreadsheet_text
from glassgraph.schema.interop import xml_text

Blocks = Iterable[pd.DataFrame]
"""A table's rows in order, some at a time, so that its size takes no memory."""

RETAINED_FORMS = ("csv", "graphml", "gexf", "json")


def form_of(path: Path, known: Collection[str]) -> str:
    """Return the format that a file's name ends in, which must be one of the `known`."""
    form = path.suffix.lower().removeprefix(".")
    if form not in known:
        endings = [f".{name}" for name in known]
        raise InputError(f"Cannot tell a format from the ending of {path.name!r}. {choices(path.suffix, endings)}")
    return form


def as_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Return a table as CSV, in which text that a spreadsheet would run as a formula stays text."""
    texts = table.select_dtypes(exclude="number").map(_inert_cell)
    return table.assign(**{str(name): texts[name] for name in texts}).to_csv(index=False, header=header)


def table_pieces(blocks: Blocks, form: str) -> Iterator[str]:
    """Return a table as the pieces of one text: "csv", or "json" with an object for each row."""
    for position, block in enumerate(blocks):
        if form == "csv":
            yield as_csv(block, header=position == 0)
        else:
            without_brackets = block.to_json(orient="records", force_ascii=False)[1:-1]
            yield ("," if position else "[") + without_brackets
    if form == "json":
        yield "]\n"


def graph_text(graph: Any, form: str) -> str:
    """Return a networkx graph as "graphml", "gexf" or node-link "json"."""
    import networkx as nx

    if form == "json":
        return json.dumps(nx.node_link_data(graph, edges="edges"), ensure_ascii=False)
    lines = nx.generate_gexf(graph) if form == "gexf" else nx.generate_graphml(graph)
    return xml_text("\n".join(lines))


def write_text(path: Path, pieces: Iterable[str]) -> None:
    """Write the pieces of a text as UTF-8."""
    with _writing(path) as unfinished, unfinished.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)


def write_table(path: Path, blocks: Blocks, form: str | None = None) -> None:
    """Write a table as "parquet", "csv" or "json". By default, the ending of the file's name says which."""
    form = form or form_of(path, ("parquet", "csv", "json"))
    if form != "parquet":
        write_text(path, table_pieces(blocks, form))
        return
    from pyarrow import Table, parquet

    tables = (Table.from_pandas(block, preserve_index=False) for block in blocks)
    with _writing(path) as unfinished:
        first = next(tables)
        with parquet.ParquetWriter(unfinished, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)


def write_retained(path: Path, kept: MaskPage, importance: Sequence[float], predictions: pd.DataFrame) -> None:
    """Write a retained graph in the one of the `RETAINED_FORMS` that the file's name ends in.

    Args:
        path: The file.
        kept: The retained directed edges.
        importance: Of each of them.
        predictions: The `id` and `prediction` of the nodes that have one.
    """
    import networkx as nx

    form = form_of(path, RETAINED_FORMS)
    if form == "csv":
        write_table(path, [pd.DataFrame({"source": kept.source, "target": kept.target, "mask": kept.mask})])
        return
    graph: Any = nx.DiGraph()
    for node, predicted in zip(predictions["id"], predictions["prediction"], strict=True):
        graph.add_node(node, prediction=predicted)
    for source, target, mask, weight in zip(kept.source, kept.target, kept.mask, importance, strict=True):
        graph.add_edge(source, target, mask=mask, importance=weight)
    write_text(path, [graph_text(graph, form)])


def _inert_cell(cell: Any) -> Any:
    return spreadsheet_text(cell) if isinstance(cell, str) else cell


@contextmanager
def _writing(path: Path) -> Iterator[Path]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as unfinished:
            yield unfinished
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
