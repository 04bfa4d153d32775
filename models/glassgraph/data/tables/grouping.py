"""Rows about one customer or one molecule, which a random split must keep together lest it test on what it taught."""

from collections.abc import Sequence

import numpy as np
import scipy

from glassgraph.data.columns import names
from glassgraph.data.columns.column import Column
from glassgraph.data.formats.table import Positions
from glassgraph.data.tables.labels import Labels
from glassgraph.data.tables.roles import Roles
from glassgraph.errors import InputError
from glassgraph.graph.names import some
from glassgraph.schema.messages import note, remedy

_FEWEST_VALUES = 30
_LARGEST_SHARE = 0.05
_FEWEST_GROUPS = 5
_SPLIT_FREELY = remedy("Split them freely", "group", "")
# C00123, a UUID or a hash, and an email address
_IDENTIFIER = r"[a-z]{1,12}[ _#-]?\d{2,}|[\da-f]{8}-[\da-f-]{27}|[\da-f]{24,}|\S+@\S+\.\S+"


def groups_of(roles: Roles, labels: Labels, molecules: Positions | None = None) -> Positions | None:
    """Return each row's group for a random split, or None if no labelled rows belong together.

    Args:
        roles: The column that groups the rows gains that role, and the warnings say so.
        labels: Only labelled rows are split.
        molecules: [rows], equal for identical molecules.
    """
    values = roles.values
    is_known = labels.is_known
    if values.options.group == "" or not is_known.any():
        return None
    if values.options.group:
        column = values[values.options.group]
        groups = _codes(column)
        if len(np.unique(groups[is_known])) < _FEWEST_GROUPS:
            raise InputError(
                f"{column.name!r} has under {_FEWEST_GROUPS} different values in the labelled rows, too few to split "
                "them by.",
                remedy("Name a column of train, val and test", "split"),
                remedy("Or group them by another column", "group"),
            )
        _record(roles, [column])
        return groups

    groups = np.arange(len(is_known)) if molecules is None else molecules
    if repeats := int(is_known.sum()) - len(np.unique(groups[is_known])):
        text = "Rows that repeat a molecule, salts and stereochemistry aside, stay with it in one part of the split"
        values.notes.append(note(f"{text}: {repeats:,}.", _SPLIT_FREELY))
        roles.reading.roles["group"] = roles.reading.roles["smiles"]
    id_like = [column for column in roles.free if _is_id_like(column, labels)]
    taken: list[Column] = []
    # Customers and products together may chain all rows into one group. Then the column that says more decides.
    for column in sorted(id_like, key=lambda column: _disagreement(column, labels)):
        merged = _merged(groups, _codes(column))
        if np.bincount(merged[is_known]).max() <= 2 * _LARGEST_SHARE * is_known.sum():
            groups = merged
            taken.append(column)
    if taken:
        _record(roles, taken)
    return groups if repeats or taken else None


def _record(roles: Roles, columns: Sequence[Column]) -> None:
    roles.reading.roles["group"] = columns[0].name
    roles.grouping = [column.name for column in columns]
    text = f"Rows that share {some(roles.grouping)} stay in one part of the split."
    roles.values.notes.append(note(text, remedy("Choose another column", "group"), _SPLIT_FREELY))


def _is_id_like(column: Column, labels: Labels) -> bool:
    if not _FEWEST_VALUES <= column.distinct < column.filled:
        return False
    # A few namesakes are to be expected.
    if column.key.endswith("name") and column.distinct > 0.9 * column.filled:
        return False
    if names.names_an_entity(column.name):
        is_id = column.is_text or bool(column.matches(r"\d*").all())
    else:
        is_id = column.is_text and bool((column.matches(_IDENTIFIER) | column.absent).all())
    if not is_id:
        return False
    counts = np.bincount(_codes(column)[labels.is_known])
    return bool(1 < counts.max() <= _LARGEST_SHARE * counts.sum())


def _codes(column: Column) -> Positions:
    """A row without a value is a group by itself."""
    is_blank = column.absent if column.is_text else column.blank
    return np.where(is_blank[column.codes], len(column.values) + np.arange(len(column.codes)), column.codes)


def _disagreement(column: Column, labels: Labels) -> float:
    """Return how much the labels of rows that share a value differ."""
    codes = _codes(column)[labels.is_known]
    order = np.argsort(codes, kind="stable")
    steps = np.diff(labels.y[labels.is_known][order])[np.diff(codes[order]) == 0]
    return float(np.mean(steps != 0 if labels.classes else np.abs(steps)))


def _merged(one: Positions, other: Positions) -> Positions:
    """Return groups in which rows are together if they are in either of two groupings."""
    first = int(one.max()) + 1
    size = first + int(other.max()) + 1
    links = scipy.sparse.coo_array((np.ones(len(one), dtype=bool), (one, first + other)), shape=(size, size))
    return np.asarray(scipy.sparse.csgraph.connected_components(links, directed=False)[1][one])
