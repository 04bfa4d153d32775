"""A linear or logistic model whose inputs come in blocks, each under a ridge penalty of its own.

A block's weights have a normal prior, whose variance is set to make the training labels likely (MacKay's evidence
updates). The variance of a block that says nothing goes to 0, and the block drops out. Between two such updates the
weights take a step of Newton's method.

The logits of C classes differ in K = C - 1 directions. Those are fitted side by side, each with a factor of its own on
all variances. So classes that lie in an order, and differ in one direction alone, cost no more data than two do.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, final

import torch
from torch import Tensor
from torch.nn.functional import pad

from glassgraph.methods.gnamrff.blocks import KINDS, Block
from glassgraph.methods.gnamrff.problem import Problem

_UPDATES_IN_A_ROUND = 3
# Variances of blocks that are scaled to a mean square of 1.
_INTERCEPT_VARIANCE = 100
_LARGEST_VARIANCE = 1000
_LEAST_NOISE = 1e-4
# A block with fewer degrees of freedom than this is dropped.
_NO_FREEDOM = 0.01
# The curvature is summed in float32, and must stay positive definite.
_DAMPING = 1e-5
_FEW_INPUTS = 250


class State(NamedTuple):
    """Where a fit stands.

    Attributes:
        weights: [K, p], of all inputs. The first is the intercept.
        variances: [G], of each block. The first block is the intercept.
        directions: [K, C], orthonormal. `emphasis` [K] is the factor of each on the variances.
        noise: For a numeric target, the variance of the errors.
    """

    weights: Tensor
    variances: Tensor
    directions: Tensor
    emphasis: Tensor
    noise: float


class _Quadratic(NamedTuple):
    """Near the present weights, the loss is `w . gram w / 2 - moments . w` in each direction.

    Attributes:
        inputs: [q], the positions of the inputs that are in use, those with a bound last.
        gram: [K, q, q].
        moments: [K, q].
    """

    inputs: Tensor
    gram: Tensor
    moments: Tensor

    def part(self, is_kept: Tensor) -> "_Quadratic":
        if is_kept.all():
            return self
        return _Quadratic(self.inputs[is_kept], self.gram[:, is_kept][:, :, is_kept], self.moments[:, is_kept])


@final
class RelevanceFit:
    """The fit of a problem's training rows. Its validation rows are only ever scored.

    Args:
        problem: What is trained.
        raised: If blocks have bounds: the class whose score their weights raise.

    Attributes:
        blocks: Those that were added. Block g has the variance g + 1.
        design: [p, n + v]: each input on the training rows and then on the validation rows.
    """

    def __init__(self, problem: Problem, raised: int | None) -> None:
        self.problem = problem
        self.raised = raised
        self.targets = problem.targets(problem.train)
        self.held_out_targets = problem.targets(problem.val)
        self.size = len(self.targets)
        self.has_classes = problem.graph.task.has_classes
        self.row_weights = (
            self.targets @ problem.class_weights if self.has_classes else torch.ones_like(self.targets[:, 0])
        )
        self.blocks: list[Block] = []
        self.design = self.targets.new_ones(1, self.size + len(self.held_out_targets))
        self.block_of = torch.zeros(1, dtype=torch.long, device=problem.device)
        directions = _directions(self.targets.shape[1], raised or 0).to(self.targets)
        ones = torch.ones_like(directions[:, 0], dtype=torch.float64)
        self.state = State(0 * ones[:, None], ones[:1] * _INTERCEPT_VARIANCE, directions, ones, 1.0)

    def add(self, blocks: Sequence[Block], variance: float) -> None:
        """Let more blocks in, with weights of 0 and one prior `variance`."""
        sizes = self.block_of.new_tensor([block.design.shape[1] for block in blocks])
        self.block_of = torch.cat([self.block_of, len(self.blocks) + 1 + torch.repeat_interleave(sizes)])
        self.blocks += blocks
        self.design = torch.cat([self.design, *(block.design.T for block in blocks)])
        self.restore(self.state)
        self.state.variances[len(self.state.variances) - len(blocks) :] = variance

    def restore(self, state: State) -> None:
        """Go back to an earlier state. The blocks that were added since then are out of use."""
        added = len(self.block_of) - state.weights.shape[1], len(self.blocks) + 1 - len(state.variances)
        self.state = state._replace(
            weights=pad(state.weights, (0, added[0])), variances=pad(state.variances, (0, added[1]))
        )

    def logits(self, weights: Tensor | None = None) -> Tensor:
        """Return [n + v, C], under the present weights or under others [K, p]."""
        weights = self.state.weights if weights is None else weights
        used = weights.any(0).nonzero()[:, 0]
        return (weights[:, used].float() @ self.design[used]).T @ self.state.directions

    def held_out_losses(self) -> Tensor:
        """Return [v]: each validation row's negative log-likelihood."""
        return self._losses(self.state.weights.float() @ self.design[:, self.size :])

    def _losses(self, along_directions: Tensor) -> Tensor:
        return self.problem.losses(along_directions.T @ self.state.directions, self.held_out_targets) / self.state.noise

    def slopes(self) -> tuple[Tensor, Tensor]:
        """Return how each training row's log-likelihood rises along each direction, and its curvature, as [n, K]."""
        logits = self.logits()[: self.size]
        directions = self.state.directions.T
        if not self.has_classes:
            return (self.targets - logits) / self.state.noise, torch.ones_like(logits) / self.state.noise
        chances = logits.softmax(1)
        curvature = (chances @ directions.square() - (chances @ directions).square()).clamp(min=1e-6)
        return (self.targets - chances) @ directions * self.row_weights[:, None], curvature * self.row_weights[:, None]

    def coefficients(self, weights: Tensor) -> list[Tensor]:
        """Return `weights` [K, p] as each block's [inputs, C], the intercept's first."""
        return list((weights.T.float() @ self.state.directions).split(self.block_of.bincount().tolist()))

    # Fitting

    def improve(self, sparsity: float | None = None, updates: int = _UPDATES_IN_A_ROUND) -> None:
        """Update the variances a few times, and then step towards the best weights under them.

        Args:
            sparsity: The degrees of freedom that each block is charged beyond its own, which drives weak ones out.
                With None, the blocks of one kind share a variance.
            updates: How many.
        """
        self._turn()
        quadratic = self._quadratic()
        for _ in range(updates):
            quadratic = self._update_variances(quadratic, sparsity)
        self._step(quadratic)

    def drop_weak(self, candidates: dict[Any, list[int]], price: float, most: int) -> None:
        """Drop candidates, the weakest first, until at most `most` remain and each is worth its `price`.

        A candidate's worth is the logarithm of how much likelier it makes the training and validation labels.

        Args:
            candidates: The positions among `blocks` of each. What is dropped is also deleted here.
            price: In the same units.
            most: How many may stay.
        """
        quadratic = self._quadratic()
        while candidates:
            scales = self._scales(quadratic.inputs)
            weights, covariance = self._posterior(quadratic)
            held_out_design = self.design[quadratic.inputs, self.size :]
            loss = self._losses((weights * scales).float() @ held_out_design).sum()
            worth = {}
            for name, blocks in candidates.items():
                is_own = torch.isin(self.block_of[quadratic.inputs] - 1, self.block_of.new_tensor(blocks)).nonzero()[
                    :, 0
                ]
                own = covariance[:, is_own][:, :, is_own]
                pull = torch.linalg.solve(own, weights[:, is_own, None])
                without = weights - (covariance[:, :, is_own] @ pull)[..., 0]
                # The Savage-Dickey ratio: the prior's density at weights of 0, over the posterior's.
                in_training = ((pull[..., 0] * weights[:, is_own]).sum() + own.logdet().sum()) / 2
                held_out = self._losses((without * scales).float() @ held_out_design).sum() - loss
                worth[name] = float(in_training + held_out)
            ranked = sorted(worth, key=worth.__getitem__)
            weak = max(sum(value < price for value in worth.values()), len(ranked) - most)
            if not weak:
                break
            # Two that say the same both look weak, so not all go at once.
            for name in ranked[: (weak + 2) // 3]:
                self.state.variances[[block + 1 for block in candidates.pop(name)]] = 0
            quadratic = quadratic.part(self.state.variances[self.block_of[quadratic.inputs]] > 0)
        self._step(quadratic)

    def refits(self, count: int) -> Tensor:
        """Return [count, K, p]: the weights after a Newton step on training rows that are drawn with replacement."""
        quadratic = self._quadratic()
        weights, covariance = self._posterior(quadratic)
        # A weight that is at its bound stays there.
        scales = self._scales(quadratic.inputs) * (weights != 0)
        rises = self.slopes()[0]
        design = self.design[quadratic.inputs, : self.size].T
        refits = []
        for _ in range(count):
            extra = torch.randint(self.size, (self.size,), device=design.device).bincount(minlength=self.size) - 1
            pull = scales * ((rises * extra[:, None]).T @ design)
            refits.append(self.state.weights + self._spread(scales * (covariance @ pull[..., None])[..., 0], quadratic))
        return torch.stack(refits)

    def _turn(self) -> None:
        """Turn the directions to the principal axes of the logits, unless the first is fixed by bounds."""
        weights, _, directions, *_ = self.state
        if len(directions) > 1 and self.raised is None and weights[:, 1:].any():
            logits = self.logits()[: self.size] @ directions.T
            turn = torch.linalg.eigh(logits.T.cov()).eigenvectors.flip(1).T
            self.state = self.state._replace(weights=turn.double() @ weights, directions=turn @ directions)

    def _is_bounded(self, inputs: Tensor) -> Tensor:
        is_bounded = [False, *(block.is_bounded for block in self.blocks)]
        return inputs.new_tensor(is_bounded, dtype=torch.bool)[self.block_of[inputs]]

    def _quadratic(self) -> _Quadratic:
        inputs = self.state.variances[self.block_of].nonzero()[:, 0]
        inputs = inputs[self._is_bounded(inputs).argsort(stable=True)]
        design = self.design[inputs, : self.size]
        rises, curvatures = self.slopes()
        gram = torch.stack([_gram(design * curvature.sqrt()) for curvature in curvatures.T])
        gram.diagonal(dim1=1, dim2=2).mul_(1 + _DAMPING)
        moments = (design @ rises).T + (gram @ self.state.weights[:, inputs, None])[..., 0]
        return _Quadratic(inputs, gram, moments)

    def _scales(self, inputs: Tensor) -> Tensor:
        """Return [K, q]: the prior's standard deviations. An input with a bound acts in the first direction alone."""
        variances = self.state.variances[self.block_of[inputs]] * self.state.emphasis[:, None]
        variances[:, 0] = _INTERCEPT_VARIANCE
        variances[1:, self._is_bounded(inputs)] = 0
        return variances.sqrt()

    def _spread(self, weights: Tensor, quadratic: _Quadratic) -> Tensor:
        """Return the `weights` [K, q] of a quadratic's inputs as [K, p]."""
        return torch.zeros_like(self.state.weights).index_copy_(1, quadratic.inputs, weights)

    def _solved(self, quadratic: _Quadratic) -> tuple[Tensor, Tensor]:
        """Return the best weights [K, q] in units of their `_scales`, and the Cholesky factor of their precision."""
        scales = self._scales(quadratic.inputs)
        factor = _factor(quadratic.gram, scales)
        wanted = torch.linalg.solve_triangular(factor, (scales * quadratic.moments)[..., None], upper=False)
        bounded = int(self._is_bounded(quadratic.inputs).sum())
        if not bounded:
            return torch.linalg.solve_triangular(factor.mT, wanted, upper=True)[..., 0], factor

        from scipy.optimize import nnls

        # The factor is triangular, so its last rows are a problem in the bounded weights alone.
        corner = factor[0, -bounded:, -bounded:].T
        best = nnls(corner.cpu().numpy(), wanted[0, -bounded:, 0].cpu().numpy(), maxiter=100 * bounded)[0]
        wanted[0, -bounded:, 0] = corner @ corner.new_tensor(best)
        weights = torch.linalg.solve_triangular(factor.mT, wanted, upper=True)[..., 0]
        weights[0, -bounded:] = corner.new_tensor(best)
        return weights, factor

    def _posterior(self, quadratic: _Quadratic) -> tuple[Tensor, Tensor]:
        """Return the `_solved` weights and their covariance [K, q, q]. A weight that is at its bound is not free."""
        weights, factor = self._solved(quadratic)
        is_held = self._is_bounded(quadratic.inputs) & (weights[0] == 0)
        if is_held.any():
            factor = _factor(quadratic.gram, self._scales(quadratic.inputs) * ~is_held)
        return weights, torch.cholesky_inverse(factor)

    def _update_variances(self, quadratic: _Quadratic, sparsity: float | None) -> _Quadratic:
        """Make one update of the evidence, and return the quadratic without the blocks that drop out."""
        state = self.state
        weights, covariance = self._posterior(quadratic)
        squares = weights.square()
        freedom = (1 - covariance.diagonal(dim1=1, dim2=2)).clamp(min=0)
        groups = self.block_of[quadratic.inputs]
        of_block = torch.arange(len(state.variances), device=groups.device)
        if sparsity is None:
            of_block = groups.new_tensor([len(KINDS), *(KINDS.index(block.kind) for block in self.blocks)])

        def totals(values: Tensor) -> Tensor:
            return of_block[groups].bincount(values.sum(0), minlength=len(KINDS) + len(of_block))[of_block]

        growth = totals(squares) / (totals(freedom) + (sparsity or 0)).clamp(min=1e-12)
        variances = (state.variances * growth).clamp(max=_LARGEST_VARIANCE)
        if sparsity is not None:
            variances[(growth < 1) & (totals(freedom) * growth < _NO_FREEDOM)] = 0
        variances[0] = _INTERCEPT_VARIANCE
        # One degree of freedom is taken as given, so that no direction is lost for good.
        emphasis = state.emphasis * (squares[:, 1:].sum(1) + 1) / (freedom[:, 1:].sum(1) + 1)
        noise = state.noise
        if not self.has_classes:
            fitted = self.logits(self._spread(weights * self._scales(quadratic.inputs), quadratic))[: self.size]
            noise = max(
                float((fitted - self.targets).square().sum() / (self.size - freedom.sum()).clamp(min=1)), _LEAST_NOISE
            )
            quadratic = _Quadratic(quadratic.inputs, *(part * state.noise / noise for part in quadratic[1:]))
        self.state = state._replace(variances=variances, emphasis=emphasis / emphasis.max(), noise=noise)
        return quadratic.part(variances[groups] > 0)

    def _step(self, quadratic: _Quadratic) -> None:
        """Move the weights towards the quadratic's best, as far as the penalised loss falls."""
        scales = self._scales(quadratic.inputs)
        best = self._solved(quadratic)[0]
        present = (self.state.weights[:, quadratic.inputs] / scales).where(scales > 0, 0)
        logits = [self.logits(self._spread(one * scales, quadratic))[: self.size] for one in (present, best)]

        def cost(share: float) -> float:
            misfit = self.problem.losses(logits[0].lerp(logits[1], share), self.targets) @ self.row_weights
            return float(misfit / self.state.noise + present.lerp(best, share).square().sum() / 2)

        weights = present.lerp(best, min((1, 0.5, 0.25, 0.1), key=cost))
        self.state = self.state._replace(weights=self._spread(weights * scales, quadratic))


def _directions(outputs: int, first: int) -> Tensor:
    """Return [K, C]: orthonormal directions in which logits differ, of which the first raises one class alone."""
    if outputs == 1:
        return torch.ones(1, 1, device="cpu")
    raising_each = torch.eye(outputs, device="cpu").roll(-first, 1) - 1 / outputs
    basis, signs = torch.linalg.qr(raising_each[:, :-1])
    directions: Tensor = (basis * signs.diagonal().sign()).T
    return directions


def _gram(design: Tensor) -> Tensor:
    """Return `design @ design.T` in float64. It is symmetric, so a large one is made from three of its quarters."""
    if len(design) < _FEW_INPUTS:
        return (design @ design.T).double()
    upper, lower = design.chunk(2)
    between = (upper @ lower.T).double()
    return torch.cat([torch.cat([_gram(upper), between], dim=1), torch.cat([between.T, _gram(lower)], dim=1)])


def _factor(gram: Tensor, scales: Tensor) -> Tensor:
    precision = gram * scales[:, None]
    precision.mul_(scales[..., None]).diagonal(dim1=1, dim2=2).add_(1)
    factor: Tensor = torch.linalg.cholesky(precision)
    return factor
