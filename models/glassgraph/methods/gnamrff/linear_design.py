"""The sparse design of the linear parts: words, neighbours' labels and substructures."""

from collections.abc import Iterator
from itertools import product
from typing import Any, final

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array, hstack
from torch import Tensor

from glassgraph.data.molecules.substructures import environments
from glassgraph.methods.gnamrff.problem import Problem
from glassgraph.ops.sparse import SparseRows
from glassgraph.terms.inputs import Floats, LabelInputs, items_of_nodes, known_labels
from glassgraph.terms.listing import PartName

# All inputs share one penalty, so an input that is scaled up is held back less. There are few label inputs to fit.
_LABEL_SCALE = 10
_NEIGHBOURS_WORDS_SCALE = 2
_COUNT_POWERS = (1.0, 0.7, 0.4)
# A larger substructure is rarer, and may be held back more: its input is scaled by this for each bond of its radius.
_RADIUS_SCALES = (1.0, 0.6)


@final
class LinearDesign:
    """The inputs of all linear parts side by side, for the training rows and then the validation rows.

    Args:
        problem: What is trained.
        blocks: For each part, its inputs as SciPy sparse [rows, f], and the scale [f] to fit each at.
        count_power: What substructures' counts were raised to.

    Attributes:
        train: [n, F], scaled. `val` is the same for the validation rows.
        energy: [F], each column's sum of squares in `train`.
    """

    def __init__(self, problem: Problem, blocks: dict[PartName, tuple[Any, Floats]], count_power: float = 1) -> None:
        self.module = problem.module
        self.count_power = count_power
        self.sizes = {part: len(scale) for part, (_, scale) in blocks.items()}
        scale = np.concatenate([scale for _, scale in blocks.values()])
        matrix = csr_array(hstack([inputs for inputs, _ in blocks.values()]) @ diags_array(scale))
        num_training = len(problem.train.items)
        self.scale = torch.from_numpy(scale).float().to(problem.device)
        self.train = _on_device(matrix[:num_training], problem.device)
        self.val = _on_device(matrix[num_training:], problem.device)
        self.energy = torch.from_numpy(matrix[:num_training].power(2).sum(0)).float().to(problem.device)

    def store(self, coefficients: Tensor, field: str = "weight") -> None:
        """Give the module the weights, or their deviations, that `coefficients` [F, C] of the scaled inputs are."""
        blocks = (coefficients * self.scale[:, None]).split(list(self.sizes.values()))
        for part, block in zip(self.sizes, blocks, strict=True):
            getattr(self.module.weights_of(part), field).copy_(block)
        if "fragments" in self.sizes:
            self.module.count_power.fill_(self.count_power)


def linear_designs(problem: Problem, with_labels: bool = True) -> Iterator[LinearDesign]:
    """Yield the designs to choose among on validation: none for a model that has curves alone.

    This also sets what the module keeps of its inputs: the usual labels, or the training atoms' environments.
    """
    module = problem.module
    graph = problem.graph
    items = torch.cat([problem.train.items, problem.val.items]).numpy()
    if "fragments" in module.linear:
        module.environments.copy_(environments(graph))
        fragments = module.fragment_inputs(module.environments, items_of_nodes(graph))
        radii = np.array([one.radius for one in module.terms.substructures])
        for power, radius_scale in product(_COUNT_POWERS, _RADIUS_SCALES):
            yield LinearDesign(problem, {"fragments": (fragments.rows(items, power), radius_scale**radii)}, power)
        return

    blocks: dict[PartName, tuple[Any, Floats]] = {}
    if "words" in module.linear:
        words = module.word_inputs(graph.x, problem.links)
        # Sparse features need not be 0 and 1, so they are brought to that size.
        typical = float(np.sqrt(np.mean(words.words.data**2))) if words.words.nnz else 1.0
        scales = np.array([1, _NEIGHBOURS_WORDS_SCALE])[: len(module.terms.word_places)] / (typical or 1)
        blocks["words"] = words.rows(items), scales.repeat(words.words.shape[1])
    if "labels" in module.linear and with_labels:
        inputs = csr_array(label_inputs(problem, torch.from_numpy(items)).reshape(len(items), -1))
        blocks["labels"] = inputs, np.full(inputs.shape[1], _LABEL_SCALE / problem.unit)
    if blocks:
        yield LinearDesign(problem, blocks)


def label_inputs(problem: Problem, nodes: Tensor) -> Floats:
    """Return [n, 2, C]: how the labels around `nodes` [n] differ from the usual ones, which the module is given."""
    labels = LabelInputs(known_labels(problem.graph, problem.graph), len(problem.module.bias), problem.links)
    usual = labels.usual(problem.train.items.numpy())
    problem.module.usual_labels.copy_(torch.from_numpy(usual))
    return labels.centred(nodes.numpy(), usual)


def _on_device(matrix: Any, device: torch.device) -> SparseRows:
    entries = matrix.tocoo()
    cells = torch.from_numpy(np.stack([entries.row, entries.col]).astype(np.int64))
    values = torch.from_numpy(entries.data).float()
    return SparseRows.of(torch.sparse_coo_tensor(cells, values, matrix.shape, device=device, check_invariants=False))
