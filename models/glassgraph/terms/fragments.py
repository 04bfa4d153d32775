"""Counts of substructures, as a part of the model.

A substructure's contribution is shared equally among its occurrences, and within each among its atoms.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, final

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.data.molecules import chemistry, substructures
from glassgraph.graph import Graph
from glassgraph.graph.change import edges_into
from glassgraph.graph.neighbourhood import Positions
from glassgraph.schema import Cell
from glassgraph.schema.molecules import Fragment, MoleculeReport, SimilarMolecule
from glassgraph.terms.block import Block, entries_of
from glassgraph.terms.inputs import Floats, items_of_nodes
from glassgraph.terms.listing import Feature
from glassgraph.terms.module import AdditiveModule
from glassgraph.terms.part import Contributions, Part, Shape, Shares, Totals, Values, axis_over, banded, entry, padded

UNLIKE_BELOW = 0.3
"""A molecule is unlike the training set if its similarity to every training molecule is under this."""

_NEAREST = 3
# So many molecules are compared with the training set at once.
_BLOCK = 256


@final
class TrainingMolecules:
    """Finds the training molecules that are most like another.

    Args:
        graph: The set that the model was trained on.
        environments: [N, radii], of its atoms.
    """

    def __init__(self, graph: Graph, environments: Tensor) -> None:
        self.graph = graph
        self.environments = environments
        self.items = graph.rows("train").numpy()

    def nearest(self, environments: Tensor, leave_out: int | None) -> list[SimilarMolecule]:
        """Return the most similar ones to a molecule with these `environments` [atoms, radii], but for one item."""
        (similarity,) = next(self.similarities(environments, np.zeros(len(environments), dtype=np.int64)))
        order = np.argsort(-similarity, kind="stable")
        graph = self.graph
        nearest = []
        for row in order[self.items[order] != leave_out][:_NEAREST]:
            item = int(self.items[row])
            molecule = SimilarMolecule(
                id=graph.graph_ids[item],
                smiles=graph.smiles[item],
                label=graph.task.label_text(float(graph.y[item])),
                similarity=similarity[row],
                structure=chemistry.structure(graph, item),
            )
            nearest.append(molecule)
        return nearest

    def similarities(self, environments: Tensor, molecules: Positions) -> Iterator[Floats]:
        """Yield Tanimoto's similarity [block, n] of one block of molecules after another to the n training molecules.

        Args:
            environments: [atoms, radii].
            molecules: [atoms] ascending from 0, the molecule of each atom.
        """
        training_keys, training = self._presence
        keys, presence = _presence(environments, molecules)
        _, here, there = np.intersect1d(keys, training_keys, assume_unique=True, return_indices=True)
        sizes = np.diff(presence.indptr)
        training_sizes = np.diff(training.indptr)
        known = presence[:, here]
        by_key = training[:, there].T.tocsr()
        for first in range(0, len(sizes), _BLOCK):
            in_both = (known[first : first + _BLOCK] @ by_key).toarray()
            yield in_both / (sizes[first : first + _BLOCK, None] + training_sizes - in_both).clip(min=1)

    @cached_property
    def _presence(self) -> tuple[Positions, Any]:
        keys, presence = _presence(self.environments, items_of_nodes(self.graph).numpy())
        return keys, presence[self.items]


def _presence(environments: Tensor, molecules: Positions) -> tuple[Positions, Any]:
    """Return the keys [K] of all `environments`, and which of them each molecule has, as sparse [I, K]."""
    found = environments.numpy()
    atoms, radii = np.nonzero(found != substructures.NO_ENVIRONMENT)
    keys, columns = np.unique(found[atoms, radii], return_inverse=True)
    counts = csr_array((np.ones(len(atoms)), (molecules[atoms], columns)), shape=(molecules[-1] + 1, len(keys)))
    return keys, counts.sign()


@final
class Fragments(Part):
    """A curve `weight * count^power` for each known substructure.

    Args:
        module: The frozen model.
        graph: The molecules to answer on. Any but the training set need RDKit.
        training: The molecules that the model was trained on.
    """

    def __init__(self, module: AdditiveModule, graph: Graph, training: TrainingMolecules) -> None:
        self.graph = graph
        self.substructures = module.terms.substructures
        self.training = training
        self.environments = module.environments if graph is training.graph else substructures.environments(graph)
        self.inputs = module.fragment_inputs(self.environments, items_of_nodes(graph))
        self.power = float(module.count_power)
        self.weight = module.linear_weight("fragments")
        self.deviation = module.weights_of("fragments").deviation

    @property
    def logits(self) -> Tensor:
        return torch.from_numpy(self.inputs.rows(slice(None), self.power) @ self.weight.numpy())

    def contributions(self, block: Block) -> Contributions:
        return padded(self.inputs.rows(block.items, self.power), self.weight, 0)

    def own_logits(self, block: Block) -> Floats:
        return np.asarray(self.logits.numpy()[block.items])

    def shares(self, block: Block, totals: Totals) -> Iterator[Shares]:
        owners, places = entries_of(block.rows, totals.rows)
        occurrences = [self._occurrences(item) for item in block.items[totals.rows].tolist()]
        amounts = np.zeros(len(owners))
        for owner, row, added in zip(totals.owners, totals.terms.tolist(), totals.amounts, strict=True):
            if (members := occurrences[owner].get(row)) is not None:
                amounts[owners == owner] += added * (members / members.sum(1, keepdims=True)).mean(0)
        yield Shares(owners, block.nodes[places], np.zeros_like(owners), amounts)

    def values(self, block: Block, row: int, features: Sequence[Feature]) -> list[Values]:
        counts = [entry(self.inputs.counts, block.items[row], feature.row) for feature in features]
        return [Values(count, count) for count in counts]

    def cell(self, node: int, feature: Feature) -> Cell:
        return bool((self.inputs.known[node] == feature.row).any())

    def clause(self, block: Block, row: int, feature: Feature) -> str:
        count = int(entry(self.inputs.counts, block.items[row], feature.row))
        times = {1: "once", 2: "twice"}.get(count, f"{count} times")
        return f"it has {feature.word} {times}"

    def shape(self, feature: Feature) -> Shape:
        row = feature.row
        x, density, kind = axis_over(self.inputs.counts[:, [row]].toarray()[:, 0])
        rises = x**self.power
        curves = banded(self.graph, np.outer(rises, self.weight[row]), np.outer(rises, self.deviation[row]))
        return Shape(f"occurrences of {feature.word}", x.tolist(), curves, density, kind)

    def report(self, item: int, contrast: Tensor, rationale: Sequence[int], is_unlike: bool) -> MoleculeReport:
        """Describe a molecule's fragments, drawing those in the `rationale`, and the training molecules nearest it."""
        nodes = self.graph.items.nodes_of(item)
        added = (self.weight @ contrast).numpy()
        drawn = set(rationale)
        fragments = []
        for row, members in self._occurrences(item).items():
            known = self.substructures[row]
            fragment = Fragment(
                smarts=known.smarts,
                name=known.name,
                count=len(members),
                contribution=len(members) ** self.power * added[row],
                atoms=[self.graph.ids[nodes[atom]] for atom in np.flatnonzero(members.any(0))],
                structure=substructures.drawing(known.smarts) if row in drawn else None,
            )
            fragments.append(fragment)
        fragments.sort(key=lambda fragment: -abs(fragment.contribution))

        is_trained_on = self.graph is self.training.graph and item in self.training.items
        nearest = self.training.nearest(self.environments[nodes.start : nodes.stop], item if is_trained_on else None)
        is_read = self.environments[nodes.start : nodes.stop, 0].numpy() != substructures.NO_ENVIRONMENT
        unknown = np.flatnonzero(is_read & (self.inputs.known[nodes.start : nodes.stop, 0] < 0))
        return MoleculeReport(
            fragments=fragments,
            nearest=nearest,
            unlike_training=is_unlike,
            unknown_atoms=[self.graph.ids[nodes[atom]] for atom in unknown],
        )

    def are_unlike_training(self, block: Block) -> np.ndarray:
        """Return [n] bool: the molecules that are unlike every training molecule. Each of those is like itself."""
        similarities = self.training.similarities(self.environments[block.nodes], block.rows)
        return np.concatenate([some.max(1) for some in similarities]) < UNLIKE_BELOW

    def _occurrences(self, item: int) -> dict[int, np.ndarray]:
        """Return, for each known substructure in a molecule, the atoms of each occurrence as [count, atoms] bool."""
        graph = self.graph
        nodes = graph.items.nodes_of(item)
        is_heavy = np.array(graph.names[nodes.start : nodes.stop]) != "H"
        source, target = graph.edge_index.numpy()[:, edges_into(graph, np.array(nodes))] - nodes.start
        bonded = csr_array((is_heavy[source], (target, source)), shape=(len(nodes), len(nodes)))

        occurrences = {}
        within = np.eye(len(nodes), dtype=bool)
        for known in self.inputs.known[nodes.start : nodes.stop].T:
            for row in np.unique(known[known >= 0]).tolist():
                occurrences[row] = within[known == row]
            within = within | (within @ bonded)
        return occurrences
