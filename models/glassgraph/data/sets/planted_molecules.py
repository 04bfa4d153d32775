"""`planted-molecules`: synthetic molecules that are active exactly if they have a nitro group.

The other groups are decoys with the same elements, so neither nitrogen nor oxygen alone gives the label away.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from glassgraph.data.core.graph import Graph
from glassgraph.data.formats.typed import from_frame
from glassgraph.data.molecules.molecules import read_molecules
from glassgraph.schema import ReadOptions

_NITRO = "[N+](=O)[O-]"
_DECOYS = ("N", "O", "OC", "C(=O)O", "C(=O)N", "C#N", "N(C)C", "NC(C)=O", "C=O", "Cl", "F", "Br", "C", "CC", "SC", "CO")
_FRAMES = (
    "c1c({})cc({})cc1{}",
    "c1cc({})c({})cc1{}",
    "c1cc2cc({})c({})cc2cc1{}",
    "c1nc({})cc({})c1{}",
    "C1CC({})CC({})C1{}",
    "c1c({})oc({})c1{}",
    "c1c({})sc({})c1{}",
    "CC({})CC({})C{}",
)


def molecule_table(seed: int = 0, count: int = 600) -> pd.DataFrame:
    random, rows = np.random.RandomState(seed), dict[tuple[str, ...], tuple[str, str]]()
    while len(rows) < count:
        groups, active = [_DECOYS[k] for k in random.randint(len(_DECOYS), size=3)], random.rand() < 0.4
        if active:
            groups[random.randint(3)] = _NITRO
        frame = _FRAMES[random.randint(len(_FRAMES))]
        rows[frame, *sorted(groups)] = frame.format(*groups), "active" if active else "inactive"
    table = pd.DataFrame(rows.values(), columns=["smiles", "label"])
    table.insert(0, "id", [f"M{number:03}" for number in range(1, count + 1)])
    return table


def planted_molecules(seed: int = 0, count: int = 600) -> Graph:
    table = from_frame(molecule_table(seed, count), "molecules")
    graph = read_molecules("planted-molecules", table, table.column("smiles"), ReadOptions())
    # Only a nitro group has a bond between nitrogen and oxygen.
    nitrogen, oxygen = (graph.x[graph.edge_index, graph.features.index(element)].amax(0) for element in "NO")
    note = "These molecules are synthetic: a program made them, and labelled those with a nitro group as active."
    return replace(graph, edge_truth=torch.logical_and(nitrogen, oxygen), warnings=(note,))
