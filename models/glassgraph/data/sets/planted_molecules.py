"""`planted-molecules`: synthetic molecules that are active exactly if they have a nitro group.

The other groups are decoys with the same elements, so neither nitrogen nor oxygen alone gives the label away.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from glassgraph.graph import Graph

_ACTIVE_SHARE = 0.4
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
    """Return `count` different molecules, each a frame with three groups on it, as `id`, `smiles` and `label`."""
    random = np.random.RandomState(seed)
    rows: dict[tuple[str, ...], tuple[str, str]] = {}
    while len(rows) < count:
        groups = [_DECOYS[position] for position in random.randint(len(_DECOYS), size=3)]
        label = "inactive"
        if random.rand() < _ACTIVE_SHARE:
            groups[random.randint(3)] = _NITRO
            label = "active"
        frame = _FRAMES[random.randint(len(_FRAMES))]
        rows[frame, *sorted(groups)] = frame.format(*groups), label
    table = pd.DataFrame(rows.values(), columns=["smiles", "label"])
    table.insert(0, "id", [f"M{number:03}" for number in range(1, count + 1)])
    return table


def planted_molecules(seed: int = 0, count: int = 600) -> "Graph":
    """Return those molecules as a set of graphs, in which the bonds of the nitro groups are the ground truth."""
    # Imported here, so that the table alone needs no torch.
    from glassgraph.data.loading import load_graph

    graph = load_graph(molecule_table(seed, count))
    # Only a nitro group has a bond between nitrogen and oxygen.
    has_nitrogen = graph.x[graph.edge_index, graph.features.index("N")].amax(0)
    has_oxygen = graph.x[graph.edge_index, graph.features.index("O")].amax(0)
    note = "These molecules are synthetic: a program made them, and labelled those with a nitro group as active."
    return replace(graph, name="planted-molecules", edge_truth=has_nitrogen.logical_and(has_oxygen), warnings=(note,))
