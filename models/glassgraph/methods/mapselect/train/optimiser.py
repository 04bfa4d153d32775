"""How weights move in one step of training."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import cast, final

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

_LARGEST_GRADIENT_NORM = 2.0
_NARROWEST_MATRIX = 16
_MUON_RATE = 3
_MOMENTUM = 0.9
# Five rounds of this odd polynomial bring every singular value in (0, 1] near to 1.
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ROUNDS = 5


@final
class Optimiser:
    """Adam, or Muon for the hidden matrices (Jordan et al. 2024) and Adam for the rest.

    The classes of `torch.optim` take two seconds to import torch's compiler. Its `Muon` also takes one matrix at a time
    in bfloat16, which on a CPU adds half to the time of a step.

    Args:
        weights: Those to train.
        rate: The learning rate. The attribute of this name is a tensor, which may be filled anew for each step.
        decay: Adam's weight decay.
        undecayed: More weights to train, without weight decay or clipping.
        clips: Whether long gradients are shortened.
        muon: Whether to use Muon.
    """

    def __init__(
        self,
        weights: Iterable[nn.Parameter],
        rate: float,
        decay: float = 0,
        undecayed: Iterable[nn.Parameter] = (),
        clips: bool = False,
        muon: bool = False,
    ) -> None:
        self.weights = [weight for weight in weights if weight.requires_grad]
        self.undecayed = list(undecayed)
        self.rate = self.weights[0].new_tensor(rate)
        self.clips = clips

        by_shape = defaultdict(list)
        others = []
        for weight in self.weights:
            if muon and weight.dim() == 2 and min(weight.shape) >= _NARROWEST_MATRIX:
                by_shape[weight.shape].append(weight)
            else:
                others.append(weight)
        # Muon is for short runs, in which Adam must forget the first gradients sooner.
        memory = 0.95 if muon else 0.999
        self.groups: list[_Adam | _Muon] = [_Adam(others, decay, memory), _Adam(self.undecayed, 0, memory)]
        self.groups += map(_Muon, by_shape.values())

    def step(self, loss: Tensor) -> None:
        """Move the weights against the gradient of `loss`."""
        weights = self.weights + self.undecayed
        for weight, gradient in zip(weights, torch.autograd.grad(loss, weights, materialize_grads=True), strict=True):
            weight.grad = gradient.contiguous()
        if self.clips:
            nn.utils.clip_grad_norm_(self.weights, _LARGEST_GRADIENT_NORM, foreach=True)
        with torch.no_grad():
            for group in self.groups:
                group.step(self.rate)


@final
class _Adam:
    def __init__(self, weights: list[nn.Parameter], decay: float, memory: float) -> None:
        self.weights = weights
        self.decay = decay
        self.memory = memory
        self.means = [torch.zeros_like(weight) for weight in weights]
        self.mean_squares = [torch.zeros_like(weight) for weight in weights]
        self.steps = [weight.new_zeros(()) for weight in weights]

    def step(self, rate: Tensor) -> None:
        adam(
            list(self.weights),
            _gradients(self.weights),
            self.means,
            self.mean_squares,
            [],
            self.steps,
            fused=True,
            amsgrad=False,
            beta1=_MOMENTUM,
            beta2=self.memory,
            lr=rate,
            weight_decay=self.decay,
            eps=1e-8,
            maximize=False,
        )


@final
class _Muon:
    """For matrices of one shape, which are worked on together."""

    def __init__(self, weights: list[nn.Parameter]) -> None:
        self.weights = weights
        height, width = weights[0].shape
        self.momentum = weights[0].new_zeros(len(weights), height, width)
        self.scale = _MUON_RATE * math.sqrt(max(height / width, 1))

    def step(self, rate: Tensor) -> None:
        gradients = torch.stack(_gradients(self.weights))
        self.momentum.lerp_(gradients, 1 - _MOMENTUM)
        moves = self.scale * rate * orthogonalised(gradients.lerp(self.momentum, _MOMENTUM))
        for weight, move in zip(self.weights, moves, strict=True):
            weight.sub_(move)


def _gradients(weights: list[nn.Parameter]) -> list[Tensor]:
    return [cast(Tensor, weight.grad) for weight in weights]


def orthogonalised(matrices: Tensor) -> Tensor:
    """Return `matrices` [K, m, n] with their singular vectors kept, and their singular values brought near to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    result = matrices / matrices.square().sum((1, 2), keepdim=True).sqrt().clamp(min=1e-7)
    for _ in range(_ROUNDS):
        gram = result @ result.mT
        result = result.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), result, beta=linear)
    return result
