"""What is predicted on a graph: the loss to train by, the verdict that logits stand for, and its scores."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self, cast, final

from glassgraph import schema
from glassgraph.schema.vocabulary import ScoreName

if TYPE_CHECKING:
    from torch import Tensor


class ClassRule(Protocol):
    """How logits become a class. `metrics.decision.Rule` is one, and says more."""

    def labels(self, logits: Tensor) -> Tensor: ...

    def margin(self, logits: Tensor, label: int) -> Tensor: ...


class Task(str, ABC):
    """The prediction task of a graph, which `Graph.task` gives.

    A model answers with C logits for each of the I items. In regression C is 1, and the logit is the predicted value.

    A Task is also the string that names it, so `graph.task == "node-classification"` holds.

    Args:
        outputs: The names of the C logits: the classes, or the name of the numeric target.
        unit: The word for an item.
        positive: The position of the class to find, if there is one.

    Example:
        >>> task = graph.task
        >>> rows = graph.rows("val")
        >>> loss = task.loss(logits[rows], graph.y[rows])
        >>> score = task.score(logits[rows], graph.y[rows])
    """

    kind: ClassVar[Literal["classification", "regression"]]
    has_classes: ClassVar[bool]
    missing_label: ClassVar[float]
    """What `Graph.y` holds for an item whose label is not known."""
    quality_name: ClassVar[ScoreName]
    """Which score `quality` gives."""

    outputs: tuple[str, ...]
    unit: schema.Unit
    positive: int | None

    def __new__(cls, outputs: Sequence[str], unit: schema.Unit = "node", positive: int | None = None) -> Self:
        task = super().__new__(cls, f"{unit}-{cls.kind}")
        task.outputs = tuple(outputs)
        task.unit = unit
        task.positive = positive
        return task

    def __getnewargs__(self) -> tuple[Any, ...]:
        """Let a Task be pickled and copied, which would otherwise pass its name to `__new__`."""
        return self.outputs, self.unit, self.positive

    @property
    def name(self) -> schema.Task:
        """The name as a plain string, for result types."""
        return cast(schema.Task, str(self))

    @abstractmethod
    def is_labelled(self, y: Tensor) -> Tensor:
        """Return which of the labels `y` [n] are known, as [n] bool."""

    @abstractmethod
    def label_text(self, label: float) -> str:
        """Write a class's position, or a value, as a reader sees it."""

    @abstractmethod
    def verdicts(self, logits: Tensor, rule: ClassRule) -> Tensor:
        """Return [...]: for `logits` [..., C] the class's position or the value, as `Graph.y` holds them."""

    @abstractmethod
    def margins(self, logits: Tensor, others: Tensor, rule: ClassRule, tolerance: float) -> Tensor:
        """Return [...]: how safely `others` [..., C] give the verdict of `logits` [C]. Below 0 they give another.

        For a class this is in log-odds. A value holds within `tolerance`, and its margin is in the target's units.
        """

    @abstractmethod
    def quality(self, logits: Tensor, y: Tensor, rule: ClassRule) -> float | None:
        """Return the accuracy or R² of `logits` [n, C] for the known `y` [n], or None where it has no meaning."""

    @abstractmethod
    def losses(self, logits: Tensor, y: Tensor) -> Tensor:
        """Return each item's loss: its cross-entropy, or half of its squared error.

        Args:
            logits: [n, ..., C].
            y: [n], all known.

        Returns:
            [n, ...].
        """

    def loss(self, logits: Tensor, y: Tensor, class_weights: Tensor | None = None) -> Tensor:
        """Return the mean loss.

        Args:
            logits: [n, C].
            y: [n], all known.
            class_weights: [C], which make the mean a weighted one. A numeric target ignores them.
        """
        losses = self.losses(logits, y)
        if class_weights is None or not self.has_classes:
            return losses.mean()
        weights = class_weights[y]
        return (weights * losses).sum() / weights.sum()

    @property
    @abstractmethod
    def score_name(self) -> ScoreName:
        """Which score `score` gives. It is also the name of that field of `Performance`."""

    @abstractmethod
    def score(self, logits: Tensor, y: Tensor) -> float:
        """Return the one score by which models and settings are chosen. Higher is better.

        It is PR-AUC if there is a positive class, accuracy for other classes, and R² for a numeric target.

        Args:
            logits: [n, C], with n at least 1.
            y: [n], all known.
        """


