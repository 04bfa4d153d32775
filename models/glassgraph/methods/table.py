"""The one table of methods: each name, and what it can do. A new method is a folder and a row here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, final

from pydantic import BaseModel, TypeAdapter, ValidationError
from torch import nn

from glassgraph.errors import InputError, NotFoundError, choices, described
from glassgraph.explainer import Explainer
from glassgraph.graph import Graph
from glassgraph.methods import baselines, gnamrff, mapselect
from glassgraph.runtime.progress import Report
from glassgraph.schema import Capability, DataInfo, Task


@final
@dataclass(frozen=True)
class Method:
    """All that the rest of the product knows of a method. `Any` below is the method's own configuration or module.

    Attributes:
        title: Its name in prose.
        question: What its explanations answer.
        capabilities: What its explainer declares.
        tasks: What it can be trained for.
        config: The typed settings, which include `recipe`.
        defaults: Gives the settings that suit a graph, from those that the user chose, which are parsed already.
        fixed: The settings that this name stands for, which the user cannot change.
        module: Makes the untrained module.
        fit: Trains it in place.
        explainer: Makes an explainer from a model's name, its module and a graph.
        limits: Gives sentences on what the explanations do not show.
        baseline: Whether it is there for comparison.
        prepare: Gives, from a graph and the settings, the graph to train on. It may refuse them.
        hops: Gives, from the settings, how many steps away a node can still change a prediction.
    """

    title: str
    question: str
    capabilities: tuple[Capability, ...]
    tasks: tuple[Task, ...]
    config: type[BaseModel]
    defaults: Callable[[Graph, Mapping[str, Any]], dict[str, Any]]
    fixed: tuple[str, ...]
    module: Callable[[Any, DataInfo], nn.Module]
    fit: Callable[[Any, Graph, Report], None]
    explainer: Callable[[str, Any, Graph], Explainer]
    limits: Callable[[Any, DataInfo], list[str]]
    baseline: bool = False
    prepare: Callable[[Graph, Any], Graph] = lambda graph, config: graph
    hops: Callable[[Any], int | None] = lambda config: None

    @property
    def setting_names(self) -> list[str]:
        """The settings that a user can give."""
        return [name for name in self.config.model_fields if name not in self.fixed]

    def check_names(self, given: Mapping[str, Any]) -> None:
        """Refuse a setting that this method lacks."""
        known = self.setting_names
        for name in given:
            if name not in known:
                raise InputError(f"{self.title} has no setting {name!r}. {choices(name, known)}")

    def check_graph(self, graph: Graph) -> None:
        """Refuse a graph that this method cannot train on."""
        if not graph.labelled.any():
            advice = graph.reading.label_advice if graph.reading else "Give its nodes labels."
            raise InputError(f"{graph.name} has no labels, and a label is needed to train on. {advice}")
        if not len(graph.rows("train")):
            raise InputError(f"None of the labelled rows of {graph.name} is in the training part of its split.")
        if graph.task not in self.tasks:
            able = ", ".join(methods_for(graph))
            raise InputError(f"{graph.name} is a {graph.task} task, which {self.title} cannot do. Use {able}.")
        if len(graph.classes) == 1:
            raise InputError(f"Every label of {graph.name} is {graph.classes[0]!r}. At least two classes are needed.")

    def configure(self, graph: Graph, given: Mapping[str, Any]) -> BaseModel:
        """Return the whole configuration for a graph. The `given` settings may be text, as on a command line."""
        self.check_names(given)
        chosen = {name: self._parse(name, value) for name, value in given.items()}
        try:
            return self.config.model_validate(self.defaults(graph, chosen) | chosen)
        except ValidationError as error:
            raise InputError(f"A setting of {self.title} is wrong: {described(error.errors())}") from None

    def _parse(self, name: str, value: Any) -> Any:
        """Give one setting its type, so that the defaults and the configuration see the same value."""
        try:
            return TypeAdapter(self.config.model_fields[name].rebuild_annotation()).validate_python(value)
        except ValidationError as error:
            problems = [{**problem, "loc": (name,)} for problem in error.errors()]
            raise InputError(f"A setting of {self.title} is wrong: {described(problems)}") from None


def _mapselect(title: str, question: str, scope: mapselect.Scope) -> Method:
    return Method(
        title=title,
        question=question,
        capabilities=("edges", "attention"),
        tasks=("node-classification", "node-regression"),
        config=mapselect.MapSelectConfig,
        defaults=partial(mapselect.defaults, scope),
        fixed=("scope",) if scope == "local" else ("scope", "relative"),
        module=mapselect.MapSelect,
        fit=mapselect.fit,
        explainer=mapselect.MapSelectExplainer,
        limits=mapselect.limits,
        hops=attrgetter("depth"),
    )


def _baseline(kind: baselines.Kind, title: str, question: str) -> Method:
    return Method(
        title=title,
        question=question,
        capabilities=("edges", "attention"),
        tasks=("node-classification", "node-regression"),
        config=baselines.BaselineConfig,
        defaults=partial(baselines.defaults, kind),
        fixed=baselines.foreign_settings(kind),
        module=baselines.Baseline,
        fit=baselines.fit,
        explainer=mapselect.MapSelectExplainer,
        limits=baselines.limits,
        baseline=True,
        hops=attrgetter("depth"),
    )


METHODS = {
    "mapselect-l": _mapselect("MapSelect-L", "Which links mattered to each node?", "local"),
    "mapselect-g": _mapselect("MapSelect-G", "Which links mattered in the whole graph?", "global"),
    "gnamrff": Method(
        title="G-NAMRFF",
        question="Which columns mattered, and how?",
        capabilities=("shape-functions",),
        tasks=("node-classification", "node-regression", "graph-classification", "graph-regression"),
        config=gnamrff.GNAMRFFConfig,
        defaults=gnamrff.defaults,
        fixed=(),
        module=gnamrff.GNAMRFF,
        fit=gnamrff.fit,
        explainer=gnamrff.GNAMRFFExplainer,
        limits=gnamrff.limits,
        prepare=gnamrff.prepare,
        hops=gnamrff.steps_read,
    ),
    "gat": _baseline("gat", "GAT", "Where does dense attention go?"),
    "top-k": _baseline("top-k", "Top-k", "Which links get the most attention?"),
    "entmax": _baseline("entmax", "Entmax", "Which links get any attention?"),
    "neuralsparse": _baseline("neuralsparse", "NeuralSparse", "Which neighbours did it learn to sample?"),
    "sgat": _baseline("sgat", "SGAT", "Which links are worth a penalty?"),
    "dropedge": _baseline("dropedge", "DropEdge", "How well do random links do?"),
}


def find_method(name: str) -> Method:
    """Return the method of this name, or raise NotFoundError with the known names."""
    if name not in METHODS:
        raise NotFoundError(f"There is no method named {name!r}. {choices(name, METHODS)}")
    return METHODS[name]


def methods_for(graph: Graph) -> list[str]:
    """Return the names of the methods that can do a graph's task, without those that are there for comparison."""
    return [name for name, method in METHODS.items() if graph.task in method.tasks and not method.baseline]
