"""A database's schema, drawn for a terminal."""

from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from glassgraph.schema import ReadOptions, counted
from glassgraph.schema.databases import Branch, Database, DatabaseTable


def print_schema(database: Database) -> None:
    """Draw the tables as trees along their keys, with their row counts and dates."""
    console = Console(highlight=False)
    for branch in database.branches():
        console.print(_tree(database, branch))


def print_survey(data: Sequence[str], options: dict[str, Any]) -> None:
    """Draw what can be known of an input that was refused, if it has the keys of a database."""
    from glassgraph.data.databases.loading import survey

    surveyed = survey(data, ReadOptions.model_validate(options))
    if surveyed and surveyed.database:
        print_schema(surveyed.database)


def _tree(database: Database, branch: Branch) -> Tree:
    tree = Tree(_table_text(database, branch.table))
    tree.children = [_tree(database, below) for below in branch.branches]
    return tree


def _table_text(database: Database, table: DatabaseTable) -> Text:
    facts = [counted(table.rows, "row"), database.dating_words(table)]
    if table.name == database.table:
        facts.insert(0, "predicted")
    lines = [f": {', '.join(facts)}"]
    for key in database.keys:
        if key.table == table.name:
            found = "" if key.matched == 1 else f", {key.matched:.1%} found"
            lines.append(f"  {key.column} → {key.target}.{key.target_column} ({key.origin}{found})")
    return Text.assemble((table.name, "bold"), "\n".join(lines))
