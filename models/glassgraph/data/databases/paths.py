"""The paths of keys that lead away from the predicted table, and what they are called."""

from collections.abc import Iterator, Sequence

from glassgraph.data.databases import naming
from glassgraph.data.databases.joined_keys import JOINER
from glassgraph.schema.databases import OUTCOME_FUNCTIONS, Aggregate, Database, Forecast, KeyStep, duration_words

Path = Sequence[KeyStep]

MOST_STEPS = 3
REWRITTEN = "it is a key that says who or what came last"
"""Why a key such as `last_editor_id` is not followed at all."""
_MEASURES = OUTCOME_FUNCTIONS | {"last": "latest"}


def paths_from(database: Database, table: str) -> list[Path]:
    """List the paths of up to `MOST_STEPS` keys, the shortest first, beginning with the empty one.

    A path may go to the rows that are pointed to, then to those that point to them, and then to what those point to:
    a loan's account's transactions' merchants. It does not fan out again after that.
    """
    paths: list[Path] = [[]]
    for path in paths:
        if len(path) < most_steps(database):
            paths += [[*path, step] for step in _next_steps(database, path, end_of(path, table))]
    return paths


def most_steps(database: Database) -> int:
    """Return the length of the longest path. The step from a cut-off to its entity is not counted against it."""
    return MOST_STEPS + database.table_named(database.table).is_generated


def _next_steps(database: Database, path: Path, table: str) -> Iterator[KeyStep]:
    for key in database.keys:
        holder = database.table_named(key.table)
        if holder.column(key.column).held_back == REWRITTEN or (holder.is_generated and path):
            continue
        forward = KeyStep(table=key.table, column=key.column, target=key.target, forward=True)
        backward = forward.model_copy(update={"forward": False})
        if key.table == table and list(path[-1:]) != [backward]:
            yield forward
        # The size of the group that shares an overwritten key, such as a status, would give that key away.
        finds_peers = list(path[-1:]) == [forward] and holder.column(key.column).held_back
        if key.target == table and not (holder.held_back or finds_peers or (fans_out(path) and path[-1].forward)):
            yield backward


def end_of(path: Path, start: str) -> str:
    """Return the table that a path leads to."""
    return path[-1].end if path else start


def fans_out(path: Path) -> bool:
    """Say whether a path may lead to many rows."""
    return not all(step.forward for step in path)


def clock_steps(database: Database, path: Path) -> list[int]:
    """Return the positions of the steps whose rows say when an event happened.

    An order that is dated only by the account that it was reached from has no time of its own.
    """
    positions = []
    for position, step in enumerate(path):
        table = database.table_named(step.end)
        if not step.forward and (table.time is not None or set(table.dated_through) - {step.column}):
            positions.append(position)
    return positions


def path_words(database: Database, path: Path) -> str:
    """Say what a path leads to, as in "its account's transactions"."""
    text = "its"
    for step in path:
        if not database.table_named(step.table).is_generated:
            text = f"{possessive(text)} {_noun(database, step)}"
    return text


def question_words(database: Database, forecast: Forecast) -> str:
    """Say a question about the future as a sentence."""
    outcome = forecast.outcome
    rows = path_words(database, outcome.path)
    if outcome.where:
        rows += f" with {outcome.condition_words}"
    measure = f"{_MEASURES[outcome.function]} {outcome.column}" if outcome.column else "number"
    if outcome.function == "count" and outcome.column:
        measure = f"number of filled {outcome.column} cells"
    value = f"the {measure} of {rows} in the next {duration_words(forecast.within)}"
    asked = f"will {value} be {outcome.test.words}?" if outcome.test else f"what will {value} be?"
    only = "" if outcome.always_answers else " This is asked in case it has any."
    return f"For each of {forecast.who}: {asked}{only}"


def possessive(words: str) -> str:
    """Turn "its account" into "its account's"."""
    if words == "its":
        return words
    return f"{words}'" if words.endswith("s") else f"{words}'s"


