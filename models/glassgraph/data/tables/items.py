"""A table whose rows are whole graphs, such as molecules: their ids, labels and split."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from glassgraph.data.columns import names
from glassgraph.data.columns.values import Values
from glassgraph.data.formats.table import Table, as_text, key_of
from glassgraph.data.questions import ask
from glassgraph.data.tables.applying import carried_like
from glassgraph.data.tables.ends import sure_ends
from glassgraph.data.tables.grouping import groups_of
from glassgraph.data.tables.labels import labels_like, read_split
from glassgraph.data.tables.leftovers import record_left_out
from glassgraph.data.tables.measurements import comparable
from glassgraph.data.tables.roles import Roles
from glassgraph.errors import InputError
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import some
from glassgraph.graph.splits import stratified_split
from glassgraph.schema import Reading, ReadOptions
from glassgraph.schema.messages import remedy
from glassgraph.schema.reading import LeftOut

_SMILES = r"(?:Cl|Br|[BCNOPSFIbcnops]|\[[^\]]+\]|[\d()=#\\/.%:*-])+( \|.*\|)?"
_SURELY_SMILES = r"c1c|[CN]\(|[CN]=[CNO]"
_NOT_RING_BONDS = r"\[[^\]]*\]| \|.*|\D"
# The words with which a column's name says only how its molecule is written, and those for a part or a companion.
_SPELLINGS = {*names.MOLECULES, "smiles", "canonical", "isomeric", "standard", "standardized", "std", "rdkit", "parent"}
_SPELLINGS |= {"original", "input", "raw", "clean", "string", "ligand", "drug", "solute"}
_SIDE_ROLES = {"scaffold", "murcko", "core", "fragment", "solvent", "salt", "counterion", "reference"}


class Items(NamedTuple):
    """What a table says of its rows. `y` and `split` are None if it has no such column."""

    ids: list[str]
    y: np.ndarray | None
    classes: Sequence[str]
    target: str
    split: np.ndarray | None
    reading: Reading
    carried: dict[str, tuple[str, ...]]


def smiles_column(tables: Sequence[Table], options: ReadOptions) -> str | None:
    """Return the name of the column of SMILES, if the input is one table of molecules. Ask, if several could be it."""
    table = tables[0]
    if options.smiles and len(tables) > 1:
        raise InputError("Molecules are read from one table. Give only the one that has the SMILES.")
    if options.smiles is not None or len(tables) > 1:
        return table.column(options.smiles) if options.smiles else None
    if not table.named and table.name.lower().endswith(".smi"):
        return table.columns[0]
    named = [name for name in table.columns if "smiles" in key_of(name)]
    if not named and sure_ends(table, options):
        return None
    found = [name for name in dict.fromkeys([*named, *table.columns[:30]]) if _holds_smiles(table, name)]
    if len(found) > 1:
        return _main_smiles(table, found)
    # Where no column parses, the one of that name gets the complaint.
    return min(found or named, key=len, default=None)


def _holds_smiles(table: Table, name: str) -> bool:
    cells = as_text(table[name].head(200))
    cells = cells[cells != ""]
    is_named = "smiles" in key_of(name)
    if not is_named and key_of(name) not in names.MOLECULES and not cells.str.contains(_SURELY_SMILES).any():
        return False
    # An id such as C12 has the letters of a SMILES, and rings that are never closed.
    rings = cells.str.replace(_NOT_RING_BONDS, "", regex=True)
    closes_rings = rings.map(lambda digits: all(digits.count(digit) % 2 == 0 for digit in digits[:50])).astype(bool)
    is_smiles = cells.str.fullmatch(_SMILES) & cells.str.contains("[CNOc]") & closes_rings
    return bool(is_smiles.mean() > (0.5 if is_named else 0.8))


def _main_smiles(table: Table, found: Sequence[str]) -> str:
    main = [name for name in found if _SIDE_ROLES.isdisjoint(names.words_of(name))] or found
    plain = [name for name in main if _SPELLINGS.issuperset(names.words_of(name))]
    if len(main) == 1 or plain:
        return min(plain or main, key=lambda name: ("smiles" not in key_of(name), len(name)))
    text = f"Several columns hold molecules: {some(main, 12)}. A model reads one."
    raise ask(text, "smiles", {name: f"{name}, with {table[name].nunique():,} different ones" for name in main[:12]})


def read_items(
    table: Table,
    smiles: str,
    options: ReadOptions,
    notes: list[str],
    like: Graph | None,
    rows: Sequence[int],
    identities: Sequence[str],
) -> Items:
    """Read the ids, labels and split of a table of molecules.

    Args:
        table: The rows whose molecule can be read.
        smiles: The column of the molecules.
        options: The user's choices.
        notes: Gains the warnings.
        like: The set that a model was trained on, if these molecules are to be scored by it.
        rows: The position of each row in the whole table.
        identities: For a new set, a text for each row that is equal for identical molecules.
    """
    values = Values(table, options, notes)
    reading = Reading(encoding=options.encoding)
    roles = Roles(values, reading)
    roles.claim("smiles", values[smiles])
    named = (column for column in roles.free if names.names_a_molecule(column.name) and column.distinct == len(rows))
    key = roles.claim("id", next((column for column in named if not column.is_private), None))
    if key and key.distinct < len(rows):
        raise InputError(
            f"{key.name!r} is empty or repeats in some rows, so it is no id.", remedy("Choose another", "id")
        )
    ids = table.texts(key.name) if key else [str(row + 1) for row in rows]
    if like:
        return Items(
            ids, labels_like(values, like), like.classes, like.target, None, reading, carried_like(like, table)
        )

    parts = [] if options.split == "scaffold" else roles.split()
    roles.never_guessed += [column.name for column in roles.free if _holds_smiles(table, column.name)]
    labels = roles.labels(any_measure=True)
    label = reading.roles.get("label")
    if label and not labels.classes:
        labels = comparable(labels, label, values, roles.free)
    split = None
    if label and parts:
        split = read_split(values, parts, labels.y, has_edges=False)
    elif label and options.split != "scaffold":
        split = stratified_split(labels.y, groups=groups_of(roles, labels, pd.factorize(pd.Series(identities))[0]))
    carried = roles.carried()
    unused = [LeftOut(kind="node column", name=one.name, reason="only the structure is read") for one in roles.free]
    record_left_out([*table.left_out, *unused], reading, notes)
    return Items(ids, labels.y if label else None, labels.classes, label or "label", split, reading, carried)
