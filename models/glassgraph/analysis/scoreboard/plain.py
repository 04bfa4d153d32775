"""Plain models on a model's own split, which tell whether the graph and the model are worth their cost.

scikit-learn is imported where it is used, since that takes a second.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, final

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from glassgraph.analysis.scoreboard import inputs
from glassgraph.analysis.scoreboard.gaps import Entrant, entrant
from glassgraph.data.molecules.chemistry import has_rdkit
from glassgraph.graph import Graph
from glassgraph.metrics.controls import seeded
from glassgraph.metrics.decision import MOST_PROBABLE, Rule
from glassgraph.metrics.performance import class_shares, validated_rule

ADAMIC_ADAR = "Adamic-Adar"
# More training items than this are sampled, and so are more validation items.
_MOST_ITEMS = 30_000
# Boosting grows a tree for each class over all columns. Beyond this many of both together, a linear model stands in.
_MOST_COLUMNS_TIMES_CLASSES = 400
# scikit-learn's defaults, which suit much data; small trees for a rare class; and tiny ones for sums of few columns.
_BOOSTING: tuple[dict[str, float], ...] = (
    {},
    {"max_depth": 3, "learning_rate": 0.05},
    {"max_depth": 2, "learning_rate": 0.15},
)
_LINEAR_PENALTIES = (10.0, 1.0, 0.1)
_LEAST_PROBABILITY = 1e-12

Read = Callable[[Graph, Tensor], Any]
"""Gives the inputs of some items [n] of a graph, as a matrix of n rows."""


class _Logits(NamedTuple):
    """A baseline's logits on the validation items [v, C] and on the test items [t, C]."""

    validation: Tensor
    test: Tensor


def baselines(graph: Graph, training: Graph | None = None, with_labels: bool = False) -> list[Entrant]:
    """Train the plain models that suit a graph, and score them on its test part.

    Args:
        graph: The graph to test on.
        training: The graph whose training and validation parts they learn from, if `graph` is a later snapshot of it.
        with_labels: Whether boosting reads the neighbours' training labels too, as the model does.

    Returns:
        The simplest model first. The list is empty if there is nothing to train or to test on.
    """
    training = training or graph
    if not len(graph.rows("test")) or not len(training.rows("train")):
        return []
    split = _Split(graph, training, with_labels)
    simplest = "Majority class" if graph.task.has_classes else "Training mean"
    entrants = [entrant(simplest, split.constant().test, MOST_PROBABLE, graph)]
    for name, logits in _trained(split):
        entrants.append(entrant(name, logits.test, split.rule(logits.validation), graph))
    return entrants


def boosted_logits(graph: Graph, training: Graph) -> Tensor:
    """Return [t, C]: the logits on the test part of `graph` of gradient boosting on the own columns of `training`."""
    columns = (~training.word_features[: training.own_features]).nonzero().squeeze(1).tolist()
    return _Split(graph, training, False).fitted(_boosting, partial(inputs.own_columns, features=columns)).test


def _trained(split: "_Split") -> Iterator[tuple[str, _Logits]]:
    training = split.training
    if len(training.y[split.train].unique()) < 2:
        return
    if training.unit == "link":
        yield ADAMIC_ADAR, _adamic_adar(split)
    if training.items.are_nodes:
        yield from _on_nodes(split)
        return
    yield "Gradient boosting on the nodes' totals", split.fitted(_boosting, inputs.totals_of_nodes)
    if training.chemistry and training.chemistry.substructures and has_rdkit():
        counts = partial(inputs.substructure_counts, keys=[one.key for one in training.chemistry.substructures])
        yield "Random forest on the same counts", split.fitted(_forest, counts)


def _adamic_adar(split: "_Split") -> _Logits:
    """Rank by that index, and fit only its scale. Where no pair has a common neighbour, it says nothing."""
    features = [position for position, name in enumerate(split.training.features) if name.startswith(ADAMIC_ADAR)]
    if not features:
        return split.constant()
    return split.fitted(_linear, partial(inputs.own_columns, features=features))


def _on_nodes(split: "_Split") -> Iterator[tuple[str, _Logits]]:
    training = split.training
    has_edges = training.num_edges > 0
    columns = (~training.word_features).nonzero().squeeze(1).tolist()
    classes = len(training.classes) if len(training.classes) > 2 else 1
    can_boost = len(columns) * classes <= _MOST_COLUMNS_TIMES_CLASSES
    is_linear_needed = not can_boost or len(columns) < len(training.features)

    own_columns = [feature for feature in columns if feature < training.own_features]
    if can_boost and own_columns:
        own = partial(inputs.own_columns, features=own_columns)
        # A database's features are mostly aggregates over other tables.
        what = "same features" if training.source_tables else "own columns"
        # Holding a link out lowers its ends' degrees. Trees that may follow that beat chance on a random graph.
        rising = training.pairing.increasing if training.pairing else []
        signs = [-int(training.features[feature] in rising) for feature in own_columns] if rising else None
        yield f"Gradient boosting on the {what}", split.fitted(partial(_boosting, signs=signs), own)
    if can_boost and has_edges:
        means = inputs.Neighbourhoods(training, columns, split.with_labels).rows
        yield "Gradient boosting with neighbourhood means", split.fitted(_boosting, means)
    if is_linear_needed:
        yield "Linear model on the own columns", split.fitted(_linear, inputs.sparse_columns)
    if is_linear_needed and has_edges:
        means = partial(inputs.sparse_columns, with_means=True)
        yield "Linear model with neighbourhood means", split.fitted(_linear, means)
    if has_edges:
        yield "Vote of the neighbours' training labels", split.vote()


