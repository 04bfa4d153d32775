"""A table whose rows are whole graphs, such as molecules: their ids, labels and split."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from glassgraph.data.core.graph import Graph
from glassgraph.data.formats import names
from glassgraph.data.formats.table import Table, as_text, key_of
from glassgraph.data.tables.ends import sure_ends
from glassgraph.data.tables.labels import labels_like, read_split
from glassgraph.data.tables.leftovers import record_left_out
from glassgraph.data.tables.roles import Roles
from glassgraph.data.tables.values import Values
from glassgraph.errors import InputError
from glassgraph.schema import Reading, ReadOptions
from glassgraph.schema.reading import LeftOut

_SMILES = r"(?:Cl|Br|[BCNOPSFIbcnops]|\[[^\]]+\]|[\d()=#\\/.%:*-])+"
_SURELY_SMILES = r"c1c|[CN]\(|[CN]=[CNO]"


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
    table = tables[0]
    if options.smiles and len(tables) > 1:
        raise InputError("Molecules are read from one table. Give only the one that has the SMILES.")
    if options.smiles is not None or len(tables) > 1:
        return table.column(options.smiles) if options.smiles else None
    if not table.named and table.name.lower().endswith(".smi"):
        return table.columns[0]
    named = [name for name in table.columns if "smiles" in key_of(name)]
    if named or sure_ends(table, options):
        return min(named, key=len, default=None)
    for name in table.columns[:30]:
        cells = as_text(table[name].head(200))
        is_likely = key_of(name) in names.MOLECULES or cells.str.contains(_SURELY_SMILES).any()
        if is_likely and (cells.str.fullmatch(_SMILES) & cells.str.contains("[CNOc]")).mean() > 0.8:
            return name
    return None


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
    values = Values(table.take(rows).without([smiles]), options, notes)
    reading = Reading(roles={"smiles": smiles}, encoding=options.encoding, edition=options.edition)
    roles = Roles(values, reading)
    named = (column for column in roles.free if names.names_a_molecule(column.name) and column.distinct == len(rows))
    key = roles.claim("id", next(named, None))
    if key and key.distinct < len(rows):
        raise InputError(f"{key.name!r} is empty or repeats in some rows, so it is no id. Choose another with --id.")
    ids = values.table.texts(key.name) if key else [str(row + 1) for row in rows]
    if like:
        return Items(ids, labels_like(values, like), like.classes, like.target, None, reading)

    parts = [] if options.split == "scaffold" else roles.split()
    y, classes = roles.labels(any_measure=True)
    unused = [LeftOut(kind="node column", name=one.name, reason="only the structure is read") for one in roles.free]
    record_left_out([*table.left_out, *unused], reading, notes)
    if "label" not in reading.roles:
        return Items(ids, None, (), "label", None, reading)
    split = read_split(values, parts, y, has_edges=False) if parts else None
    return Items(ids, y, classes, reading.roles["label"], split, reading)
