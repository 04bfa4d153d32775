"""The one table of methods: each name, and what it can do. A new method is a folder and a row here."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, final, get_args

import torch
from pydantic import BaseModel, TypeAdapter, ValidationError
from torch import Tensor, nn

from glassgraph.errors import InputError, NotFoundError, choices, described
from glassgraph.graph import Graph
from glassgraph.methods import baselines, gnamrff, mapselect
from glassgraph.methods.method import Method, Profile
from glassgraph.methods.wrapped.config import METHOD as WRAPPED
from glassgraph.methods.wrapped.method import WrappedMethod
from glassgraph.runtime.progress import Report
from glassgraph.schema import Capability, DataInfo, Task
from glassgraph.terms import TermExplainer
from glassgraph.terms.settings import FOUND_BY_TRAINING


@final
@dataclass(frozen=True, kw_only=True)
class TrainedMethod(Method):
    """A method that glassgraph trains.

    Attributes:
        title: Its name in prose.
        question: What its explanations answer.
        capabilities: What its explainer declares.
        tasks: What it can be trained for.
        defaults: Gives the settings that suit a graph, from those that the user chose, which are parsed already.
        fixed: The settings that this name stands for, which the user cannot change.
        module: Makes the untrained module.
        fit: Trains it in place.
        limits: Gives sentences on what the explanations do not show.
        baseline: Whether it is there for comparison.
        prepare: Gives, from a graph and the settings, the graph to train on. It may refuse them.
        hops: Gives, from the settings, how many steps away a node can still change a prediction.
    """

    title: str
    question: str
    capabilities: tuple[Capability, ...]
    tasks: tuple[Task, ...]
    defaults: Callable[[Graph, Mapping[str, Any]], dict[str, Any]]
    fixed: tuple[str, ...]
    module: Callable[[Any, DataInfo], nn.Module]
    fit: Callable[[Any, Graph, Report], None]
    limits: Callable[[Any, DataInfo], list[str]]
    baseline: bool = False
    prepare: Callable[[Graph, Any], Graph] = lambda graph, config: graph
    hops: Callable[[Any], int | None] = lambda config: None

    def profile(self, config: Any, data: DataInfo) -> Profile:
        return Profile(self.title, self.question, list(self.capabilities), self.limits(config, data), self.hops(config))

    def restore(self, config: Any, data: DataInfo, state: Mapping[str, Tensor], allowed: Collection[str]) -> nn.Module:
        # Built without storage, which leaves torch's random state alone and trusts no size in the manifest.
        with torch.device("meta"):
            module = self.module(config, data)
        expected = module.state_dict()
        for name in sorted({*state, *expected}):
            found, wanted = state.get(name), expected.get(name)
            if found is None or wanted is None or (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
                raise ValueError(f"the weight {name} does not have the shape that its settings imply.")
            if not found.isfinite().all():
                raise ValueError(f"the weight {name} holds NaN or infinity.")
        module.load_state_dict(state, assign=True)
        return module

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
            remedies = [graph.reading.label_remedy] if graph.reading else []
            raise InputError(f"{graph.name} has no labels, and a label is needed to train on.", *remedies)
        if not len(graph.rows("train")):
            raise InputError(f"None of the labelled rows of {graph.name} is in the training part of its split.")
        if graph.task not in self.tasks:
            able = ", ".join(methods_for(graph))
            raise InputError(f"The task of {graph.name} is {graph.task}, which {self.title} cannot do. Use {able}.")
        if len(graph.classes) == 1:
            raise InputError(f"Every label of {graph.name} is {graph.classes[0]!r}. At least two classes are needed.")

    def configure(self, graph: Graph, given: Mapping[str, Any]) -> BaseModel:
        """Return the whole configuration for a graph. The `given` settings may be text, as on a command line."""
        self.check_names(given)
        chosen = {name: self._parse(name, value) for name, value in given.items()}
        defaults = self.defaults(graph, chosen)
        if chosen.get("increasing"):
            # A constraint of the user's lifts none that the data needs.
            chosen["increasing"] = tuple(dict.fromkeys([*defaults["increasing"], *chosen["increasing"]]))
        try:
            return self.config.model_validate(defaults | chosen)
        except ValidationError as error:
            raise InputError(f"A setting of {self.title} is wrong: {described(error.errors())}") from None

    def _parse(self, name: str, value: Any) -> Any:
        """Give one setting its type, so that the defaults and the configuration see the same value."""
        try:
            return TypeAdapter(self.config.model_fields[name].rebuild_annotation()).validate_python(value)
        except ValidationError as error:
            problems = [{**problem, "loc": (name,)} for problem in error.errors()]
            raise InputError(f"A setting of {self.title} is wrong: {described(problems)}") from None


def _mapselect(title: str, question: str, scope: mapselect.Scope) -> TrainedMethod:
    return TrainedMethod(
        title=title,
        question=question,
        capabilities=("edges", "attention"),
        tasks=("node-classification", "node-regression"),
        config=mapselect.MapSelectConfig,
        defaults=partial(mapselect.defaults, scope),
        fixed=("scope", "misread_budgets", *mapselect.FROM_RECIPE, *(["relative"] if scope == "global" else [])),
        module=mapselect.MapSelect,
        fit=mapselect.fit,
        explainer=mapselect.explainer,
        limits=mapselect.limits,
        hops=attrgetter("depth"),
    )


def _baseline(kind: baselines.Kind, title: str, question: str) -> TrainedMethod:
    return TrainedMethod(
        title=title,
        question=question,
        capabilities=("edges", "attention"),
        tasks=("node-classification", "node-regression"),
        config=baselines.BaselineConfig,
        defaults=partial(baselines.defaults, kind),
        fixed=baselines.foreign_settings(kind),
        module=baselines.Baseline,
        fit=baselines.fit,
        explainer=mapselect.explainer,
        limits=baselines.limits,
        baseline=True,
        hops=attrgetter("depth"),
    )


TRAINABLE = {
    "mapselect-l": _mapselect("MapSelect-L", "Which links mattered to each node?", "local"),
    "mapselect-g": _mapselect("MapSelect-G", "Which links mattered in the whole graph?", "global"),
    "gnamrff": TrainedMethod(
        title="G-NAMRFF",
        question="Which columns mattered, and how?",
        capabilities=("shape-functions",),
        tasks=get_args(Task),
        config=gnamrff.GNAMRFFConfig,
        defaults=gnamrff.defaults,
        fixed=FOUND_BY_TRAINING,
        module=gnamrff.GNAMRFF,
        fit=gnamrff.fit,
        explainer=TermExplainer,
        limits=gnamrff.limits,
        prepare=gnamrff.prepare,
        hops=attrgetter("steps_read"),
    ),
    "gat": _baseline("gat", "GAT", "Where does dense attention go?"),
    "top-k": _baseline("top-k", "Top-k", "Which links get the most attention?"),
    "entmax": _baseline("entmax", "Entmax", "Which links get any attention?"),
    "neuralsparse": _baseline("neuralsparse", "NeuralSparse", "Which neighbours did it learn to sample?"),
    "sgat": _baseline("sgat", "SGAT", "Which links are worth a penalty?"),
    "dropedge": _baseline("dropedge", "DropEdge", "How well do random links do?"),
}
METHODS: dict[str, Method] = {**TRAINABLE, WRAPPED: WrappedMethod()}


def find_method(name: str) -> TrainedMethod:
    """Return the trainable method of this name, or raise NotFoundError with the known names."""
    if name not in TRAINABLE:
        raise NotFoundError(f"There is no method named {name!r}. {choices(name, TRAINABLE)}")
    return TRAINABLE[name]


def methods_for(graph: Graph) -> list[str]:
    """Return the names of the methods that can do a graph's task, without those that are there for comparison."""
    return [name for name, method in TRAINABLE.items() if graph.task in method.tasks and not method.baseline]
