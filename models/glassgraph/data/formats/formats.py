"""Telling what a file is, by its content rather than its name."""

import re
from collections.abc import Sequence

from glassgraph.data.core.assembly import some
from glassgraph.data.formats import gml
from glassgraph.data.formats.blobs import ZIP, Blob
from glassgraph.data.formats.delimited import read_delimited
from glassgraph.data.formats.json_graphs import read_json
from glassgraph.data.formats.records import Records
from glassgraph.data.formats.table import Table
from glassgraph.data.formats.typed import read_parquet, read_workbook
from glassgraph.data.formats.xml_graphs import read_xml
from glassgraph.data.molecules.molecules import SDF, read_sdf
from glassgraph.errors import InputError
from glassgraph.schema import ReadOptions

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def parse(blobs: Sequence[Blob], options: ReadOptions) -> Records | list[Table]:
    """One graph file's records, or any number of tables."""
    data = [blob for blob in blobs if not blob.is_readme] or blobs
    if not data:
        raise InputError("There is no data file in the input. Give tables of nodes and edges, or a graph file.")
    parsed = [part for blob in data for part in _parts(blob, options)]
    tables = [part for part in parsed if isinstance(part, Table)]
    if len(tables) == len(parsed) > 0:
        return tables
    if len(parsed) != 1 or not isinstance(parsed[0], Records):
        raise InputError(f"Give one graph file, or tables of nodes and edges, but not {some([b.name for b in data])}.")
    return parsed[0]


def _parts(blob: Blob, options: ReadOptions) -> Sequence[Table | Records]:
    name, content = blob
    if content.startswith(b"PAR1"):
        return [read_parquet(blob)]
    if content.startswith((ZIP, _OLD_EXCEL)):
        return read_workbook(blob, options.header)
    if re.match(rb"\x80[\x02-\x05]", content):
        raise InputError(f"{name} is a pickle, which is never opened, since that can run code. Export it as CSV.")
    text = blob.utf8()
    start = text[: 2**16].lstrip()
    if not start:
        raise InputError(f"{name} is empty.")
    if re.match(rb"<(\?xml|!--|!DOCTYPE|(\w+:)?graphml|gexf)", start):
        return [read_xml(blob, text)]
    if re.match(rb'\{\s*["}]|\[\s*[{\]]', start) or name.lower().endswith((".json", ".cyjs")):
        return [read_json(name, text)]
    if SDF.search(start[:1000]) and b"M  END" in text:
        return [read_sdf(name, text)]
    if gml.START.search(start):
        return [gml.read_gml(name, text.decode())]
    if re.match(rb"(?i)\*vertices|\*network|%%MatrixMarket|(strict\s+)?(di)?graph\b[^\n,;]*\{", start):
        raise InputError(
            f"{name} is in Pajek, Matrix Market or DOT format, which is not read. Export it as GraphML or CSV."
        )
    return [read_delimited(name, text, options.header)]
