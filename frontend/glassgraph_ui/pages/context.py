"""What a page's callbacks know about it."""

from collections.abc import Mapping
from typing import Any, Self

from dash import State, dcc
from dash.development.base_component import Component
from pydantic import Field

from glassgraph.schema import ModelInfo, Result
from glassgraph_ui.address import Address

Json = dict[str, Any]


class Context(Result):
    """What stays the same for as long as the page does. The browser holds it, and sends it with each request."""

    info: ModelInfo
    node: str
    feature: str | None
    budget: float | None = None
    stops: list[int | float] = Field(default_factory=list)
    labels: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, info: ModelInfo, address: Address, **slider: Any) -> Self:
        # Feature names can run to thousands, and no page needs them all.
        slim = info.model_copy(update={"data": info.data.model_copy(update={"features": []})})
        node = address.node or next((example.node for example in info.examples), "")
        return cls(info=slim, node=node, feature=address.feature, **slider)

    def store(self, name: str) -> Component:
        return dcc.Store(id=name, data=self.model_dump(mode="json"))


def held_info(held: Mapping[str, Any]) -> ModelInfo:
    return ModelInfo.model_validate(held["info"])


EXPLORING = State("context", "data")
