"""The inputs from which a pair is fitted: products of a shape of one feature and a shape of the other."""

import math
from collections.abc import Iterator, Sequence
from typing import final

import torch
from torch import Tensor

from glassgraph.methods.gnamrff.blocks import Block, Blocks
from glassgraph.terms.listing import Feature

# The coarse and the fine block hold the products of two waves whose numbers of turns multiply to at most this.
_COARSE = 6
_FINE = 30
# A pair is rid of each feature's broadest shapes. Finer ones would take chance out of it, and put that into the curves.
_TURNS_ALONE = 2
_MOST_INPUTS = 300
_CONSTRAINED_STEPS = 5
_TURNS_IN_A_SEARCH = 3


@final
class Pair:
    """Two features that are tried together.

    Args:
        blocks: The problem's. Its items must be nodes.
        features: The two.

    Attributes:
        table: [points, points, C], which the pair's blocks write into.
    """

    def __init__(self, blocks: Blocks, features: tuple[Feature, Feature]) -> None:
        self.blocks = blocks
        self.features = features
        module = blocks.module
        sizes = [len(feature.categories) or module.config.knots for feature in features]
        self.table = module.bias.new_zeros(*sizes, len(module.bias))
        self._is_bounded = [blocks.is_bounded(feature) for feature in features]

    @property
    def is_constrained(self) -> bool:
        return any(self._is_bounded)

    def coarse(self) -> Iterator[Block]:
        """Yield the product of the two lines and that of the broadest waves, which obey no constraint."""
        yield from self._waves(0, 0)
        yield from self._waves(1, _COARSE)

    def constrained(self) -> Iterator[Block]:
        """Yield the products of broad steps, which take the place of `coarse` under a constraint."""
        yield from self._bounded([self._stairs(feature, _CONSTRAINED_STEPS) for feature in self.features])

    def fine(self) -> Iterator[Block]:
        """Yield the products of the finer waves."""
        if not self.is_constrained:
            yield from self._waves(_COARSE + 1, _FINE)

    def corner(self, rises: Tensor) -> Iterator[Block]:
        """Yield the product of two single steps along which the likelihood, which `rises` so [n, K], rises most."""
        owner = self.blocks.rows.owner
        is_training = owner < self.blocks.size
        stairs = [self._stairs(feature, len(self.table) + len(self.table[0])) for feature in self.features]
        first, second = (weights[is_training] @ own for weights, own in zip(self._weights(), stairs, strict=True))
        first, second = first - first.mean(0), second - second.mean(0)
        pull = torch.stack([(first.T * rise) @ second for rise in rises[owner[is_training]].T], dim=2)
        best = divmod(int(pull.norm(dim=2).argmax()), pull.shape[1])
        steps = [
            own if feature.categories else own[:, position, None]
            for feature, own, position in zip(self.features, stairs, best, strict=True)
        ]
        if self.is_constrained:
            yield from self._bounded(steps)
            return
        yield from self._purified(*_each_with_each(*steps))
        if not any(feature.categories for feature in self.features):
            # One feature may also switch the other's slope.
            lines = [self.blocks.broad_shapes(feature, 0)[0] for feature in self.features]
            yield from self._purified(steps[0], lines[1])
            yield from self._purified(lines[0], steps[1])

    def _weights(self) -> list[Tensor]:
        return [self.blocks.weights(feature) for feature in self.features]

    def _stairs(self, feature: Feature, most: int) -> Tensor:
        return self.blocks.broad_shapes(feature)[0] if feature.categories else self.blocks.stairs(feature, most)

    def _waves(self, fewest: int, most: int) -> Iterator[Block]:
        """Yield the products whose turns multiply to a number in this range. That of the lines or categories is 0."""
        (first, first_turns), (second, second_turns) = map(self.blocks.broad_shapes, self.features)
        turns = first_turns.clamp(min=1)[:, None] * second_turns.clamp(min=1)
        # A line is close to the first wave, which stands for it beside other waves.
        first_is_line, second_is_line = ((own == 0) & (own.max() > 0) for own in (first_turns, second_turns))
        turns[first_is_line[:, None] | second_is_line] = math.inf
        turns[(first_turns[:, None] == 0) & (second_turns == 0)] = 0
        rows, columns = ((turns >= fewest) & (turns <= most)).nonzero().T
        yield from self._purified(first[:, rows], second[:, columns])

    def _purified(self, first: Tensor, second: Tensor) -> Iterator[Block]:
        """Yield the k products of two features' shapes [points, k], less what curves of each alone could give."""
        if not 0 < first.shape[1] <= _MOST_INPUTS:
            return
        weights = self._weights()
        is_read = weights[0].any(1) & weights[1].any(1)
        is_training = is_read & (self.blocks.rows.owner < self.blocks.size)
        products = (weights[0] @ first) * (weights[1] @ second)
        shapes_alone = [
            torch.cat(
                [torch.ones_like(own[:, :1]), own[:, :1], self.blocks.broad_shapes(feature, _TURNS_ALONE)[0]], dim=1
            )
            for feature, own in zip(self.features, (first, second), strict=True)
        ]
        alone = torch.cat([own @ shapes for own, shapes in zip(weights, shapes_alone, strict=True)], dim=1)
        known = alone[is_training]
        gram = known.T @ known + 1e-6 * torch.eye(alone.shape[1]).to(alone)
        amounts = torch.linalg.solve(gram, known.T @ products[is_training])
        split = shapes_alone[0].shape[1]
        shapes = (
            first[:, None] * second - (shapes_alone[0] @ amounts[:split])[:, None] - shapes_alone[1] @ amounts[split:]
        )
        yield from self.blocks.block(products - alone @ amounts, "pair", [(self.table, shapes)], False, is_read)

    def _bounded(self, stairs: list[Tensor]) -> Iterator[Block]:
        """Yield products of two features' `stairs` that rise with each constrained one, whatever the other one is.

        A product's mean over the other feature goes to the constrained one's own curve, which therefore rises too.
        """
        stairs = [own - own.amin(0) for own in stairs]
        for position, feature in enumerate(self.features):
            if not self._is_bounded[position] and not feature.categories:
                # Bumps, which are never negative and sum to 1, can weigh any stretch of a free feature.
                ends = torch.ones_like(stairs[position][:, :1])
                stairs[position] = -stairs[position].diff(dim=1, prepend=ends, append=0 * ends)
        first, second = _each_with_each(*stairs)
        if all(self._is_bounded):
            # Beside "both are high" there is "either is".
            first, second = torch.cat([first, first - 1], dim=1), torch.cat([second, 1 - second], dim=1)
        if not 0 < first.shape[1] <= _MOST_INPUTS:
            return

        weights = self._weights()
        is_training = self.blocks.rows.owner < self.blocks.size
        means = [
            (own[is_training].sum(0) / own[is_training].sum().clamp(min=1)) @ shapes
            for own, shapes in zip(weights, (first, second), strict=True)
        ]
        centred = first - means[0], second - means[1]
        is_read = weights[0].any(1) & weights[1].any(1)
        inputs = (weights[0] @ centred[0]) * (weights[1] @ centred[1])
        mean = inputs[is_read & is_training].mean(0)
        inputs = (inputs - mean) * is_read[:, None]
        targets = [(self.table, centred[0][:, None] * centred[1] - mean)]
        for position, feature in enumerate(self.features):
            if self._is_bounded[position]:
                curve = centred[position] * means[1 - position]
                inputs += weights[position] @ curve
                targets.append((self.blocks.module.heights[feature.row], curve))
        yield from self.blocks.block(inputs, "pair", targets, True)


