"""Telling what each file is, by its content where that can tell, and reading it."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace

from glassgraph.data.formats import adjacency, binary, exports, graphs, tu
from glassgraph.data.formats.blobs import ZIP, Blob, is_npz
from glassgraph.data.formats.delimited import read_delimited
from glassgraph.data.formats.json_graphs import read_json
from glassgraph.data.formats.table import Table
from glassgraph.data.formats.two_mode import two_mode
from glassgraph.data.formats.xml_graphs import read_xml
from glassgraph.data.molecules.molecules import SDF, read_sdf
from glassgraph.errors import InputError
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import some
from glassgraph.schema import ReadOptions
from glassgraph.schema.reading import LeftOut

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_COMMENTS = re.compile(rb"(?:\s+|(?:%|#|//)[^\n]*|/\*.*?\*/)*+", re.DOTALL)
# What an extended SMILES adds after a space, such as groups of stereocentres, is nothing that a model reads.
_SMILES_EXTENSION = re.compile(rb" \|[^|\n]*\|(?=\s|$)")
_BINARY_REFUSED = {
    "a pickle, which can run code": rb"\x80[\x02-\x05]",
    "a single NumPy array": rb"\x93NUMPY",
    "a MATLAB file": rb"MATLAB \d",
    "an HDF5 file": rb"\x89HDF",
    "an Arrow file": rb"ARROW1",
}
# Each with its suffixes, and with how it begins below any comments.
_TEXT_REFUSED = {
    "DOT": ((".dot", ".gv"), rb"(strict\s+)?(di)?graph\b[^\n,;]*\s*\{"),
    "GDF": ((".gdf",), rb"nodedef\s*>"),
    "TGF": ((".tgf",), rb"(\d+( [^\n,;\t]*)?\n)+#\n\d+ \d+"),
    "UCINET DL": ((".dl",), rb"dl[\s,]+n\s*="),
    "RDF": ((".ttl", ".nt", ".n3"), rb"@prefix\s"),
    "LEDA": ((".gw", ".lgr"), rb"LEDA\.GRAPH"),
    "Tulip": ((".tlp",), rb"\(tlp\s"),
    "DIMACS": ((".col", ".gr"), rb"(c\b[^\n]*\n)*p (edge|sp|col) \d+ \d+"),
}


def read_blobs(blobs: Sequence[Blob], options: ReadOptions, fold: int = 0) -> Graph | list[Table]:
    """Return the files' tables; or a Graph, for the formats that leave nothing to guess."""
    if tu.is_tu(blobs):
        return tu.read_tu(blobs)
    data = [blob for blob in blobs if not blob.is_document]
    if not data:
        raise InputError("There is no data file in the input. Give tables of nodes and edges, or a graph file.")

    # Spark writes one table as many files.
    parts = [blob for blob in data if blob.name.startswith("part-") and blob.content.startswith(b"PAR1")]
    folders = ["partitions" if "=" in part.folder else part.folder for part in parts]
    tables = [
        binary.read_parquet(folder, [part for part, own in zip(parts, folders, strict=True) if own == folder])
        for folder in dict.fromkeys(folders)
    ]
    whole_graphs = []
    for blob in exports.with_header_files([blob for blob in data if blob not in parts]):
        found = _read(blob, options, fold)
        if isinstance(found, Graph):
            if len(data) > 1:
                raise InputError(f"{blob.name} is a whole graph, so give it without other files.")
            return found
        if any(table.key for table in found):
            whole_graphs.append(blob.name)
        tables += found
    if len(whole_graphs) > 1:
        raise InputError(f"Give one graph file, or tables of nodes and edges, but not {some(whole_graphs)}.")
    if not tables:
        raise InputError(f"{data[0].name} is empty.")

    documents = [LeftOut(kind="file", name=blob.name, reason="a document") for blob in blobs if blob.is_document]
    tables[0] = replace(tables[0], left_out=tables[0].left_out + documents)
    return tables


def as_meant(tables: Sequence[Table], options: ReadOptions) -> list[Table]:
    """Return tables as parts of a graph: a matrix as its edges, and an export with the roles that it declares."""
    declared = [part for table in tables for part in exports.as_declared(table)]
    meant = []
    for table in declared:
        others = [one for one in declared if one is not table]
        meant += two_mode(table, others, options) or [adjacency.unfolded(table, others, options)]
    return meant


def _read(blob: Blob, options: ReadOptions, fold: int) -> Graph | list[Table]:
    content = blob.content
    if content.startswith(b"PAR1"):
        return [binary.read_parquet(blob.name, [blob])]
    if content.startswith(ZIP) and is_npz(zipfile.ZipFile(io.BytesIO(content))):
        found = binary.read_npz(blob, fold, options.directed)
        return found if isinstance(found, Graph) else [found]
    if content.startswith((ZIP, _OLD_EXCEL)):
        return binary.read_workbook(blob, options)
    for what, start in _BINARY_REFUSED.items():
        if re.match(start, content):
            raise InputError(f"{blob.name} is {what}, and is not opened. Export it as CSV, Parquet or .npz.")

    notes: list[str] = []
    declared = re.match(rb"<\?xml[^>]*encoding=.(?!utf)([\w-]+)", content, re.IGNORECASE)
    text = blob.utf8(options.encoding or (declared[1].decode() if declared else None), notes)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if text.startswith(b"```"):
        text = re.sub(rb"(?m)^```\w*$", b"", text)
    tables = _read_text(blob.name, text, options)
    tables[0].notes.extend(notes)
    return tables


def _read_text(name: str, text: bytes, options: ReadOptions) -> list[Table]:
    start = text[: 2**16].lstrip()
    if not start:
        raise InputError(f"{name} is empty.")
    body = _COMMENTS.sub(b"", start, count=1)
    lower_name = name.lower()

    if re.match(rb"<(\?xml|!--|!DOCTYPE|(\w+:)?graphml|gexf|graph\b)", start):
        return read_xml(name, text)
    if re.match(rb'\{\s*["}]|\[\s*[{\]]', start) or lower_name.endswith((".json", ".cyjs", ".jsonl")):
        return read_json(name, text)
    if SDF.search(start[:1000]) and b"M  END" in text:
        return [read_sdf(name, text)]
    if re.search(rb"(?im)^\s*graph\s*\[", start[:2000] + b"\n" + body[:2000]) and not re.match(rb"[^\[]*\{", body):
        return graphs.read_gml(name, text.decode())
    if re.match(rb"(?i)\*(vertices|network)", body):
        return graphs.read_pajek(name, text.decode())
    if re.match(rb"%+MatrixMarket", start) or lower_name.endswith(".mtx"):
        return [adjacency.read_matrix_market(name, text)]
    if lower_name.endswith(".sif"):
        return [adjacency.read_sif(name, text.decode())]
    if re.match(rb"[^\s,;]+ [^\s,;]+ \{('.*)?\}(\n|$)", body):
        return [graphs.read_edgelist(name, text.decode())]
    for what, (suffixes, beginning) in _TEXT_REFUSED.items():
        if lower_name.endswith(suffixes) or re.match(beginning, body, re.IGNORECASE):
            raise InputError(f"{name} is in {what} format, which is not read. Export it as GraphML or CSV.")
    if lower_name.endswith((".smi", ".smiles", ".cxsmiles")) or re.match(rb"(?i)smiles ", body):
        text = _SMILES_EXTENSION.sub(b"", text.replace("\u00a0".encode(), b" "))
    return [read_delimited(name, text, options)]
