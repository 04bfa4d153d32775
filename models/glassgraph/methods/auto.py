"""The method `auto`: train each method that fits the data, and keep the best on validation."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

from glassgraph.errors import InputError, choices
from glassgraph.explainer import Explainer
from glassgraph.graph import Graph
from glassgraph.methods import TRAINABLE, TrainedMethod, methods_for
from glassgraph.schema.scoreboard import Candidate

AUTO = "auto"


class _Trained(Protocol):
    @property
    def explainer(self) -> Explainer: ...


Trained = TypeVar("Trained", bound=_Trained)


def check_settings(settings: Mapping[str, Any]) -> None:
    """Refuse a setting that none of the methods has among which `auto` chooses."""
    known = sorted({name for method in TRAINABLE.values() if not method.baseline for name in method.setting_names})
    for name in settings:
        if name not in known:
            raise InputError(f"No method has a setting {name!r}. {choices(name, known)}")


def best_on_validation(
    graph: Graph,
    settings: Mapping[str, Any],
    train: Callable[[str, dict[str, Any]], Trained],
) -> tuple[Trained, list[Candidate]]:
    """Train the methods that can do a graph's task, and return the best model with all their validation scores.

    The score is the task's own, at each model's default budget. No test label is read.

    Args:
        graph: The graph to train on.
        settings: Each goes to the methods that have it. A method that refuses its settings or the graph is left out.
        train: Trains a method, given its name and its settings.

    Raises:
        InputError: If every method refuses, or there is no validation part to choose on.
    """
    check_settings(settings)
    names = methods_for(graph)
    if not graph.num_edges:
        # A rationale of edges would always be empty.
        names = [name for name in names if "edges" not in TRAINABLE[name].capabilities]
    if settings.get("increasing") or settings.get("decreasing"):
        # A method that cannot keep a constraint must not be chosen.
        names = [name for name in names if "increasing" in TRAINABLE[name].setting_names]
    TRAINABLE[names[0]].check_graph(graph)
    validation = graph.rows("val")
    if len(names) > 1 and not len(validation):
        raise InputError(f"{graph.name} has no labelled validation rows to choose on. Name one of {', '.join(names)}.")
    for name in settings:
        if not any(name in TRAINABLE[method].setting_names for method in names):
            raise InputError(f"No method that fits {graph.name} has a setting {name!r}.")

    best: tuple[float, Trained] | None = None
    candidates = []
    for name in names:
        method = TRAINABLE[name]
        candidate = Candidate(method=name, title=method.title)
        candidates.append(candidate)
        try:
            model = train(name, _settings_of(method, settings))
        except InputError as refusal:
            candidate.problem = str(refusal)
            continue
        if len(validation):
            logits = model.explainer.logits(model.explainer.budget.default)
            candidate.score = graph.task.score(logits[validation], graph.y[validation])
        score = candidate.score or 0
        if best is None or score > best[0]:
            best = score, model
    if best is None:
        raise InputError(" ".join(dict.fromkeys(str(candidate.problem) for candidate in candidates)))
    return best[1], candidates


def _settings_of(method: TrainedMethod, settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in method.setting_names}
