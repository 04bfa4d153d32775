"""A page's state, turned into questions to the API."""

from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar, final

from glassgraph.schema import Explanation, ModelInfo, ModelSummary, Page
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api, Json, ResultType, route

PageType = TypeVar("PageType", bound=Page)


def explains_any_class(info: ModelInfo) -> bool:
    """Tell whether a model can say what speaks for a class that it does not predict."""
    return "shape-functions" in info.capabilities and bool(info.data.classes)


def last_offset(total: int, size: int) -> int:
    """Return where the last page of `size` entries begins."""
    return max(total - 1, 0) // size * size


@final
@dataclass
class View:
    """All that a page is drawn from. Sections take their arguments from here, so they all ask the same question.

    Attributes:
        api: The service.
        address: The page's state.
        model_info: The model's description, on a page that has a model.
        places: Where the nodes of the picture are now, by id.
        stops: The budgets on the page's slider.
        form: The fields of the form that was sent, by name.
        models: For a frame, all that the service has.
        link: For a frame, the address as it was asked for.
    """

    api: Api
    address: Address
    model_info: ModelInfo | None = None
    places: dict[str, list[float]] = field(default_factory=dict)
    stops: list[float] = field(default_factory=list)
    form: dict[str, str] = field(default_factory=dict)
    models: list[ModelSummary] = field(default_factory=list)
    link: Address = field(default_factory=Address)

    @property
    def info(self) -> ModelInfo:
        """The model's description."""
        if self.model_info is None:
            raise LookupError(f"The page {self.address.page} has no model.")
        return self.model_info

    @property
    def item(self) -> Json:
        """The argument that names what is explained: a node, or a graph."""
        return {"node" if self.info.data.items_are_nodes else "graph": self.address.node}

    @cached_property
    def class_choice(self) -> Json:
        """The arguments that choose a class, and one to set it against, for a model that can explain any class."""
        if not explains_any_class(self.info):
            return {}
        versus = self.address.versus
        # Another node may be predicted as the very class that the last one was set against.
        if versus is not None and versus == self.explained_class:
            versus = None
        return {"label": self.address.explains, "versus": versus}

    @cached_property
    def explained_class(self) -> str:
        """The class that was chosen, or else the predicted one."""
        if self.address.explains:
            return self.address.explains
        return self.get(Explanation, "explanation", **self.item, budget=0, limit=1, reasons=False).prediction.label

    @cached_property
    def own_nodes(self) -> dict[str, str]:
        """What the nodes that stand for the item are called, by their ids: the item itself, or its two ends."""
        items = self.info.data.items
        if not items.has_ends:
            return {node: node for node in items.nodes_of(str(self.address.node))}
        shown = self.get(Explanation, "explanation", **self.item, budget=0, limit=2, reasons=False)
        return {node.id: node.name or node.id for node in shown.nodes}

    @cached_property
    def question(self) -> Json:
        """The arguments that say which explanation is meant. Those that do not apply are left out."""
        arguments = self.item | {"budget": self.address.budget} | self.class_choice
        if self.address.smallest and "edges" in self.info.capabilities:
            arguments["smallest"] = True
        return {name: value for name, value in arguments.items() if value is not None}

    @cached_property
    def peers(self) -> list[ModelInfo]:
        """The other models of the same data. Two uploads may share a name, so the sizes must agree too."""
        own = self.model_info
        if own is None:
            return []
        named_alike = [
            self.api.get(ModelInfo, model.name)
            for model in self.models or self.api.models().models
            if model.status == "ready" and model.dataset == own.dataset and model.name != own.name
        ]
        shape = attrgetter("nodes", "edges", "graphs")
        return [peer for peer in named_alike if shape(peer.data) == shape(own.data)]

    def get(self, result: type[ResultType], resource: str, **arguments: Any) -> ResultType:
        """Fetch one of the model's resources."""
        return self.api.get(result, self.info.name, resource, **arguments)

    def post(self, result: type[ResultType], resource: str, body: Json) -> ResultType:
        """Send a JSON body to one of the model's resources."""
        return self.api.call(result, "POST", route(self.info.name, resource), body)

    def answer(self, result: type[ResultType], resource: str, **arguments: Any) -> ResultType:
        """Fetch one of the model's resources for the page's question, with any further arguments."""
        return self.get(result, resource, **self.question | arguments)

    def listed(self, result: type[PageType], resource: str, offset: int, size: int, **arguments: Any) -> PageType:
        """Fetch `size` entries of a list from `offset` on. If the list has become too short, get its last page."""
        page = self.get(result, resource, offset=offset, limit=size, **arguments)
        if offset >= page.total > 0:
            return self.get(result, resource, offset=last_offset(page.total, size), limit=size, **arguments)
        return page
