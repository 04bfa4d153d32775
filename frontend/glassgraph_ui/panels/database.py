"""A database's schema as a tree of tables that grows from the predicted one. Its buttons correct the guesses."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ReadOptions, counted
from glassgraph.schema.databases import Branch, Database, DatabaseTable, ForeignKey
from glassgraph_ui.panels.guesses import correction_button
from glassgraph_ui.panels.parts import aria

_MOST_OFFERS = 4


def schema_panel(database: Database, options: ReadOptions) -> Component:
    """Draw the tables with their row counts, keys and dates, as they were read under these options."""
    tree = _branches(database, database.branches(), options)
    return html.Section(tree, className="schema", **aria(label="The database's tables"))


def _branches(database: Database, branches: Sequence[Branch], options: ReadOptions) -> Component:
    items = []
    for branch in branches:
        below = _branches(database, branch.branches, options) if branch.branches else None
        items.append(html.Li([_table(database, branch.table, options), below]))
    return html.Ul(items)


def _table(database: Database, table: DatabaseTable, options: ReadOptions) -> Component:
    is_predicted = table.name == database.table
    action: Component = html.Small("predicted", className="predicted-mark")
    if not is_predicted:
        action = correction_button("Predict", "table", table.name, **aria(label=f"Predict the rows of {table.name}"))
    name = html.Div([html.Strong(table.name), html.Small(counted(table.rows, "row"))], className="table-name")
    keys = [_key(key, options) for key in database.keys if key.table == table.name]
    facts = html.Div(
        [*keys, *_dating(database, table, options), *_held_back(database, table, options)], className="facts"
    )
    return html.Div([name, facts, action], className="schema-table predicted" if is_predicted else "schema-table")


def _key(key: ForeignKey, options: ReadOptions) -> Component:
    place = f"{key.table}.{key.column}"
    without = _replaced(options.key, f"{place}=", f"{place}=")
    remove = correction_button("×", "key", without, title="This is no key", **aria(label=f"Remove the key {place}"))
    found = "" if key.matched == 1 else f" ({key.matched:.0%} found)"
    hint = f"A {key.origin} key to {key.target}.{key.target_column}"
    return html.Span([f"{key.column} → {key.target}{found}", remove], className="fact", title=hint)


def _dating(database: Database, table: DatabaseTable, options: ReadOptions) -> list[Component]:
    """Say what dates a table's rows, and offer the other columns that could."""
    start = f"{table.name}."
    parts: list[Component | str] = [database.dating_words(table)]
    if table.is_dated:
        undated = _replaced(options.time, start, start)
        label = aria(label=f"Give {table.name} no date")
        parts.append(correction_button("×", "time", undated, title="Its rows have no date", **label))
    kind = "fact leak" if table.name in database.can_leak else "fact"
    others = [column.name for column in table.columns if column.kind == "date" and column.name != table.time]
    offers = [
        correction_button(f"Date by {name}", "time", _replaced(options.time, start, start + name), className="fact")
        for name in others[:_MOST_OFFERS]
    ]
    return [html.Span(parts, className=kind), *offers]


def _held_back(database: Database, table: DatabaseTable, options: ReadOptions) -> list[Component]:
    """Offer to bring back what may have been written after the predicted rows' dates."""
    if not database.dated:
        return []

    def offer(text: str, option: str, value: str, hint: str) -> Component:
        return correction_button(text, option, [*getattr(options, option), value], className="fact", title=hint)

    if table.held_back and any(key.table == table.name for key in database.keys):
        hint = f"Left out: {table.held_back}"
        parents = database.dated_parents(table)[:_MOST_OFFERS]
        dating = [offer(f"Date by its {parent}", "dated_by", parent, hint) for parent in parents]
        known = offer("It was always known", "known", table.name, hint)
        return [html.Div([html.Small("left out:"), *dating, known], className="facts")]
    held = [column for column in table.columns if column.held_back and column.kind in ("number", "category")]
    offers = [
        offer(f"Use {column.name}", "known", f"{table.name}.{column.name}", f"Left out: {column.held_back}")
        for column in held[:_MOST_OFFERS]
    ]
    if len(held) > 1:
        offers.append(offer(f"Use all {len(held)}", "known", table.name, "No cell of this table was ever changed"))
    return [html.Div([html.Small("if never changed:"), *offers], className="facts")] if offers else []


def _replaced(corrections: Sequence[str], start: str, new: str) -> list[str]:
    """Return the corrections with a new one in place of those that begin with `start`."""
    return [*(own for own in corrections if not own.startswith(start)), new]
