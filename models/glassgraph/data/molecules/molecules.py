"""A table with a column of SMILES, which is also what an SDF file comes down to."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from glassgraph.data.core.graph import Graph
from glassgraph.data.formats import names
from glassgraph.data.formats.table import Column, Table, from_records
from glassgraph.data.molecules import chemistry
from glassgraph.data.tables.labels import guess_label, guess_split, labels_like, read_labels, read_split
from glassgraph.data.tables.values import Values
from glassgraph.errors import InputError
from glassgraph.schema import Reading, ReadOptions, Role

SDF = re.compile(rb"^[ \d]{6,}V[23]000\s*$", re.M)


def read_sdf(name: str, text: bytes) -> Table:
    return from_records(name, list(chemistry.sdf_records(text)), ["smiles"], "record")


def smiles_column(tables: list[Table], options: ReadOptions) -> Column | None:
    """If the input is one table of molecules."""
    if options.smiles and len(tables) > 1:
        raise InputError("Molecules are read from one table. Give only the one that has the SMILES.")
    if options.smiles is not None or len(tables) > 1:
        return tables[0].column(options.smiles) if options.smiles else None
    if not tables[0].named and tables[0].name.lower().endswith(".smi"):
        return tables[0].columns[0]
    return min((one for one in tables[0].columns if "smiles" in one.key), key=lambda one: len(one.key), default=None)


def read_molecules(name: str, table: Table, column: Column, options: ReadOptions, like: Graph | None = None) -> Graph:
    """With `like`, they are converted to match that graph, and need no label."""
    known = like and chemistry.chemistry_of(like)
    if like and not known:
        raise InputError(f"{table.name} holds molecules, but the model was not trained on molecules.")
    hydrogens, notes = known.explicit_hydrogens if known else options.hydrogens is not False, list(table.notes)
    rows, parsed = _parsed(table, column, hydrogens, known.elements if known else None, notes)
    table, reading = table.take(rows), Reading(roles={"smiles": column.name})
    values, free = Values(table, options, notes), [one for one in table.columns if one.name != column.name]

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
    parts: dict[str, Any] = {"graph_ids": key.texts() if key else [str(row + 1) for row in rows.tolist()]}
    if not like:
        split = claim("split", next(iter(guess_split(free)), None))
        guess, candidates = guess_label(values, free)
        measured = [one for one in free if one.distinct > 1 and values.parsed(one)[0] == "number"]
        if label := claim("label", guess or (measured[0] if len(measured) == 1 and not candidates[1:] else None)):
            y, classes = read_labels(values, label)
            parts |= {"y": y, "classes": classes, "target": label.name, "positive": options.positive}
            parts["split"] = read_split(values, [split], y) if split else None
        else:
            reading.label_candidates = [one.name for one in dict.fromkeys(candidates + measured)]
            notes.append(f"There is no label. {reading.label_advice}")
        reading.unused = {one.name: "only the structure is read" for one in free}
        if repeats := len(parsed) - len(set(chemistry.canonical(parsed))):
            notes.append(f"Molecules that repeat an earlier row, which can flatter the test scores: {repeats:,}.")
    smiles = table.column(column.name).texts()
    graph = chemistry.molecule_graph(name, smiles, parsed, hydrogens, known.elements if known else None, **parts)
    if like:
        given = labels_like(values, like)
        graph = graph.unlabelled_like(like)
        return replace(graph, y=graph.y if given is None else given, warnings=tuple(notes))
    return replace(graph, reading=reading, warnings=(*notes, *graph.warnings, *_untrained(graph)))


def _parsed(
    table: Table, column: Column, hydrogens: bool, known: list[str] | None, notes: list[str]
) -> tuple[np.ndarray, list[Any]]:
    """The rows that can be read, and their molecules."""
    chemistry.canonical([])  # Says once, and not for each row, if RDKit is missing.
    rows, parsed, faults = [], [], []
    for row, text in enumerate(column.texts()):
        try:
            parsed.append(chemistry.molecule(text, hydrogens, known))
            rows.append(row)
        except InputError as error:
            faults.append(f"{table.place(row)}, {text[:60]!r}: {error}")
    listed = "; ".join(faults[:20]) + f"; and {len(faults) - 20:,} more" * (len(faults) > 20)
    if not parsed or (known is None and len(faults) > len(parsed)):
        raise InputError(f"Most of {column.name!r} cannot be read as molecules. {listed or 'It has no rows'}.")
    notes += [f"Rows that are left out: {len(faults):,}. {listed}."] * bool(faults)
    return np.array(rows), parsed


def _untrained(graph: Graph) -> list[str]:
    if graph.membership is None or not len(training := graph.rows("train")):
        return []
    seen = graph.x[torch.isin(graph.membership, training)].any(0).tolist()
    absent = [element for element, found in zip(graph.features, seen, strict=True) if not found]
    return [f"Elements that no training molecule has, so nothing is learned of them: {', '.join(absent)}."] * bool(
        absent
    )