@final
class _Split:
    """The items to train, validate and test on."""

    def __init__(self, graph: Graph, training: Graph, with_labels: bool) -> None:
        self.with_labels = with_labels
        self.graph = graph
        self.training = training
        self.task = training.task
        self.train = _sampled(training.rows("train"))
        self.validation = _sampled(training.rows("val"))
        self.test = graph.rows("test")

    def constant(self) -> _Logits:
        usual = self._logits(self._usual()[None])
        return _Logits(usual.expand(len(self.validation), -1), usual.expand(len(self.test), -1))

    def vote(self) -> _Logits:
        """Average the neighbours' labels. The usual label has one vote, which decides where there is no other."""
        usual = self._usual()
        logits = []
        for graph, items in ((self.training, self.validation.numpy()), (self.graph, self.test.numpy())):
            sums, votes = inputs.neighbours_labels(graph, self.training)
            logits.append(self._logits((sums[items] + usual) / (votes[items, None] + 1)))
        return _Logits(*logits)

    def fitted(self, candidates: Callable[[bool, int], list[Any]], read: Read) -> _Logits:
        """Fit each of some estimators, and return the logits of the one that is best on validation."""
        from sklearn.exceptions import ConvergenceWarning

        known = torch.cat([self.train, self.validation])
        if self.graph is self.training:
            matrix = read(self.graph, torch.cat([known, self.test]))
            test_inputs = matrix[len(known) :]
        else:
            matrix = read(self.training, known)
            test_inputs = read(self.graph, self.test)
        train_inputs = matrix[: len(self.train)]
        validation_inputs = matrix[len(self.train) : len(known)]
        if isinstance(train_inputs, np.ndarray):
            # Boosting cannot bin a column that is blank for every training item. A constant says as little.
            train_inputs = np.where(np.isnan(train_inputs).all(0), 0, train_inputs)

        estimators = candidates(self.task.has_classes, len(self.train))
        # Boosting's threads meet after every split and tree, so on a busy machine several are far slower than one.
        with threadpool_limits(1, "openmp"), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for estimator in estimators:
                estimator.fit(train_inputs, self.training.y[self.train].numpy())
            best = max(estimators, key=lambda one: self._validation_score(self._predicted(one, validation_inputs)))
            return _Logits(self._predicted(best, validation_inputs), self._predicted(best, test_inputs))

    def rule(self, validation_logits: Tensor) -> Rule:
        """Choose the threshold of a positive class as a trained model's is chosen, so that accuracies compare."""
        return validated_rule(self.training, validation_logits, self.training.y[self.validation])

    def _usual(self) -> np.ndarray:
        """Return [C]: the classes' shares in training, or the mean."""
        if self.task.has_classes:
            return class_shares(self.training).numpy()
        return np.array([self.training.y[self.training.rows("train")].numpy().mean(dtype=np.float64)])

    def _validation_score(self, logits: Tensor) -> float:
        return self.task.score(logits, self.training.y[self.validation]) if len(logits) else 0

    def _predicted(self, estimator: Any, matrix: Any) -> Tensor:
        outputs = np.zeros((matrix.shape[0], len(self.task.outputs)))
        if len(outputs) and self.task.has_classes:
            # A class that training lacks has no column in the estimator's answer.
            outputs[:, estimator.classes_] = estimator.predict_proba(matrix)
        elif len(outputs):
            outputs[:, 0] = estimator.predict(matrix)
        return self._logits(outputs)

    def _logits(self, outputs: np.ndarray) -> Tensor:
        """Turn probabilities or values [n, C] into logits."""
        logits = torch.from_numpy(outputs)
        return logits.clamp(min=_LEAST_PROBABILITY).log() if self.task.has_classes else logits


def _boosting(has_classes: bool, items: int, signs: list[int] | None = None) -> list[Any]:
    """Each of the `signs` holds a column to a direction for the second class, or is 0."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingClassifier if has_classes else HistGradientBoostingRegressor
    # The usual leaves of 20 would leave a small table's trees with no split. Stopping early would hold out items of
    # its own, and fails on a class of one.
    leaf = min(max(items // 20, 1), 20)
    shared = {"min_samples_leaf": leaf, "l2_regularization": 1, "early_stopping": False, "random_state": 0}
    return [kind(**shared, **settings, monotonic_cst=signs) for settings in _BOOSTING]


def _forest(has_classes: bool, items: int) -> list[Any]:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    if has_classes:
        return [RandomForestClassifier(n_estimators=200, random_state=0)]
    return [RandomForestRegressor(max_features=0.1, random_state=0)]


def _linear(has_classes: bool, items: int) -> list[Any]:
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MaxAbsScaler

    return [
        make_pipeline(MaxAbsScaler(), LogisticRegression(C=1 / penalty) if has_classes else Ridge(penalty))
        for penalty in _LINEAR_PENALTIES
    ]


def _sampled(items: Tensor) -> Tensor:
    if len(items) <= _MOST_ITEMS:
        return items
    return items[torch.randperm(len(items), generator=seeded(), device="cpu")[:_MOST_ITEMS]]
