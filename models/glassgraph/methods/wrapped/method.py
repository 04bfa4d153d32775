"""Wrapped models as a row of the table of methods."""

from collections.abc import Collection, Mapping
from typing import final

from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.methods.method import Method, Profile
from glassgraph.methods.wrapped import explaining, importing
from glassgraph.methods.wrapped.config import WrapConfig
from glassgraph.methods.wrapped.module import Wrapped
from glassgraph.schema import DataInfo


@final
class WrappedMethod(Method):
    imports_code = True
    runs_on_gpu = False

    def __init__(self) -> None:
        super().__init__(config=WrapConfig, explainer=explaining.explainer)

    def profile(self, config: WrapConfig, data: DataInfo) -> Profile:
        limits = explaining.limits(config)
        return Profile(explaining.title(config), explaining.QUESTION, ["edges"], limits, config.hops, post_hoc=True)

    def restore(
        self, config: WrapConfig, data: DataInfo, state: Mapping[str, Tensor], allowed: Collection[str]
    ) -> Wrapped:
        return importing.restore(config, state, allowed)

    def check_restorable(self, module: Wrapped, graph: Graph) -> None:
        importing.check_restorable(module, graph)
