"""A table with a column of SMILES, which is also what an SDF file comes down to."""

import re
from typing import Any

import numpy as np

from glassgraph.data.formats.table import Table, from_records
from glassgraph.data.molecules import chemistry
from glassgraph.data.molecules.scaffolds import SCAFFOLD, overlap_warnings, scaffold_split
from glassgraph.data.tables.items import read_items
from glassgraph.data.tables.items import smiles_column as smiles_column
from glassgraph.errors import InputError
from glassgraph.graph.arrays import are_known
from glassgraph.graph.graph import Graph
from glassgraph.schema import Chemistry, ReadOptions

SDF = re.compile(rb"^[ \d]{6,}(V[23]000\s*$|\n( *-?\d+\.\d+){3} +[A-Z])", re.M)
"""Matches the line of an SDF record that counts its atoms and bonds: by its version, or by the atom below it."""

_DESCRIBED_FAULTS = 5
_LISTED_LINES = 1000


def read_sdf(name: str, text: bytes) -> Table:
    """Return an SDF file as a table, with a row for each record: its SMILES, its title and its properties."""
    return from_records(name, list(chemistry.sdf_records(text)), ["smiles"], "record")


def read_molecules(name: str, table: Table, column: str, options: ReadOptions, like: Graph | None = None) -> Graph:
    """Read a table of molecules as a set of graphs. Rows that do not parse are left out, and listed in a warning.

    Args:
        name: The set's name.
        table: A row for each molecule.
        column: The column of SMILES.
        options: The user's choices.
        like: The set that a model was trained on. The molecules are then converted to match it, and need no label.
    """
    hydrogens = options.hydrogens is not False
    known = None
    if like is not None:
        known = chemistry.chemistry_of(like)
        if known is None:
            raise InputError(f"{table.name} holds molecules, but the model was not trained on molecules.")
        hydrogens = known.explicit_hydrogens

    notes = list(table.notes)
    parsed = _parse_rows(table, column, hydrogens, known, notes)
    texts = table.texts(column)
    smiles = [texts[row] for row in parsed]
    identities = [] if like else [chemistry.identity(text) for text in smiles]
    items = read_items(table.take(list(parsed)), column, options, notes, like, list(parsed), identities)
    molecules = (name, smiles, list(parsed.values()), hydrogens, known.elements if known else None)
    about_rows: dict[str, Any] = {"carried": items.carried, "unreadable_rows": len(texts) - len(parsed)}
    if like is not None:
        graph = chemistry.molecule_graph(*molecules, graph_ids=items.ids).unlabelled_like(like)
        y = graph.y if items.y is None else items.y
        return graph.replace(y=y, warnings=tuple(notes), **about_rows)

    split = items.split
    if items.y is not None and options.split == SCAFFOLD:
        split = scaffold_split(smiles, are_known(items.y))
        items.reading.roles["split"] = SCAFFOLD
    positive = None if items.y is None else options.positive
    graph = chemistry.molecule_graph(
        *molecules,
        graph_ids=items.ids,
        y=items.y,
        classes=items.classes,
        target=items.target,
        positive=positive,
        split=split,
    )
    notes += [*graph.warnings, *_mixtures(graph), *overlap_warnings(graph, identities), *_untrained_elements(graph)]
    return graph.replace(reading=items.reading, warnings=tuple(notes), **about_rows)


def _parse_rows(
    table: Table,
    column: str,
    hydrogens: bool,
    known: Chemistry | None,
    notes: list[str],
) -> dict[int, Any]:
    """Return the molecule of each row that can be read."""
    parsed = {}
    faults = {}
    with chemistry.rdkit():
        for row, text in enumerate(table.texts(column)):
            try:
                parsed[row] = chemistry.molecule(text, hydrogens, known)
            except InputError as error:
                faults[row] = f"{table.place(row)}, {text[:60]!r}: {error}"

    listed = ";\n".join(list(faults.values())[:_DESCRIBED_FAULTS])
    if not parsed or (known is None and len(faults) > len(parsed)):
        raise InputError(f"Most of {column!r} cannot be read as molecules. {listed or 'It has no rows'}.")
    if others := list(faults)[_DESCRIBED_FAULTS:]:
        lines = ", ".join(str(table.lines[row]) for row in others[:_LISTED_LINES])
        listed += f";\nand {len(others):,} more, at {lines}"
        if len(others) > _LISTED_LINES:
            listed += " and later"
    if faults:
        notes.append(f"Rows that are left out: {len(faults):,}.\n{listed}.")
    return parsed


def _mixtures(graph: Graph) -> list[str]:
    count = sum("." in smiles for smiles in graph.smiles)
    if not count:
        return []
    return [f"Salts and mixtures: {count:,}. Each is read as its largest part that is no known counter-ion or solvent."]


def _untrained_elements(graph: Graph) -> list[str]:
    training = graph.arrays.rows("train")
    membership = graph.arrays.membership
    if membership is None or not len(training):
        return []
    is_seen = graph.arrays.x[np.isin(membership, training)].any(0)
    absent = [element for element, seen in zip(graph.features, is_seen, strict=True) if not seen]
    if not absent:
        return []
    return [f"Elements that no training molecule has, so nothing is learned of them: {', '.join(absent)}."]
