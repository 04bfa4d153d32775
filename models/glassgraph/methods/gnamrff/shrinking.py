"""Fitting a table's curves, each with a penalty of its own, and finding the few pairs that add to them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, final

import torch
from torch import Tensor

from glassgraph.methods.gnamrff.blocks import Block, Blocks
from glassgraph.methods.gnamrff.fitting import calibration
from glassgraph.methods.gnamrff.pair_blocks import Pair, PairSearch
from glassgraph.methods.gnamrff.problem import Problem
from glassgraph.methods.gnamrff.relevance import RelevanceFit
from glassgraph.runtime.progress import Report, silent
from glassgraph.terms.baseline import curve_averages
from glassgraph.terms.constraints import directions, raised_class
from glassgraph.terms.listing import Feature

_SPARSITY = 0.25
# In summed log-likelihood: validation cannot tell two fits apart that differ by less.
_AS_GOOD = 2
# Multiplications in one step of Newton's method, which bound how many inputs there can be.
_STEP_WORK = 8_000_000_000
_FEWEST_INPUTS = 500
_MOST_INPUTS = 1200
_SEARCHES_FOR_PAIRS = 3
_PAIRS_IN_A_SEARCH = 16
_SEARCHES_FOR_STEPS = 3
_MUCH_PROMISE = 8
_FEWEST_TO_JUDGE_ALONE = 30
_MOST_STRENGTHENINGS = 4
# The least standard deviation of a pair, in logits or in standard deviations of a numeric target.
_LEAST_OF_A_PAIR = 0.03

Key = TypeVar("Key")


@final
class Shrinker:
    """Making it fits a module's curves and labels. `store` gives the module the weights.

    Args:
        problem: What is trained.
        z: [N, D], the module's filtered columns.
        report: Takes the progress.

    Attributes:
        pairs: Those that are kept, each with the positions of its blocks in the fit.
    """

    def __init__(self, problem: Problem, z: Tensor, report: Report) -> None:
        self.problem = problem
        self.module = module = problem.module
        self.z = z
        signs = directions(module.config, module.data, module.terms)
        self.blocks = Blocks(problem, z, signs)
        self.fit = fit = RelevanceFit(problem, raised_class(module.data) if signs else None)
        self.features = module.terms.of_part["curves"]
        self.pairs: dict[Pair, list[int]] = {}
        work = _STEP_WORK / (fit.size * len(fit.state.directions))
        self.most_inputs = min(max(math.isqrt(int(work)), _FEWEST_INPUTS), _MOST_INPUTS)
        self._of_feature: dict[int, list[int]] = {}
        self._fit_curves(report)

    def _fit_curves(self, report: Report) -> None:
        fit = self.fit
        variance = 1 / len(self.features)
        self._admit([(one.row, block) for one in self.features for block in self.blocks.line(one)], 4 * variance)
        fit.add(list(self.blocks.labels()), 1)
        for _ in range(3):
            fit.improve()
        self._admit([(one.row, block) for one in self.features for block in self.blocks.bends(one)], variance / 2)

        fit.improve(updates=2)
        self._prune([_SPARSITY * min(done / 2, 1) for done in range(self.module.config.prune)], report)

        summaries = {one.row: self._of_feature.get(one.row, []) for one in self.module.terms.summaries}
        fit.drop_weak(dict(summaries), math.log(1 + len(summaries)), len(summaries))
        fit.improve(updates=0)

    def _prune(self, sparsities: list[float], report: Report = silent) -> None:
        """Drive more weak blocks out in each round, and keep the last fit that validation cannot tell from the best."""
        fit = self.fit
        kept = fit.state
        least = self._loss()
        for done, sparsity in enumerate(sparsities, 1):
            fit.improve(sparsity)
            loss = self._loss()
            least = min(least, loss)
            if loss <= least + _AS_GOOD:
                kept = fit.state
            report("Fitting the curves", done, len(sparsities))
        fit.restore(kept)

    def _promises(self, blocks: Iterable[Block]) -> list[float]:
        """Return how steeply the likelihood rises along each block, in units of what chance gives."""
        rises, curvatures = self.fit.slopes()
        designs = (block.design[: self.fit.size] for block in blocks)
        return [float((one.T @ rises).square().sum() / (one.square().T @ curvatures).sum()) for one in designs]

    def _loss(self) -> float:
        """Return the validation rows' negative log-likelihood."""
        losses = self.fit.held_out_losses()
        return float(losses.sum()) + len(losses) * math.log(self.fit.state.noise) / 2

    def _admit(self, blocks: list[tuple[int, Block]], variance: float) -> None:
        """Add blocks, each with its feature's row. Where not all have room, those that promise most are taken."""
        fit = self.fit
        promises = self._promises(block for _, block in blocks)
        room = self.most_inputs - int(fit.state.variances[fit.block_of].count_nonzero())
        admitted: list[Block] = []
        for _, (row, block) in sorted(zip(promises, blocks, strict=True), key=lambda entry: -entry[0]):
            room -= block.design.shape[1]
            if room >= 0 or block.kind == "line":
                self._of_feature.setdefault(row, []).append(len(fit.blocks) + len(admitted))
                admitted.append(block)
        fit.add(admitted, variance)

    # Pairs

    def add_pairs(self, report: Report) -> None:
        """Add the pairs and the single steps that the training and validation labels ask for."""
        fit = self.fit
        before = fit.state._replace(variances=fit.state.variances.clone())
        loss = self.held_out_losses().sum()
        self._search_for_pairs(report)
        self._constrain_pairs()
        if self.held_out_losses().sum() > loss:
            self.pairs = {}
            fit.restore(before)
        if self.module.config.has_pieces:
            self._sharpen()
        if self.pairs:
            self._try({pair: pair.fine() for pair in self.pairs}, _AS_GOOD)
            self._revive_curves()
            self._prune([_SPARSITY] * 2)
            self._drop_slight()
        fit.improve(updates=0)
        if self.module.config.cautious and len(fit.held_out_targets) >= _FEWEST_TO_JUDGE_ALONE:
            self._hold_back()

    def _hold_back(self) -> None:
        """Strengthen all penalties tenfold a few times, and keep the fit that validation clearly prefers.

        The rows of one period resemble each other, so the evidence flatters curves that will not hold in the next.
        A class is chosen by the order of the scores, so those are brought back to their size.
        """
        fit = self.fit
        size = fit.logits().std(0).norm()
        intercept = fit.state.weights[:, :1]

        def loss() -> float:
            return calibration(self.problem, fit.logits()[fit.size :])[0] / fit.state.noise

        kept, least = fit.state, loss()
        for _ in range(_MOST_STRENGTHENINGS):
            fit.restore(fit.state._replace(weights=fit.state.weights / 10, variances=fit.state.variances / 10))
            for _ in range(3):
                fit.improve(updates=0)
            if fit.has_classes:
                weights = fit.state.weights[:, 1:] * size / fit.logits().std(0).norm().clamp(min=1e-9)
                fit.restore(fit.state._replace(weights=torch.cat([intercept, weights], dim=1)))
            if loss() < least - _AS_GOOD:
                kept, least = fit.state, loss()
        fit.restore(kept)

    def _search_for_pairs(self, report: Report) -> None:
        fit = self.fit
        terms = self.module.terms
        most = self.module.config.interactions
        features = [terms.features[position] for position in terms.pairable]
        features = [one for one in features if self.blocks.points[terms.axis(one)] > 1 or one.categories]
        if not most or len(features) < 2:
            return
        search = PairSearch(self.blocks, features)
        for done in range(_SEARCHES_FOR_PAIRS):
            report("Searching for pairs", done, _SEARCHES_FOR_PAIRS)
            # The more pairs there are, the better the best looks by chance. After some, another is less of a surprise.
            price = math.log(math.comb(len(features), 2) / (1 + len(self.pairs))) + _AS_GOOD
            found = search.best(*fit.slopes(), _PAIRS_IN_A_SEARCH)
            if found:
                self.pairs |= self._add({pair: pair.coarse() for pair in found})
                self._revive_curves()
                fit.improve(0)
                fit.improve(_SPARSITY)
                fit.drop_weak(self.pairs, price, most)
            if self.pairs.keys().isdisjoint(found):
                break
        report("Searching for pairs", _SEARCHES_FOR_PAIRS, _SEARCHES_FOR_PAIRS)

    def _constrain_pairs(self) -> None:
        """Pairs are chosen freely, as a constrained one can stand in for a feature's own curve, and look needed."""
        constrained = [pair for pair in self.pairs if pair.is_constrained]
        if constrained:
            self.fit.state.variances[[block + 1 for pair in constrained for block in self.pairs[pair]]] = 0
            self.pairs |= self._add({pair: pair.constrained() for pair in constrained})
            for _ in range(3):
                self.fit.improve(0)

    def _sharpen(self) -> None:
        """Try a single step in each curve that bends, and a corner in each pair, which waves can only come near."""
        fit = self.fit
        paired = {feature.name for pair in self.pairs for feature in pair.features}

        def bends(feature: Feature) -> bool:
            blocks = self._of_feature.get(feature.row, ())
            return any(fit.state.variances[block + 1] and fit.blocks[block].kind != "line" for block in blocks)

        numbers = [one for one in self.features if not one.categories and self.blocks.points[one.row] > 3]
        numbers = [one for one in numbers if one.name in paired or bends(one)]
        for _ in range(_SEARCHES_FOR_STEPS):
            rises = fit.slopes()[0]
            tried: dict[Any, Iterable[Block]] = {one.row: self.blocks.step(one, rises) for one in numbers}
            tried |= {pair: pair.corner(rises) for pair in self.pairs}
            if not self._try(tried, math.log(self.module.config.knots) + _AS_GOOD):
                break
            self._prune([_SPARSITY])

    def _add(self, candidates: Mapping[Key, Iterable[Block]]) -> dict[Key, list[int]]:
        """Let some candidates' blocks into the fit, and return their positions there."""
        blocks: list[Block] = []
        positions = {}
        for name, own in candidates.items():
            first = len(self.fit.blocks) + len(blocks)
            blocks += own
            positions[name] = list(range(first, len(self.fit.blocks) + len(blocks)))
        self.fit.add(blocks, 0.1)
        return positions

    def _try(self, candidates: Mapping[Any, Iterable[Block]], price: float) -> bool:
        """Keep the further blocks of curves or pairs that are worth their `price`, and return whether any is."""
        before = self.fit.state
        added = self._add(candidates)
        if not any(added.values()):
            return False
        self.fit.improve(0, updates=2)
        self.fit.drop_weak(added, price, len(added))
        if not added:
            self.fit.restore(before)
        for name in self.pairs.keys() & added.keys():
            self.pairs[name] += added[name]
        return bool(added)

    def held_out_losses(self) -> Tensor:
        """Return [v]: each validation row's loss, in a unit that is the same for any fit of the problem."""
        return self.fit.held_out_losses() * self.fit.state.noise

    def _revive_curves(self) -> None:
        """Let in again the curves that have come to promise much, which a pair's unexplained effect can have hidden."""
        variances = self.fit.state.variances
        dropped = [block for blocks in self._of_feature.values() for block in blocks if not variances[block + 1]]
        for block, promise in zip(dropped, self._promises(self.fit.blocks[block] for block in dropped), strict=True):
            if promise > _MUCH_PROMISE:
                variances[block + 1] = 0.01

    def _drop_slight(self) -> None:
        """Drop the pairs that are real, but too slight to be worth a reader's time."""
        fit = self.fit
        coefficients = fit.coefficients(fit.state.weights)
        for pair, blocks in list(self.pairs.items()):
            added = torch.stack([fit.blocks[block].design @ coefficients[block + 1] for block in blocks]).sum(0)
            if float(added.std(0).norm()) < _LEAST_OF_A_PAIR:
                fit.state.variances[[block + 1 for block in self.pairs.pop(pair)]] = 0

    # The module

    def store(self, gain: float, offsets: Tensor) -> None:
        """Give the module its weights and their bands, once the logits are scaled by `gain` and moved by `offsets`."""
        module = self.module
        fit = self.fit
        unit = gain * self.problem.unit
        grid = module.band_grid().T
        curves = []
        labels = []
        for weights in fit.refits(module.config.refits):
            self._write(weights * unit)
            curves.append(module.curves(grid))
            if "labels" in module.linear:
                labels.append(module.weights_of("labels").weight.clone())
        module.deviation.copy_(torch.stack(curves).std(0).transpose(0, 1))
        if labels:
            module.weights_of("labels").deviation.copy_(torch.stack(labels).std(0))

        self._write(fit.state.weights * unit)
        training = self.problem.train
        averages = curve_averages(module, self.z, self.problem.blank, training.nodes)
        if module.average is not None:
            module.average.copy_(averages)
        # The fit's inputs average 0 over the training rows, as the pairs and the labels do.
        blank = None if self.problem.blank is None else self.problem.blank[training.nodes]
        usual = module.read(self.z[training.nodes], blank).sum(0) / len(training.items)
        intercept = fit.coefficients(fit.state.weights)[0][0]
        module.bias.copy_(intercept * unit + offsets * self.problem.unit + self.problem.offset - usual)

    def _write(self, weights: Tensor) -> None:
        for block in self.fit.blocks:
            for view, _ in block.targets:
                view.zero_()
        for block, coefficients in zip(self.fit.blocks, self.fit.coefficients(weights)[1:], strict=True):
            for view, shapes in block.targets if coefficients.any() else ():
                view.add_(shapes @ coefficients.to(shapes))
