"""The probability from which a model flags an item: what a threshold does, and choosing another."""

from typing import final

from glassgraph.errors import InputError
from glassgraph.explainer import Explainer
from glassgraph.graph import Graph
from glassgraph.metrics.decision import Rule, threshold_for_alerts, threshold_for_precision
from glassgraph.schema import Threshold, counted, remedy

NAME_A_POSITIVE = remedy("Train it again, and name the class to find", "positive")
_FEW_ALERTS = 20


def rarer_class(training: Graph) -> int | None:
    """Return the position of the class that a threshold is for if there is none to find: the rarer of two."""
    if len(training.classes) != 2:
        return None
    first, second = training.y[training.rows("train")].bincount(minlength=2).tolist()
    return 0 if first < second else 1


@final
class Thresholds:
    """A model's risks at its default budget. Labels are read only from the training graph's validation part.

    Args:
        now: The model on the graph that it answers on, where alerts are counted.
        trained: The model on its training graph.
    """

    def __init__(self, now: Explainer, trained: Explainer) -> None:
        self.name = now.name
        self.rule = now.rule
        training = trained.graph
        if self.rule.positive is None:
            # Taking the likelier of two classes is a threshold of a half.
            self.rule = Rule(rarer_class(training))
        if self.rule.positive is None:
            raise InputError(f"{now.name} has no class to find, so it decides by no threshold.", NAME_A_POSITIVE)
        self.positive = training.classes[self.rule.positive]
        budget = trained.budget.default
        validation = training.rows("val")
        training_risk = self.rule.risk(trained.logits(budget))
        risk = training_risk if now is trained else self.rule.risk(now.logits(budget))
        self.risk = risk[now.listed]
        self.validation_risk = training_risk[validation]
        self.is_positive = training.y[validation] == self.rule.positive

    def choose(self, value: float | None, precision: float | None, alerts: int | None) -> Threshold:
        """Describe the threshold that one of the arguments asks for, or with none of them the one in use."""
        if sum(wish is not None for wish in (value, precision, alerts)) > 1:
            raise InputError("Give one of a threshold's value, a precision and a number of alerts.")
        if precision is not None:
            value = self._for_precision(precision)
        elif alerts is not None:
            value = self._for_alerts(alerts)
        elif value is None:
            value = self.rule.threshold
        if not 0 <= value <= 1:
            raise InputError(f"A threshold is a probability: give 0 to 1, not {value!r}.")
        chosen = self._described(value)
        if alerts is not None and chosen.alerts < min(alerts, chosen.items):
            tied = int((self.risk == self.risk[self.risk < value].max()).sum())
            chosen.warnings.insert(
                0,
                f"No threshold gives {alerts:,} alerts, since the next {tied:,} have the same risk: "
                f"it flags either {chosen.alerts:,} or {chosen.alerts + tied:,}.",
            )
        return chosen

    def _for_precision(self, precision: float) -> float:
        if not 0 < precision <= 1:
            raise InputError(f"A precision is the share of alerts that are right: give above 0 to 1, not {precision}.")
        threshold = threshold_for_precision(self.validation_risk, self.is_positive, precision)
        if threshold is None:
            raise InputError(
                f"No threshold reaches a precision of {precision:g} on the validation part, which has "
                f"{int(self.is_positive.sum()):,} of {self.positive!r}. Ask for less, or for a number of alerts."
            )
        return threshold

    def _for_alerts(self, alerts: int) -> float:
        if alerts < 1:
            raise InputError(f"The number of alerts must be 1 or more, not {alerts}.")
        threshold = threshold_for_alerts(self.risk, alerts)
        if threshold is None:
            tied = int((self.risk == self.risk.max()).sum())
            raise InputError(f"No threshold gives so few alerts, since {tied:,} share the highest risk.")
        return threshold

    def _described(self, threshold: float) -> Threshold:
        is_flagged = self.validation_risk >= threshold
        flagged = int(is_flagged.sum())
        positives = int(self.is_positive.sum())
        found = int((is_flagged & self.is_positive).sum())
        warnings = []
        if flagged < _FEW_ALERTS:
            warnings.append(f"The validation part has {counted(flagged, 'alert')}, so precision and recall are rough.")
        return Threshold(
            model=self.name,
            positive=self.positive,
            threshold=threshold,
            in_use=threshold == self.rule.threshold,
            alerts=int((self.risk >= threshold).sum()),
            items=len(self.risk),
            validation_items=len(self.validation_risk),
            validation_alerts=flagged,
            precision=found / flagged if flagged else None,
            recall=found / positives if positives else None,
            warnings=warnings,
        )