def _each_with_each(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Repeat the columns of two sets of shapes so that their products are all the combinations."""
    return first.repeat_interleave(second.shape[1], dim=1), second.repeat(1, first.shape[1])


@final
class PairSearch:
    """Tests all pairs of some features at once, for how steeply the likelihood rises along their broadest shapes.

    Args:
        blocks: The problem's. Its items must be nodes.
        features: The F that can be in a pair.
    """

    def __init__(self, blocks: Blocks, features: Sequence[Feature]) -> None:
        self.blocks = blocks
        self.features = features
        self.tried: set[int] = set()
        training = blocks.rows.owner.argsort()[: blocks.size]
        shapes = []
        for feature in features:
            weights = blocks.weights(feature)[training]
            values = weights @ blocks.broad_shapes(feature, _TURNS_IN_A_SEARCH)[0]
            is_read = weights.sum(1, keepdim=True)
            values = (values - values.sum(0) / is_read.sum().clamp(min=1)) * is_read
            energy, axes = torch.linalg.eigh(values.T @ values)
            shapes.append((values @ axes[:, energy > 0.01 * energy[-1]]).float())
        self.design = torch.cat(shapes, dim=1)
        owner = torch.repeat_interleave(training.new_tensor([one.shape[1] for one in shapes]))
        self.members = torch.nn.functional.one_hot(owner, len(features)).double()

    def best(self, rises: Tensor, curvatures: Tensor, count: int) -> list[Pair]:
        """Return at most `count` pairs that stand out and were not given before, under a fit's `slopes` [n, K]."""
        squares = self.design.square()
        # A product's squared score has a mean of 1 if its pair says nothing.
        scores = squares.new_zeros(len(self.members), len(self.members))
        for rise, curvature in zip(rises.T, curvatures.T, strict=True):
            variance = (squares * (curvature + rise.square())[:, None] / 2).T @ squares
            scores = scores.maximum(
                ((self.design * rise[:, None]).T @ self.design).square() / variance.clamp(min=1e-12)
            )
        # The logarithm of the mean odds over a pair's products rewards one strong product, as well as many.
        odds = self.members.T @ (scores.double() / 2).clamp(max=600).exp() @ self.members
        sizes = self.members.sum(0)
        promise = (odds / (sizes[:, None] * sizes).clamp(min=1)).log().triu(1).flatten()
        promise[list(self.tried)] = 0

        best = promise.topk(min(count, len(promise)))
        positions = best.indices[best.values > math.log(len(self.features))].tolist()
        self.tried.update(positions)
        ends = (divmod(position, len(self.features)) for position in positions)
        return [Pair(self.blocks, (self.features[first], self.features[second])) for first, second in ends]