def _noun(database: Database, step: KeyStep) -> str:
    thing = " ".join(naming.without_id_word(step.column))
    if step.forward and JOINER in step.column:
        return naming.singulars(step.target)[0]
    if step.forward:
        return thing or step.target
    parallel = [key for key in database.keys if (key.table, key.target) == (step.table, step.target)]
    parallel = [key for key in parallel if database.table_named(key.table).column(key.column).held_back != REWRITTEN]
    if len(parallel) > 1 or step.table == step.target:
        return f"{step.table} as {thing or step.column}"
    return step.table


def aggregate_words(database: Database, aggregate: Aggregate, category: str | None = None) -> str:
    """Name an aggregate, as in "lowest balance of its account's transactions in the last 90 days".

    Args:
        category: For a share, what to call its category, as in "status = Finished".
    """
    rows = path_words(database, aggregate.path)
    column = aggregate.column
    table = database.table_named(end_of(aggregate.path, database.table or ""))
    if aggregate.function == "value":
        since = "days since " if table.column(column or "").kind == "date" else ""
        return f"{since}{possessive(rows)} {column}"
    ending = database.outcome_words if column and table.column(column).is_outcome else ""
    return measure_words(aggregate.function, rows, column, category, aggregate.days) + ending


def measure_words(
    function: str, rows: str, column: str | None, category: str | None, days: int | None, unit: str = "day"
) -> str:
    """Name a function of some `rows` in a window of `days`. The other arguments are as in `aggregate_words`."""
    if days is not None:
        rows += f" in the last {unit}" if days == 1 else f" in the last {days} {unit}s"
    if category:
        rows += f" with {category}"
    phrases = {
        "count": f"number of {rows}",
        "share": f"share of {rows}",
        "since last": f"{unit}s since the last of {rows}",
        "since first": f"{unit}s since the first of {rows}",
    }
    return phrases.get(function) or f"{_MEASURES[function]} {column} of {rows}"


def linked_tables(database: Database) -> list[str]:
    """List the tables that are read: the predicted one, those within `MOST_STEPS` keys, and those that date them."""
    predicted = database.table or ""
    if database.dated:
        ends = [end_of(path, predicted) for path in paths_from(database, predicted)]
        return _with_dating_tables(database, [*ends, *(database.forecast.witnesses if database.forecast else ())])
    near = {predicted}
    for _ in range(MOST_STEPS):
        near = near.union(*((key.table, key.target) for key in database.keys if near & {key.table, key.target}))
    return [predicted, *(table.name for table in database.tables if table.name in near and table.name != predicted)]


def stored_tables(database: Database) -> list[str]:
    """List the tables that the chosen aggregates, and a question's cut-offs, are worked out from."""
    ends = [step.end for aggregate in database.aggregates for step in aggregate.path]
    if database.forecast:
        ends += [*(step.end for step in database.forecast.outcome.path), *database.forecast.witnesses]
    return _with_dating_tables(database, [database.table or "", *ends])


def columns_read(database: Database, table: str) -> list[str]:
    """List the columns of a table that the chosen aggregates, or a question, read."""
    read = [own.column for own in database.aggregates if end_of(own.path, database.table or "") == table]
    if database.forecast and database.forecast.outcome.table == table:
        read += [database.forecast.outcome.column, database.forecast.outcome.where_column]
    return list(filter(None, read))


def pointed_to(database: Database) -> set[str]:
    """Return the tables that the keys of dated predicted rows point to."""
    return {key.target for key in database.keys if key.table == database.table and database.dated}


def _with_dating_tables(database: Database, names: Sequence[str]) -> list[str]:
    needed = list(dict.fromkeys(names))
    for name in needed:
        for key in database.keys:
            dates_it = key.table == name and key.column in database.table_named(name).dated_through
            if dates_it and key.target not in needed:
                needed.append(key.target)
    return needed
