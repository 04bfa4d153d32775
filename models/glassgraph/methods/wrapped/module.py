"""A wrapped model as one module, whose state is all that a checkpoint needs besides the Graph."""

from typing import Any, final

from torch import Tensor, nn

from glassgraph.methods.wrapped.config import WrapConfig

MODEL_PREFIX = "model."
DATA_PREFIX = "data."


@final
class Wrapped(nn.Module):
    """The user's model, with what it reads that a Graph does not hold.

    Args:
        config: Its settings.
        model: A frozen copy of the model.
        tensors: From `Flattener.tensors`.
    """

    def __init__(self, config: WrapConfig, model: nn.Module, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.config = config
        self.model = model
        self.tensors = tensors
        self.register_state_dict_post_hook(_complete_state)  # type: ignore[no-untyped-call]


def _complete_state(module: Wrapped, state: dict[str, Any], prefix: str, _: Any) -> None:
    # safetensors refuses weights that are tied, so each gets memory of its own.
    state.update({name: tensor.clone() for name, tensor in state.items()})
    state.update({f"{prefix}{DATA_PREFIX}{name}": tensor for name, tensor in module.tensors.items()})
