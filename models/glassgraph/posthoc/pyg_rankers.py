"""PyG's own explainers as judges of edges. They only order the edges: every score still comes from real deletion."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from importlib.util import find_spec
from threading import Lock
from typing import Any, final

import numpy as np
import torch
from torch import Tensor, nn

from glassgraph.data.core.neighbourhood import Positions, Subgraph, locate
from glassgraph.errors import InputError
from glassgraph.metrics.controls import seeded
from glassgraph.posthoc.calling import as_logits
from glassgraph.posthoc.copies import disjoint_copies
from glassgraph.posthoc.inputs import Batch
from glassgraph.posthoc.predictor import DeletionPredictor
from glassgraph.posthoc.rankers import Judge

NAMES = {"gnnexplainer": "GNNExplainer", "pgexplainer": "PGExplainer", "captum": "Integrated gradients"}
"""The explainers that can be asked for by name, with their titles."""

_PG_EPOCHS = 30
_PG_TRAINING_ITEMS = 30
# PyG's explainers draw from torch's one random state, and store their masks on the model.
_one_at_a_time = Lock()


def algorithm_named(name: str) -> Any:
    """Return one of the `NAMES` with PyG's default settings."""
    from torch_geometric.explain import CaptumExplainer, GNNExplainer, PGExplainer

    if name == "gnnexplainer":
        return GNNExplainer()
    if name == "pgexplainer":
        with _repeatable():
            return PGExplainer(_PG_EPOCHS)
    if find_spec("captum") is None:
        raise InputError('The ranker "captum" needs Captum. Install it with: pip install captum')
    return CaptumExplainer("IntegratedGradients")


@final
class _OneItem(nn.Module):
    """The model as PyG's explainers call it. They change only its masks, so it runs the batch that it was set to."""

    predictor: DeletionPredictor
    batch: Batch

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Any, edge_index: Any) -> Tensor:
        return as_logits(self.predictor.all_outputs(self.model, self.batch), self.predictor.config.output)


@final
class PygJudges:
    """A `JudgeMaker` that asks one of PyG's explainers for a weight on each edge.

    Args:
        algorithm: A `torch_geometric.explain.ExplainerAlgorithm`. It is copied. An untrained PGExplainer is trained.
        predictor: The model on its whole graph.
    """

    def __init__(self, algorithm: Any, predictor: DeletionPredictor) -> None:
        from torch_geometric.explain import Explainer, PGExplainer

        self.model = _OneItem(deepcopy(predictor.model)).eval()
        self.algorithm = deepcopy(algorithm)
        self.needs_target = isinstance(algorithm, PGExplainer)
        self._edge_logits: list[Tensor] = []
        task = {
            "mode": "multiclass_classification" if predictor.graph.task.has_classes else "regression",
            "task_level": "node" if predictor.config.level == "node" else "graph",
            "return_type": "raw",
        }
        kind = "phenomenon" if self.needs_target else "model"
        examples = _examples(predictor)
        try:
            self.explainer = Explainer(self.model, self.algorithm, kind, task, edge_mask_type="object")
            if self.needs_target:
                self._train(predictor, examples)
            for around in examples[:1]:
                self._weights(predictor, around)
        # PyG's masks work only on its own layers, and fail in many ways on others.
        except Exception as error:
            raise InputError(
                f"{type(algorithm).__name__} cannot explain this model ({type(error).__name__}: {error}). "
                'The ranker "deletion" needs nothing of its layers.'
            ) from error

    def __call__(self, predictor: DeletionPredictor, around: Subgraph, pairs: Positions) -> Judge:
        """A pair has the largest weight that any of its edges got."""
        weights, edges = self._weights(predictor, around)
        behind = predictor.linked.edges_of(around.edges.numpy())
        pair_of_edge = np.broadcast_to(pairs[:, None], behind.shape).ravel()
        is_no_loop = edges >= 0
        of_pairs = np.full(pairs.max() + 1, -np.inf)
        np.maximum.at(of_pairs, pair_of_edge[locate(edges[is_no_loop], behind.ravel())], weights[is_no_loop])
        return lambda is_chosen, candidates: of_pairs[candidates]

    def _weights(self, predictor: DeletionPredictor, around: Subgraph) -> tuple[np.ndarray, Positions]:
        """Return a weight for each edge that the model was given, and the Graph's edges behind those."""
        with _repeatable():
            arguments = self._set_to(predictor, around)
            self._edge_logits.clear()
            explanation = self.explainer(**arguments)
            if self._edge_logits:
                weights = self._edge_logits
            elif predictor.config.layout.heterogeneous:
                weights = [explanation[edge_type].edge_mask for edge_type in arguments["edge_index"]]
            else:
                weights = [explanation.edge_mask]
            return torch.cat(weights).detach().flatten().numpy(), self.model.batch.edges

    def _set_to(self, predictor: DeletionPredictor, around: Subgraph) -> dict[str, Any]:
        """Make the model run one computation graph, and return the explainer's arguments for it."""
        everything = np.ones((1, around.num_edges), dtype=bool)
        batch = predictor.inputs.batch(disjoint_copies(predictor.linked, around, everything))
        self.model.predictor = predictor
        self.model.batch = batch
        edge_index = batch.values["edge_index"]
        num_nodes = batch.values["num_nodes"]
        # Of x, the explainers read only the number of rows.
        x: Any
        if predictor.config.layout.heterogeneous:
            edge_index = {kind: edges for kind, edges in edge_index.items() if edges.numel()}
            x = {kind: torch.zeros(count, 1, device="cpu") for kind, count in num_nodes.items()}
        else:
            x = torch.zeros(num_nodes, 1, device="cpu")
        index = int(batch.centres[0, 0]) if predictor.config.level == "node" else 0
        arguments = {"x": x, "edge_index": edge_index, "index": index}
        if self.needs_target:
            logits = self.model(x, edge_index)
            arguments["target"] = logits.argmax(1) if predictor.graph.task.has_classes else logits
        return arguments

    def _train(self, predictor: DeletionPredictor, examples: list[Subgraph]) -> None:
        """Train a PGExplainer on the model's own predictions, for as many epochs as it still lacks."""
        algorithm = self.algorithm
        # PyG takes the float of a loss that has a gradient, which torch warns of.
        with _repeatable(), warnings.catch_warnings(action="ignore", category=UserWarning):
            for epoch in range(algorithm._curr_epoch + 1, algorithm.epochs):
                for around in examples:
                    algorithm.train(epoch, self.model, **self._set_to(predictor, around))
        # The sigmoid of its logits can round to 0 or 1, which would tie edges that it tells apart.
        algorithm.mlp.register_forward_hook(lambda _, __, logits: self._edge_logits.append(logits))


def _examples(predictor: DeletionPredictor) -> list[Subgraph]:
    """Return the computation graphs of some items that have edges, training items if there are any."""
    items = predictor.graph.rows("train")
    if not len(items):
        items = torch.from_numpy(np.flatnonzero(predictor.linked.has_prediction))
    examples: list[Subgraph] = []
    for item in items[torch.randperm(len(items), generator=seeded(), device="cpu")].tolist():
        around = predictor.linked.around(item, predictor.hops)
        if around.num_edges:
            examples.append(around)
        if len(examples) == _PG_TRAINING_ITEMS:
            break
    return examples


@contextmanager
def _repeatable() -> Iterator[None]:
    """Give the same answer each time, and leave the caller's random state as it was."""
    with _one_at_a_time, torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        yield
