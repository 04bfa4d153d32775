"""Splitting molecules by their scaffolds, so that a test score speaks of new kinds of molecule."""

from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module

import numpy as np

from glassgraph.data.molecules import chemistry
from glassgraph.errors import InputError
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import some
from glassgraph.graph.splits import NONE, TEST, TRAIN, VAL
from glassgraph.schema.messages import remedy

SCAFFOLD = "scaffold"
"""The value of the option `split` that asks for this split."""

_TRAINING_SHARE = 0.8
_TRAINING_AND_VALIDATION_SHARE = 0.9


def scaffold_split(smiles: Sequence[str], labelled: np.ndarray) -> np.ndarray:
    """Split as MoleculeNet does (Wu et al., 2018): 80% training, 10% validation and 10% test.

    Molecules with one Bemis-Murcko scaffold, which is their rings and the chains between those, stay together. The
    largest groups go first, each to the first part that still has room for it.

    Args:
        smiles: [I].
        labelled: [I] bool. The others are in no part.

    Returns:
        [I] int8, as in `Graph.split`.
    """
    groups = defaultdict(list)
    with chemistry.rdkit():
        murcko = import_module("rdkit.Chem.Scaffolds.MurckoScaffold")
        for item in np.flatnonzero(labelled).tolist():
            parsed = chemistry.as_written(smiles[item], explicit_hydrogens=False)
            groups[murcko.MurckoScaffoldSmiles(mol=parsed, includeChirality=False)].append(item)

    total = int(labelled.sum())
    split = np.full(len(smiles), NONE, dtype=np.int8)
    sizes = {TRAIN: 0, VAL: 0, TEST: 0}
    for members in sorted(groups.values(), key=lambda members: (len(members), members[0]), reverse=True):
        if sizes[TRAIN] + len(members) <= _TRAINING_SHARE * total:
            part = TRAIN
        elif sizes[TRAIN] + sizes[VAL] + len(members) <= _TRAINING_AND_VALIDATION_SHARE * total:
            part = VAL
        else:
            part = TEST
        split[members] = part
        sizes[part] += len(members)
    if sizes[TRAIN] < total / 2:
        raise InputError(
            "Most of these molecules share one scaffold or have no ring, so they cannot be split by scaffold.",
            remedy("Split them at random", "split", ""),
        )
    return split


def overlap_warnings(graph: Graph, identities: Sequence[str]) -> list[str]:
    """Warn of held-out molecules that the training part has too, by their `identities` [I]."""
    trained_on = {identities[item] for item in graph.arrays.rows("train").tolist()}
    held_out = sorted([*graph.arrays.rows("val").tolist(), *graph.arrays.rows("test").tolist()])
    repeated = [graph.graph_ids[item] for item in held_out if identities[item] in trained_on]
    if not repeated:
        return []
    return [
        "Molecules that stand on both sides of the split, in the training part and in the validation or test part, "
        f"which flatters the scores: {len(repeated):,} ({some(repeated)})."
    ]
