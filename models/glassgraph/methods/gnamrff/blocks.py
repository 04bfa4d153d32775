"""The inputs from which curves are fitted, in blocks that are each held back as a whole.

A curve has a line, the smooth cosines, straight pieces for corners, and any single steps. So it shrinks to a line, or
to nothing, unless the data asks for more. A constrained curve has a line and steps, and no negative weight.
A *shape* is a function that is given by its heights at a feature's knots or categories.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple, final, get_args

import torch
from torch import Tensor

from glassgraph.methods.gnamrff.design import Basis
from glassgraph.methods.gnamrff.linear_design import label_inputs
from glassgraph.methods.gnamrff.problem import Problem
from glassgraph.ops.interpolation import knot_weights, knots_over
from glassgraph.terms.listing import Feature
from glassgraph.terms.module import paired_inputs

Kind = Literal["line", "smooth", "pieces", "labels", "pair"]
KINDS: tuple[Kind, ...] = get_args(Kind)

# The cosines' directions are those that matter within so many spreads of the centre.
_BULK = 3
_WEAKEST = 0.01
_NO_VARIATION = 1e-5
_MOST_TURNS = 15


class Block(NamedTuple):
    """Some inputs of the fit.

    Attributes:
        design: [n + v, m] float32, the training rows and then the validation rows. On the training rows, each input's
            mean is 0, and their variances sum to 1.
        kind: What it is a part of.
        targets: Where its weights [m, C] go: a part [..., C] of a module's tensor, and the [..., m] that turns them so.
        is_bounded: Whether its weights must not be negative.
    """

    design: Tensor
    kind: Kind
    targets: list[tuple[Tensor, Tensor]]
    is_bounded: bool


@final
class Blocks:
    """Makes a problem's blocks. Making it sets the module's knots.

    Args:
        problem: What is trained.
        z: [N, D], the module's filtered columns.
        signs: 1 or -1 for each constrained column.

    Attributes:
        z: With `in_use`, what `paired_inputs` gives at the m nodes of the training and validation rows.
        points: For each of those inputs, how many distinct knots it has.
    """

    def __init__(self, problem: Problem, z: Tensor, signs: dict[int, int]) -> None:
        self.module = module = problem.module
        self.signs = signs
        self.size = len(problem.train.items)
        self.rows = problem.rows(torch.cat([problem.train.items, problem.val.items]))
        self.z = z[self.rows.nodes]
        self.in_use = torch.ones_like(self.z, dtype=torch.bool)
        if problem.blank is not None:
            self.in_use = ~module.unread(problem.blank[self.rows.nodes])
        self._around = None
        if "labels" in module.linear:
            self._around = torch.from_numpy(label_inputs(problem, self.rows.nodes.cpu())).to(z)
        self.z, self.in_use = paired_inputs(self.z, self.in_use, self._around)
        is_training = self.in_use & (self.rows.owner < self.size)[:, None]
        for row, values in enumerate(self.z.T):
            if is_training[:, row].any():
                # Means that differ by rounding alone are one value.
                module.knots[row] = knots_over(values[is_training[:, row]].round(decimals=9), module.config.knots)
        self.points = (module.knots.diff() > 0).sum(1).add(1).tolist()
        self.directions = Basis(module.cosines(), z.new_tensor([-_BULK, _BULK]), _WEAKEST).directions
        self.expansion = Basis(module.cosines(), z).expansion

    def line(self, feature: Feature) -> Iterator[Block]:
        """Yield the block that makes each of a feature's curves a line, unless the feature is constant."""
        rows = slice(feature.row, feature.rows.stop)
        knots = self.module.knots[rows] * self.sign(feature)
        inputs = self.z[:, rows].clamp(self.module.knots[rows, 0], self.module.knots[rows, -1]) * self.sign(feature)
        heights = knots[..., None] * torch.eye(len(knots), device=knots.device)[:, None]
        targets = [(self.module.heights[rows], heights)]
        yield from self.block(inputs, "line", targets, self.is_bounded(feature), self.in_use[:, feature.row])

    def bends(self, feature: Feature) -> Iterator[Block]:
        """Yield the blocks that let a feature's curves bend."""
        module = self.module
        is_bounded = self.is_bounded(feature)
        for row in feature.rows:
            z = self.z[:, row]
            if self.points[row] > 3 and not is_bounded:
                inputs = self.expansion.along(z[:, None].float(), self.directions)[:, 0]
                yield from self.block(
                    inputs, "smooth", [(module.weight[row], self.directions)], False, self.in_use[:, row]
                )
            if self.points[row] > 2 and (is_bounded or module.config.has_pieces):
                shapes = self.stairs(feature, _MOST_TURNS) if is_bounded else self._waves(row)
                inputs = knot_weights(z, module.knots[row]) @ shapes
                yield from self.block(
                    inputs, "pieces", [(module.heights[row], shapes)], is_bounded, self.in_use[:, row]
                )

    def labels(self) -> Iterator[Block]:
        """Yield a block for the known labels at each distance, if the model reads them."""
        if self._around is not None:
            weights = self.module.weights_of("labels").weight.chunk(2)
            for inputs, weight in zip(self._around.unbind(1), weights, strict=True):
                yield from self.block(inputs, "labels", [(weight, torch.eye(len(weight)).to(inputs))])

    def block(
        self,
        inputs: Tensor,
        kind: Kind,
        targets: list[tuple[Tensor, Tensor]],
        is_bounded: bool = False,
        is_read: Tensor | None = None,
    ) -> Iterator[Block]:
        """Yield the block of the nodes' `inputs` [m, k], unless they are constant. A node that is not read adds 0."""
        design = inputs.new_zeros(len(self.rows.items), inputs.shape[1]).index_add_(0, self.rows.owner, inputs)
        is_known = torch.ones_like(design[:, 0], dtype=torch.bool)
        if is_read is not None:
            is_known[self.rows.owner] = is_read
        design = (design - design[: self.size][is_known[: self.size]].mean(0)) * is_known[:, None]
        size = float(design[: self.size].norm()) / math.sqrt(self.size)
        if size > _NO_VARIATION:
            yield Block((design / size).float(), kind, [(view, shapes / size) for view, shapes in targets], is_bounded)

    def step(self, feature: Feature, rises: Tensor) -> Iterator[Block]:
        """Yield the single step along which the training rows' likelihood, which `rises` so [n, K], rises most."""
        weights = self.weights(feature)
        steps = self.stairs(feature, len(weights.T))
        is_training = self.rows.owner < self.size
        pull = steps.T @ weights[is_training].T @ rises[self.rows.owner[is_training]].double()
        step = steps[:, pull.norm(dim=1).argmax(), None]
        targets = [(self.module.heights[feature.row], step)]
        yield from self.block(weights @ step, "pieces", targets, self.is_bounded(feature), self.in_use[:, feature.row])

    # Shapes

    def weights(self, feature: Feature) -> Tensor:
        """Return [m, points]: where the nodes lie among a feature's knots or categories."""
        return self.module.point_weights(self.z, self.in_use, feature)

    def broad_shapes(self, feature: Feature, turns: int = _MOST_TURNS) -> tuple[Tensor, Tensor]:
        """Return a feature's line and its waves of up to so many `turns` as [points, k], and the turns [k] of each.

        For a category, each value is a shape. It has 0 turns, as the line has.
        """
        axis = self.module.terms.axis(feature)
        knots = self.module.knots[axis]
        if feature.categories:
            return torch.eye(len(feature.rows)).to(knots), knots.new_zeros(len(feature.rows))
        waves = self._waves(axis)[:, : turns if self.points[axis] > 2 else 0]
        return torch.cat([knots[:, None], waves], dim=1), torch.arange(1 + waves.shape[1]).to(knots)

    def stairs(self, feature: Feature, most: int) -> Tensor:
        """Return [K, k]: at most `most` steps of 1 that cover a feature evenly, in the direction of any constraint."""
        axis = self.module.terms.axis(feature)
        count = min(most, self.points[axis] - 1)
        stages = self._ranks(axis) * count / max(self.points[axis] - 1, 1)
        return self.sign(feature) * (stages[:, None] - torch.arange(count).to(stages)).clamp(0, 1)

    def _waves(self, axis: int) -> Tensor:
        """Return [K, k]: cosines of the knots' ranks, with 1, 2, ... turns. They add up to a random walk."""
        turns = torch.arange(1, min(self.points[axis], _MOST_TURNS + 1)).to(self.z)
        return torch.cos(math.pi * (self._ranks(axis)[:, None] + 0.5) * turns / self.points[axis]) / turns

    def _ranks(self, axis: int) -> Tensor:
        return torch.arange(self.module.config.knots).to(self.z).clamp(max=self.points[axis] - 1)

    def is_bounded(self, feature: Feature) -> bool:
        """Return whether a feature is made from a constrained column."""
        return feature.part == "curves" and feature.inputs.start in self.signs

    def sign(self, feature: Feature) -> int:
        """Return -1 for a feature that must not raise the score, and otherwise 1."""
        return self.signs[feature.inputs.start] if self.is_bounded(feature) else 1