@final
class Classification(Task):
    """Each item belongs to one class."""

    kind = "classification"
    has_classes = True
    missing_label = -1
    quality_name = "accuracy"

    def is_labelled(self, y: Tensor) -> Tensor:
        return y >= 0

    def label_text(self, label: float) -> str:
        return self.outputs[int(label)]

    def verdicts(self, logits: Tensor, rule: ClassRule) -> Tensor:
        return rule.labels(logits)

    def margins(self, logits: Tensor, others: Tensor, rule: ClassRule, tolerance: float) -> Tensor:
        return rule.margin(others, int(rule.labels(logits)))

    def quality(self, logits: Tensor, y: Tensor, rule: ClassRule) -> float | None:
        return int((rule.labels(logits) == y).sum()) / len(y) if len(y) else None

    def losses(self, logits: Tensor, y: Tensor) -> Tensor:
        from torch.nn.functional import cross_entropy

        labels = _along_first_axis(y, logits.shape[:-1])
        return cross_entropy(logits.movedim(-1, 1), labels, reduction="none")

    @property
    def score_name(self) -> ScoreName:
        return "accuracy" if self.positive is None else "pr_auc"

    def score(self, logits: Tensor, y: Tensor) -> float:
        # Importing scikit-learn takes a second, which a command that only explains should not wait for.
        from sklearn.metrics import accuracy_score, average_precision_score

        logits = logits.detach().cpu()
        labels = y.cpu().numpy()
        if self.positive is None:
            return float(accuracy_score(labels, logits.argmax(1).numpy()))
        is_positive = labels == self.positive
        if not is_positive.any():
            return 0.0
        risk = logits.double().softmax(1)[:, self.positive]
        return float(average_precision_score(is_positive, risk.numpy()))


@final
class Regression(Task):
    """Each item has a numeric target."""

    kind = "regression"
    has_classes = False
    missing_label = math.nan
    quality_name = "r2"

    def is_labelled(self, y: Tensor) -> Tensor:
        return ~y.isnan()

    def label_text(self, label: float) -> str:
        return schema.figure(float(label))

    def verdicts(self, logits: Tensor, rule: ClassRule) -> Tensor:
        return logits[..., 0]

    def margins(self, logits: Tensor, others: Tensor, rule: ClassRule, tolerance: float) -> Tensor:
        return tolerance - (others[..., 0] - logits[0]).abs()

    def quality(self, logits: Tensor, y: Tensor, rule: ClassRule) -> float | None:
        return self.score(logits, y) if len(y.unique()) > 1 else None

    def losses(self, logits: Tensor, y: Tensor) -> Tensor:
        errors = logits[..., 0] - _along_first_axis(y, logits.shape[:-1])
        return errors.square() / 2

    @property
    def score_name(self) -> ScoreName:
        return "r2"

    def score(self, logits: Tensor, y: Tensor) -> float:
        from sklearn.metrics import mean_squared_error

        values = y.double().cpu().numpy()
        predicted = logits[:, 0].detach().double().cpu().numpy()
        # R² is undefined where all values are equal. Dividing by 1 then still ranks models by their error.
        variance = float(values.var()) or 1.0
        return 1 - float(mean_squared_error(values, predicted)) / variance


def _along_first_axis(y: Tensor, shape: Sequence[int]) -> Tensor:
    """Repeat `y` [n] to the shape [n, ...]."""
    trailing = [1] * (len(shape) - 1)
    return y.view(len(y), *trailing).expand(shape)
