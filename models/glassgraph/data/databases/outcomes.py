"""Reading a question such as `count(orders where amount > 50) = 0`. No part of its text enters SQL."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from glassgraph.data.databases import naming
from glassgraph.data.databases.paths import Path, clock_steps, paths_from
from glassgraph.data.databases.workspace import RawTable
from glassgraph.data.questions import ask
from glassgraph.errors import InputError, choices
from glassgraph.schema.databases import COMPARISONS, OUTCOME_FUNCTIONS, Comparison, Database, Outcome
from glassgraph.schema.messages import remedy

_LONGEST = 1000
_OPERATOR = r"[<>!=]=|<>|[<>=]"
_SPELLINGS = {"==": "=", "<>": "!="}
_FORM = "Write it as in count(orders) = 0, or sum(orders.amount where status = paid) > 100."
_UNITS = {"w": timedelta(weeks=1), "d": timedelta(days=1), "h": timedelta(hours=1), "s": timedelta(seconds=1)}
_MOST_DAYS = 36_500


class Parsed(NamedTuple):
    """A question's parts, of which no name has been looked up yet.

    Attributes:
        subject: A table, or a table and its column.
        key: What follows `as`.
        where: A column, an operator and a value.
        test: An operator and a number.
    """

    function: Any
    subject: str
    key: str | None
    where: tuple[str, Any, str] | None
    test: tuple[Any, float] | None


def parse(text: str) -> Parsed:
    """Take a question apart, or refuse it by naming the part that is wrong."""
    if len(text) > _LONGEST:
        raise InputError(f"A question has at most {_LONGEST:,} characters. {_FORM}")
    whole = re.fullmatch(r"([^()]*)\((.*)\)([^()]*)", " ".join(text.split()))
    if whole is None:
        raise InputError(f"The question {text!r} lacks a bracket. {_FORM}")
    function, inside, after = (part.strip() for part in whole.groups())
    if function.lower() not in OUTCOME_FUNCTIONS:
        raise InputError(f"The question begins with {function!r}. {choices(function, OUTCOME_FUNCTIONS)}")
    rows, *condition = re.split(r"(?i) where\b", inside, maxsplit=1)
    subject, *key = re.split(r"(?i) as ", rows, maxsplit=1)
    return Parsed(
        function.lower(),
        re.sub(r"[\"'`]", "", subject).strip(),
        _unquoted(key[0]) if key else None,
        _condition(condition[0].strip()) if condition else None,
        _test(after) if after else None,
    )


def _condition(text: str) -> tuple[str, str, str]:
    found = re.fullmatch(rf"([^<>!=]+)({_OPERATOR}) ?([^<>!= ].*)", text)
    if found is None:
        raise InputError(f"After 'where' comes a column, one of {' '.join(COMPARISONS)} and a value, not {text!r}.")
    column, operator, value = found.groups()
    if re.search(rf"(?i) (and|or) .*({_OPERATOR})", value):
        raise InputError(f"A question takes one condition after 'where', and {text!r} holds several.")
    return _unquoted(column), _SPELLINGS.get(operator, operator), _unquoted(value)


def _test(text: str) -> tuple[str, float]:
    found = re.fullmatch(rf"({_OPERATOR})(.*)", text)
    if found is None or (number := number_in(found[2])) is None:
        raise InputError(
            f"After the bracket comes nothing, or one of {' '.join(COMPARISONS)} and a number, not {text!r}."
        )
    return _SPELLINGS.get(found[1], found[1]), number


def _unquoted(text: str) -> str:
    return re.sub(r"^([\"'`])(.*)\1$", r"\2", text.strip())


def number_in(text: str) -> float | None:
    """Return the finite number that a text is, if it is one."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def duration(text: str, option: str) -> timedelta:
    """Read the value of an `option`, such as `90d`, `12h` or `0s`."""
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([wdhs])", text.strip().lower())
    if found is None or float(found[1]) * _UNITS[found[2]].total_seconds() > _MOST_DAYS * 86_400:
        raise InputError(
            f"{text[:200]!r} is no duration of up to 100 years.",
            remedy("Give weeks, days, hours or seconds, as in 90d or 12h,", option),
        )
    return float(found[1]) * _UNITS[found[2]]


def moment(text: str, option: str) -> datetime:
    """Read the value of an `option` that is a date, on the clock of the database's own times."""
    try:
        found = datetime.fromisoformat(text.strip())
    except ValueError:
        found = None
    if found is None or found.tzinfo is not None or not 1000 <= found.year < 9000:
        how = "Give one such as 2024-06-01 or 2024-06-01T12:00, without a zone,"
        raise InputError(f"{text[:200]!r} is no date.", remedy(how, option))
    return found


