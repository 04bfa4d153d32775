"""PyG's own explainers as judges of edges. They only order the edges: every score still comes from real deletion."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from importlib.util import find_spec
from threading import Lock
from typing import Any, final

import numpy as np
import torch
from torch import Tensor, nn

from glassgraph.errors import InputError
from glassgraph.graph.neighbourhood import Positions, Subgraph, locate
from glassgraph.methods.wrapped.copies import disjoint_copies
from glassgraph.methods.wrapped.inputs import Batch
from glassgraph.methods.wrapped.outputs import as_logits
from glassgraph.methods.wrapped.predictor import DeletionPredictor
from glassgraph.methods.wrapped.rankers import Judge
from glassgraph.metrics.controls import seeded

NAMES = {"gnnexplainer": "GNNExplainer", "pgexplainer": "PGExplainer", "captum": "Integrated gradients"}
"""The explainers that can be asked for by name, with their titles."""

Arguments = dict[str, Any]
"""What PyG's explainers take for one item: `x`, `edge_index` and `index`."""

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
class EdgeWeigher:
    """One of PyG's explainers, as a weight for each edge. The same arguments always get the same weights.

    Args:
        algorithm: A `torch_geometric.explain.ExplainerAlgorithm`. It is copied.
        model: Gives logits, or numbers, from `x` and `edge_index`. The explainer leaves its masks on it.
        has_classes: Whether it gives logits.
        level: "node" or "graph".
    """

    def __init__(self, algorithm: Any, model: nn.Module, has_classes: bool = True, level: str = "node") -> None:
        from torch_geometric.explain import Explainer, PGExplainer

        self.model = model
        self.has_classes = has_classes
        self.algorithm = deepcopy(algorithm)
        self.is_trained = isinstance(algorithm, PGExplainer)
        mode = "multiclass_classification" if has_classes else "regression"
        task = {"mode": mode, "task_level": level, "return_type": "raw"}
        kind = "phenomenon" if self.is_trained else "model"
        self.explainer = Explainer(model, self.algorithm, kind, task, edge_mask_type="object")

    def train(self, examples: Sequence[Callable[[], Arguments]]) -> None:
        """Train a PGExplainer on the model's own predictions, for as many epochs as it still lacks."""
        if not self.is_trained:
            return
        # PyG takes the float of a loss that has a gradient, which torch warns of.
        with _repeatable(), warnings.catch_warnings(action="ignore", category=UserWarning):
            for epoch in range(self.algorithm._curr_epoch + 1, self.algorithm.epochs):
                for example in examples:
                    self.algorithm.train(epoch, self.model, **self._with_target(example()))

    def weights(self, example: Callable[[], Arguments]) -> Tensor:
        """Return [e], type by type. `example` is called once no other thread is using the model."""
        with _repeatable():
            arguments = example()
            if self.is_trained:
                # The sigmoid of its logits can round to 0 or 1, which would tie edges that it tells apart.
                parts: list[Tensor] = []
                with self.algorithm.mlp.register_forward_hook(lambda _, __, logits: parts.append(logits)):
                    self.explainer(**self._with_target(arguments))
            elif isinstance(arguments["edge_index"], dict):
                explanation = self.explainer(**arguments)
                parts = [explanation[edge_type].edge_mask for edge_type in arguments["edge_index"]]
            else:
                parts = [self.explainer(**arguments).edge_mask]
        return torch.cat(parts).detach().flatten()

    def _with_target(self, arguments: Arguments) -> Arguments:
        outputs = self.model(arguments["x"], arguments["edge_index"])
        return arguments | {"target": outputs.argmax(1) if self.has_classes else outputs}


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
        config = predictor.config
        if not config.layout.matrices.keys().isdisjoint(config.inputs):
            raise InputError('PyG\'s explainers need an edge_index. The ranker "deletion" takes a sparse matrix too.')
        self.model = _OneItem(deepcopy(predictor.model)).eval()
        examples = [partial(self._set_to, predictor, _batch_of(predictor, around)) for around in _examples(predictor)]
        try:
            self.weigher = EdgeWeigher(
                algorithm, self.model, predictor.graph.task.has_classes, predictor.level.pyg_name
            )
            self.weigher.train(examples)
            for example in examples[:1]:
                self.weigher.weights(example)
        # PyG's masks work only on its own layers, and fail in many ways on others.
        except Exception as error:
            raise InputError(
                f"{type(algorithm).__name__} cannot explain this model ({type(error).__name__}: {error}). "
                'The ranker "deletion" needs nothing of its layers.'
            ) from error

    def __call__(self, predictor: DeletionPredictor, around: Subgraph, pairs: Positions) -> Judge:
        """A pair has the largest weight that any of its edges got."""
        batch = _batch_of(predictor, around)
        weights = self.weigher.weights(partial(self._set_to, predictor, batch)).numpy()
        edges = batch.edges
        behind = predictor.message_graph.edges_of(around.edges.numpy())
        pair_of_edge = np.broadcast_to(pairs[:, None], behind.shape).ravel()
        is_no_loop = edges >= 0
        of_pairs = np.full(pairs.max() + 1, -np.inf)
        np.maximum.at(of_pairs, pair_of_edge[locate(edges[is_no_loop], behind.ravel())], weights[is_no_loop])
        return lambda is_chosen, candidates: of_pairs[candidates]

    def _set_to(self, predictor: DeletionPredictor, batch: Batch) -> Arguments:
        """Make the model run one computation graph, and return the explainer's arguments for it."""
        self.model.predictor = predictor
        self.model.batch = batch
        # Of x, the explainers read only the number of rows.
        x = {kind: torch.zeros(count, 1, device="cpu") for kind, count in batch.values["num_nodes"].items()}
        edges = batch.values["edge_index"]
        index = int(batch.rows[0])
        if predictor.config.layout.heterogeneous:
            return {"x": x, "edge_index": {kind: ends for kind, ends in edges.items() if ends.numel()}, "index": index}
        return {"x": next(iter(x.values())), "edge_index": next(iter(edges.values())), "index": index}


def _batch_of(predictor: DeletionPredictor, around: Subgraph) -> Batch:
    everything = np.ones((1, around.num_edges), dtype=bool)
    return predictor.inputs.batch(disjoint_copies(predictor.message_graph, around, everything))


def _examples(predictor: DeletionPredictor) -> list[Subgraph]:
    """Return the computation graphs of some items that have edges, training items if there are any."""
    items = predictor.graph.rows("train")
    if not len(items):
        items = torch.from_numpy(np.flatnonzero(predictor.message_graph.has_prediction))
    examples: list[Subgraph] = []
    for item in items[torch.randperm(len(items), generator=seeded(), device="cpu")].tolist():
        around = predictor.message_graph.around(item, predictor.hops)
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
