"""A database's schema, drawn for a terminal."""

from collections.abc import Sequence
from typing import Any

import typer
from pydantic import ValidationError
from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from glassgraph.errors import InputError
from glassgraph.schema import ReadOptions, counted
from glassgraph.schema.databases import Branch, Database, DatabaseTable
from glassgraph.schema.messages import note, remedy
from glassgraph_server.cli.reading_flags import as_flag


def print_schema(database: Database) -> None:
    """Draw the tables as trees along their keys, with their row counts and dates."""
    console = Console(highlight=False)
    for branch in database.branches():
        console.print(_tree(database, branch))


def show_unread(data: Sequence[str], options: dict[str, Any], problem: InputError, as_json: bool) -> None:
    """Draw what can be known of an input that was refused, if it has the keys of a database.

    Raises:
        InputError: The `problem` again, unless it is only that no table was chosen.
    """
    from glassgraph.data.databases.loading import survey
    from glassgraph.data.questions import AmbiguousInputError

    questions = problem.questions if isinstance(problem, AmbiguousInputError) else []
    lacks_table = any(question.option == "table" for question in questions)
    if as_json and not lacks_table:
        raise problem
    try:
        surveyed = survey(data, ReadOptions.model_validate(options))
    except ValidationError:
        raise problem from None
    if surveyed is None or surveyed.database is None:
        raise problem

    surveyed.problem = str(problem)
    surveyed.questions = questions
    surveyed.question = next(iter(questions), None)
    if as_json:
        typer.echo(surveyed.model_dump_json(indent=2))
        return
    print_schema(surveyed.database)
    if lacks_table:
        typer.echo(problem.worded(as_flag))
        return
    if surveyed.database.table is None:
        advice = note("These tables may be a database.", remedy("If so, name the one to predict", "table"))
        problem.messages = [*problem.messages, advice.message]
    raise problem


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