def resolved(text: str, database: Database, tables: Sequence[RawTable], usual_key: str | None) -> Outcome:
    """Look up the names in a question.

    Args:
        database: Its predicted table is that of the cut-offs.
        usual_key: The key to take if several lead from the question's table to the entity, and it names none.
    """
    parsed = parse(text)
    whole = naming.find(parsed.subject, [table.name for table in tables])
    table, column = (naming.find_table(whole, tables), "") if whole else _table_and_column(parsed.subject, tables)
    outcome = Outcome(
        function=parsed.function,
        path=list(_path(text, database, table, parsed.key, usual_key)),
        column=_column(database, table, column) if column else None,
    )
    if outcome.function != "count" and outcome.column is None:
        numbers = [own.name for own in database.table_named(table.name).columns if own.kind == "number"]
        example = f"{outcome.function}({table.name}.{next(iter(numbers), 'COLUMN')})"
        raise InputError(f"{outcome.function!r} needs a column of numbers, as in {example}.")
    if parsed.where:
        name, operator, value = parsed.where
        outcome.where_column = _column(database, table, name.removeprefix(f"{table.name}."))
        outcome.where = Comparison(operator=operator, value=value)
    if parsed.test:
        outcome.test = Comparison(operator=parsed.test[0], value=f"{parsed.test[1]:.15g}")
    return outcome


def _table_and_column(subject: str, tables: Sequence[RawTable]) -> tuple[RawTable, str]:
    return naming.split_at_table(subject, tables) or (naming.find_table(subject.partition(".")[0], tables), "")


def _column(database: Database, table: RawTable, wanted: str) -> str:
    name = naming.find_column(wanted, table)
    if database.table_named(table.name).column(name).kind == "unused":
        raise InputError(f"The question reads {f'{table.name}.{name}'!r}, which is empty, or left out as asked.")
    return name


def _path(text: str, database: Database, table: RawTable, key: str | None, usual_key: str | None) -> Path:
    """Return the shortest way from a cut-off, through its entity, to the dated rows that lead to that entity."""
    _, to_entity, *further = paths_from(database, database.table or "")
    entity = to_entity[0].target
    paths = [path for path in further if path[-1].end == table.name and not any(step.forward for step in path[1:])]
    paths = [path for path in paths if clock_steps(database, path)]
    if key is not None:
        column = naming.find_column(key, table)
        paths = [path for path in paths if path[-1].column == column]
    if not paths:
        raise _no_path(database, table.name, entity)
    paths = [path for path in paths if len(path) == len(paths[0])]
    paths = [path for path in paths if path[-1].column == usual_key] or paths
    keys = list(dict.fromkeys(path[-1].column for path in paths))
    if len(keys) > 1:
        answers = {with_key(text, own): f"Those whose {own} it is" for own in keys}
        raise ask(f"Several keys lead from {table.name!r} to {entity!r}. Which rows are meant?", "predict", answers)
    if len(paths) > 1:
        first, second = next(pair for pair in zip(*paths[:2], strict=True) if pair[0] != pair[1])
        answers = {f"{step.table}.{step.column}=": f"Do not follow {step.column}" for step in (second, first)}
        raise ask(f"Several ways lead from {table.name!r} to {entity!r}. Which is not meant?", "key", answers)
    return paths[0]


def with_key(text: str, key: str) -> str:
    """Return a question that names no key with `as KEY` in its place."""
    place = re.search(r"(?i)\s+where\b|\)[^()]*$", text)
    end = place.start() if place else len(text)
    return f"{text[:end]} as {key}{text[end:]}"


def _no_path(database: Database, name: str, entity: str) -> InputError:
    import networkx as nx

    table = database.table_named(name)
    links = nx.DiGraph([(key.table, key.target) for key in database.keys])
    links.add_node(name)
    between = nx.shortest_path(links, name, entity)[1:-1] if nx.has_path(links, name, entity) else []
    if table.is_dated and (held := [own for own in between if database.table_named(own).held_back]):
        return InputError(
            f"The way from the question's table {name!r} to {entity!r} leads through {held[0]!r}, whose rows have no "
            "date, so they may have come later.",
            remedy("If they were there from the start, say so", "known", held[0]),
        )
    if table.is_dated:
        return InputError(
            f"No keys lead from the question's table {name!r} to {entity!r}.",
            remedy("Add a key", "key"),
            remedy("Or name the table that its rows point to", "table"),
        )
    parents = [parent for parent in database.dated_parents(table) if parent != entity]
    return InputError(
        f"The rows of the question's table {name!r} have no date, so none can be said to lie in the future.",
        *(
            remedy("If they came to be with the rows that they point to, say so", "dated_by", own)
            for own in parents[:1]
        ),
        remedy("If a column dates them, name it", "time"),
    )
