"""What the tables of Neo4j, Gephi and Cytoscape declare in their own ways."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from glassgraph.data.columns.names import NEO4J_FIELD
from glassgraph.data.formats.blobs import Blob
from glassgraph.data.formats.graphs import ENDS, with_directions
from glassgraph.data.formats.table import Table, as_text, is_blank, matches
from glassgraph.graph.names import distinct_names
from glassgraph.schema.reading import LeftOut

_NEO4J_ROLES = {"ID": "id", "START_ID": "start_id", "END_ID": "end_id", "LABEL": "labels", "TYPE": "type"}
# Gephi writes these in the language of its menus.
_DIRECTED = "directed|orienté|dirigé|dirigid[ao]|direcionad[ao]|gerichtet|orientato|ориентированн.*|有向.?"
_UNDIRECTED = f"(un|non?[ -]?|não |не)({_DIRECTED})|mutual|mixed|无向.?|無向|"


def with_header_files(blobs: Sequence[Blob]) -> list[Blob]:
    """Put the header that Neo4j keeps in `people_header.csv` on top of `people.csv`, `people-part2.csv` and so on."""
    headers = {}
    for blob in blobs:
        found = re.fullmatch(r"(?i)(.+?)[_.-]?headers?\.\w+", blob.name)
        if found and b"\n" not in blob.content.strip():
            headers[found[1]] = blob
    rest = [blob for blob in blobs if blob not in headers.values()]
    for stem in sorted(headers, key=len, reverse=True):
        is_part = re.compile(rf"{re.escape(stem)}([_.-]?(part|data)?[_-]?\d*)\.\w+").fullmatch
        parts = [blob for blob in rest if is_part(blob.name)]
        content = b"\n".join(blob.content.rstrip(b"\r\n") for blob in [headers[stem], *parts])
        rest = [blob for blob in rest if blob not in parts]
        rest.append((parts or [headers[stem]])[0]._replace(content=content))
    return rest


def as_declared(table: Table) -> list[Table]:
    """Return a table with the roles that its exporter gave its columns."""
    return _from_apoc(table) or [_from_gephi(_from_cytoscape(_from_neo4j(table)))]


def _from_apoc(table: Table) -> list[Table]:
    """Neo4j's APOC puts nodes and edges in one table. Return the two, or none if this is no such table."""
    spelled = {name.lower(): name for name in table.columns}
    key, start, end = (spelled.get(f"_{name}", spelled.get(name)) for name in ("id", "start", "end"))
    if not (key and start and end):
        return []
    is_node = is_blank(table[start])
    # Where the header has lost its underscores, the rows tell: some have an id, and all the others have ends.
    has_both_kinds = 0 < is_node.sum() < len(table) and (is_node != is_blank(table[key])).all()
    if not has_both_kinds and not all(name.startswith("_") for name in (key, start, end)):
        return []
    nodes = replace(table.take(is_node), key=key)
    edges = replace(table.take(~is_node), ends=(start, end), directed=True)
    return [_without_empty_columns(part) for part in (nodes, edges) if len(part)]


def _without_empty_columns(table: Table) -> Table:
    return table.without(column for column in table.columns if is_blank(table[column]).all())


def _from_neo4j(table: Table) -> Table:
    """Read headers such as `personId:ID(Person)` and `age:int`."""
    fields = {column: found for column in table.columns if (found := NEO4J_FIELD.fullmatch(column))}
    if not fields:
        return table
    ignored = [column for column, field in fields.items() if field["kind"] == "IGNORE"]
    table = table.without(ignored)
    plain = {column: _NEO4J_ROLES.get(field["kind"], field["name"]) for column, field in fields.items()}
    names = dict(zip(table.columns, distinct_names(plain.get(column, column) for column in table.columns), strict=True))
    roles = {field["kind"]: names[column] for column, field in fields.items() if column in names}
    has_ends = "START_ID" in roles and "END_ID" in roles

    frame = table.frame.rename(columns=names)
    for column in names:
        if column.endswith("[]"):
            lists = as_text(frame[names[column]])
            frame[names[column]] = ("[" + lists.str.replace(";", ", ") + "]").where(lists != "", "")
    return replace(
        table,
        frame=frame,
        key=roles.get("ID"),
        ends=(roles["START_ID"], roles["END_ID"]) if has_ends else None,
        spaces={names[column]: field["space"] for column, field in fields.items() if field["space"]},
        directed=has_ends,
        left_out=table.left_out + [LeftOut(kind="key", name=name, reason="marked IGNORE") for name in ignored],
    )


def _from_cytoscape(table: Table) -> Table:
    """Cytoscape's table of edges has their ends only in their names, as in `ann (pp) bob`."""
    names = table.named_as(["sharedname", "name"])
    pattern = r"^(.+?) \(.+\) (.+)$"
    if (
        not names
        or not table.find("interaction")
        or table.find("source")
        or not matches(table[names[0]], pattern).all()
    ):
        return table
    ends = as_text(table[names[0]]).str.extract(pattern).set_axis(list(ENDS), axis=1)
    return replace(table, frame=pd.concat([ends, table.without(names).frame], axis=1), ends=ENDS)


def _from_gephi(table: Table) -> Table:
    """Gephi gives each edge's direction in the column `Type`."""
    kind = table.find("type")
    ends = table.named_as(ENDS)
    if kind is None or len(ends) < 2 or is_blank(table[kind]).all():
        return table
    if not matches(table[kind].drop_duplicates(), f"{_DIRECTED}|{_UNDIRECTED}").all():
        return table
    return with_directions(replace(table.without([kind]), ends=(ends[0], ends[1])), matches(table[kind], _DIRECTED))
