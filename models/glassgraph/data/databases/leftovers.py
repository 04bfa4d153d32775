"""Naming what is not used of a database, with the option that would bring it back."""

from collections.abc import Iterator

from glassgraph.data.columns.dates import DURATION
from glassgraph.data.columns.values import format_note
from glassgraph.data.databases import naming
from glassgraph.data.databases.paths import MOST_STEPS, REWRITTEN, linked_tables
from glassgraph.data.databases.structure import AS_ASKED, NEVER_KNOWN
from glassgraph.data.databases.workspace import Source
from glassgraph.graph.names import some
from glassgraph.schema import Reading
from glassgraph.schema.databases import Database, DatabaseTable
from glassgraph.schema.messages import Answer, note, remedy
from glassgraph.schema.reading import LeftOut


def describe_left_out(source: Source, database: Database, reading: Reading, notes: list[str]) -> None:
    """List the unused tables and columns in `reading`, and add a warning for each reason."""
    linked = linked_tables(database)
    parts = [LeftOut(kind="table", name=name, reason=reason) for name, reason in source.left_out.items()]
    for table in database.as_given().tables:
        points_in = any(key.table == table.name and key.target in linked for key in database.keys)
        if table.name in linked:
            parts += _columns(database, table)
        elif table.held_back and points_in:
            parts.append(LeftOut(kind="table", name=table.name, reason=table.held_back, option="known"))
        else:
            parts.append(_out_of_reach(database, table.name, linked))
    reading.left_out += parts

    for reason in dict.fromkeys(part.reason for part in parts):
        same = [part for part in parts if part.reason == reason]
        notes.append(
            note(f"Not used ({reason}): {some([part.name for part in same], 30)}.", *_remedies(database, same))
        )
    for table in map(database.table_named, linked):
        waiting = [own for own in table.columns if own.waits_for and own.kind != "date" and not own.held_back]
        for dates in dict.fromkeys(tuple(column.waits_for) for column in waiting):
            names = [f"{table.name}.{column.name}" for column in waiting if tuple(column.waits_for) == dates]
            text = f"Blank until their row's {' and '.join(map(repr, dates))} has passed: {some(names, 30)}."
            notes.append(note(text, remedy("If one was there from the start, say so", "known", names[0])))
        durations = [own.name for own in table.columns if own.date_format == DURATION and not own.held_back]
        notes += [format_note(f"{table.name}.{name}", DURATION) for name in durations]


def _out_of_reach(database: Database, name: str, linked: list[str]) -> LeftOut:
    """Say why no path leads to a table."""
    import networkx as nx

    database = database.as_given()
    links = nx.Graph([(key.table, key.target) for key in database.keys])
    links.add_nodes_from([name, database.table])
    if not nx.has_path(links, database.table, name):
        return LeftOut(kind="table", name=name, reason=f"no keys join it to {database.table!r}", option="key")
    _, *between, _ = nx.shortest_path(links, database.table, name)
    unread = [own for own in between if own not in linked]
    if len(between) >= MOST_STEPS:
        reason = f"it is over {MOST_STEPS} keys away"
    elif unread:
        reason = f"it lies behind {unread[0]!r}, which is not used"
    else:
        reason = (
            "only a path that fans out twice, or that starts from a key which may have been overwritten, leads there"
        )
    return LeftOut(kind="table", name=name, reason=reason)


def _columns(database: Database, table: DatabaseTable) -> Iterator[LeftOut]:
    keys = {key.column for key in database.keys if key.table == table.name}
    keys |= {key.target_column for key in database.keys if key.target == table.name}
    reasons = {"identifier": "identifiers that are no key", "unused": AS_ASKED}
    if table.name != database.table:
        reasons["text"] = "text that differs in most rows"
    for column in table.columns:
        name = f"{table.name}.{column.name}"
        is_name = column.name == table.title and column.kind == "text"
        is_followed = column.name in keys and column.held_back != REWRITTEN
        if column.name == table.id or is_followed or is_name or column.carried:
            continue
        if column.held_back:
            option = {AS_ASKED: None, NEVER_KNOWN: "known_after"}.get(column.held_back, "known")
            yield LeftOut(kind="node column", name=name, reason=column.held_back, option=option)
        elif column.kind in reasons:
            yield LeftOut(kind="node column", name=name, reason=reasons[column.kind])


def _remedies(database: Database, parts: list[LeftOut]) -> list[Answer]:
    first = parts[0]
    if first.option == "known_after":
        return (
            [remedy("If later rows may read it, say how long after its date", "known_after", "30d")]
            if database.dated
            else []
        )
    if first.option != "known":
        return [remedy("Add a key", "key")] if first.option == "key" else []
    remedies = [remedy("If one was never changed, say so", "known", first.name)]
    tables = [database.table_named(part.name) for part in parts if part.kind == "table"]
    if parents := [parent for table in tables for parent in database.dated_parents(table)]:
        commonest = max(parents, key=parents.count)
        remedies.append(remedy("If its rows came to be with those that they point to, say so", "dated_by", commonest))
    times = [f"{table.name}.{own.name}" for table in tables for own in table.columns if own.can_date]
    if times := [place for place in times if not naming.names_a_birth(place)]:
        remedies.append(remedy("If a column dates them, name it", "time", times[0]))
    return remedies
