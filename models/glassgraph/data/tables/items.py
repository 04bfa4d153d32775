"""A table whose rows are whole graphs, such as molecules: their ids, labels and split."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from glassgraph.data.core.graph import Graph
from glassgraph.data.formats import names
from glassgraph.data.formats.table import Column, Table
from glassgraph.data.tables.labels import guess_label, guess_split, labels_like, read_labels, read_split
from glassgraph.data.tables.values import Values
from glassgraph.errors import InputError
from glassgraph.schema import Reading, ReadOptions, Role


class Items(NamedTuple):
    """What a table says of its rows. `y` and `split` are None if it has no such column."""

    ids: list[str]
    y: Tensor | None
    classes: Sequence[str]
    target: str
    split: Tensor | None
    reading: Reading


def smiles_column(tables: Sequence[Table], options: ReadOptions) -> str | None:
    """Return the name of the column of SMILES, if the input is one table of molecules."""
    if options.smiles and len(tables) > 1:
        raise InputError("Molecules are read from one table. Give only the one that has the SMILES.")
    if options.smiles is not None or len(tables) > 1:
        return tables[0].column(options.smiles).name if options.smiles else None
    if not tables[0].named and tables[0].name.lower().endswith(".smi"):
        return tables[0].columns[0].name
    return min((one.name for one in tables[0].columns if "smiles" in one.key), key=len, default=None)


def read_items(
    table: Table,
    smiles: str,
    options: ReadOptions,
    notes: list[str],
    like: Graph | None = None,
    rows: Sequence[int] = (),
) -> Items:
    """Read the ids, labels and split of the `rows` of a table of molecules."""
    rows = list(rows) or list(range(len(table)))
    table, reading = table.take(rows), Reading(roles={"smiles": smiles})
    values, free = Values(table, options, notes), [one for one in table.columns if one.name != smiles]

    def claim(role: Role, guess: Column | None) -> Column | None:
        given = getattr(options, role)
        if chosen := guess if given is None else table.column(given) if given else None:
            reading.roles[role] = chosen.name
            free[:] = [one for one in free if one is not chosen]
        return chosen

    named = [one for one in free if names.names_a_molecule(one.name) and one.distinct == len(table)]
    key = claim("id", next(iter(named), None))
    if key and key.distinct < len(table):
        raise InputError(f"{key.name!r} is empty or repeats in some rows, so it is no id. Choose another with --id.")
    ids = key.texts() if key else [str(row + 1) for row in rows]
    if like:
        return Items(ids, labels_like(values, like), like.classes, like.target, None, reading)
    split = None if options.split == "scaffold" else claim("split", next(iter(guess_split(free)), None))
    guess, candidates = guess_label(values, free)
    measured = [one for one in free if one.distinct > 1 and values.parsed(one)[0] == "number"]
    label = claim("label", guess or (measured[0] if len(measured) == 1 and not candidates[1:] else None))
    reading.unused = {one.name: "only the structure is read" for one in free}
    if not label:
        reading.label_candidates = [one.name for one in dict.fromkeys(candidates + measured)]
        notes.append(f"There is no label. {reading.label_advice}")
        return Items(ids, None, (), "label", None, reading)
    y, classes = read_labels(values, label)
    return Items(ids, y, classes, label.name, read_split(values, [split], y) if split else None, reading)
