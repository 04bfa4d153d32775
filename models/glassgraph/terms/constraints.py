"""Which columns of a model the settings `increasing` and `decreasing` hold to a direction."""

from glassgraph.data.questions import ask
from glassgraph.errors import InputError, choices
from glassgraph.schema import DataInfo
from glassgraph.terms.listing import Feature, Terms
from glassgraph.terms.settings import TermSettings

# The aggregates of a database that never fall when one of their cells rises. No other reads a cell's number.
_OF_NUMBERS = ("sum", "mean", "min", "max", "last", "value")
_NO_AND_YES = (("0", "1"), ("no", "yes"), ("false", "true"), ("n", "y"))


def directions(config: TermSettings, data: DataInfo, terms: Terms) -> dict[int, int]:
    """Return 1 or -1 for each constrained position among `terms.columns`.

    Raises:
        InputError: If a constraint names no column, or one that has no order, or contradicts another.
    """
    made_from = _features_by_column(data, terms)
    signs: dict[int, int] = {}
    for sign, names in ((1, config.increasing), (-1, config.decreasing)):
        for name in names:
            if name not in made_from:
                raise InputError(f"The model reads no column {name!r} to constrain. {choices(name, made_from)}")
            for feature in made_from[name]:
                if feature.categories or feature.part != "curves":
                    what = "categories" if feature.categories else "words"
                    raise InputError(f"{name!r} is read as {what}, which have no order. It cannot be constrained.")
                if signs.setdefault(feature.inputs.start, sign) != sign:
                    raise InputError(f"{name!r} cannot be both increasing and decreasing.")
    return signs


def raised_class(data: DataInfo) -> int:
    """Return the position of the output whose score the constraints are about."""
    if data.positive is not None:
        return data.classes.index(data.positive)
    names = [name.casefold() for name in data.classes]
    if not names:
        return 0
    if tuple(sorted(names)) in _NO_AND_YES:
        return names.index(max(names))
    raise ask(
        "A constraint is about the score of one class, and none is named.", "positive", dict.fromkeys(data.classes, "")
    )


def _features_by_column(data: DataInfo, terms: Terms) -> dict[str, list[Feature]]:
    """Return the nodes' own features that are made from each column that a user could name."""
    own = [one for one in terms.features if one.place.includes_own and not one.place.summary]
    made_from: dict[str, list[Feature]] = {}
    for feature in own:
        # More neighbours would also change all that is read of them.
        if not terms.is_degree(feature):
            made_from.setdefault(feature.column, []).append(feature)

    # The totals over a node's edges are the graph's last features.
    totals = len(data.edge_columns) * (2 if data.directed else 1)
    last = len(terms.column_features)
    for position, column in enumerate(data.edge_columns):
        inputs = range(last - totals + position, last, len(data.edge_columns))
        of_edges = [one for one in own if one.part == "curves" and one.inputs.start in inputs]
        made_from.setdefault(column.name.removesuffix(f" ({column.total})"), []).extend(of_edges)

    edges = data.reading.pairs.tables if data.reading and data.reading.pairs else None
    if edges:
        for aggregate in (one for one in edges.aggregates if one.function in _OF_NUMBERS and not one.category):
            features = [one for one in own if one.column == aggregate.name]
            is_date = aggregate.column and edges.table_of(aggregate).column(aggregate.column).kind == "date"
            if aggregate.column and not is_date:
                made_from.setdefault(aggregate.column, []).extend(features)

    database = data.reading.database if data.reading else None
    if database and database.dated:
        for table in database.tables:
            for name in (column.name for column in table.columns if column.kind == "number"):
                aggregates = [
                    one.name
                    for one in database.aggregates
                    if (one.path[-1].end if one.path else database.table, one.column) == (table.name, name)
                    and one.function in _OF_NUMBERS
                ]
                is_own = table.name == database.table
                features = [one for one in own if one.column in aggregates or (is_own and one.column == name)]
                made_from[f"{table.name}.{name}"] = features
                if is_own:
                    made_from[name] = features
    return made_from
