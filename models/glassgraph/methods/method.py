"""What storage, the Model and the service ask of a method, whether glassgraph trained the model or not."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel
from torch import Tensor, nn

from glassgraph.explainer import Explainer
from glassgraph.graph import Graph
from glassgraph.schema import Capability, DataInfo


class Profile(NamedTuple):
    """How a model introduces itself. The fields are those of `ModelInfo`."""

    title: str
    question: str
    capabilities: list[Capability]
    limits: list[str]
    hops: int | None = None
    post_hoc: bool = False


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A row of the table of methods. `Any` below is the method's own configuration or module.

    Attributes:
        config: The typed settings, which include `recipe`.
        explainer: Makes an explainer from a model's name, its module and a graph.
        imports_code: Whether restoring a model runs a class that its checkpoint names.
        runs_on_gpu: If not, its models stay on the CPU whatever device is asked for.
    """

    config: type[BaseModel]
    explainer: Callable[[str, Any, Graph], Explainer]
    imports_code: ClassVar[bool] = False
    runs_on_gpu: ClassVar[bool] = True

    @abstractmethod
    def profile(self, config: Any, data: DataInfo) -> Profile:
        """Introduce a model that has these settings, and was made for this data."""

    @abstractmethod
    def restore(self, config: Any, data: DataInfo, state: Mapping[str, Tensor], allowed: Collection[str]) -> nn.Module:
        """Make a saved module again.

        Args:
            config: Its settings.
            data: What it was made for.
            state: Its `state_dict`.
            allowed: The import paths, as `module:Class`, that may be imported and called.
        """

    def check_restorable(self, module: Any, graph: Graph) -> None:  # noqa: B027 - most methods have nothing to check
        """Refuse to save a module that `restore` would not give back as it is."""
