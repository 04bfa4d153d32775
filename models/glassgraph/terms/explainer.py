"""An additive model behind the interface that all methods share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import cast, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.data.molecules.substructures import drawing
from glassgraph.errors import InputError
from glassgraph.explainer import CurveLogits, Explainer, Request
from glassgraph.explainer.budgets import count_range
from glassgraph.graph import Graph
from glassgraph.graph.change import Change
from glassgraph.graph.names import some
from glassgraph.metrics.controls import seeded
from glassgraph.metrics.sampling import scored_items
from glassgraph.schema import (
    SPLITS,
    Edits,
    ExplainedNode,
    Explanation,
    Fidelity,
    FilterInfo,
    Reason,
    ShapeFunction,
    Size,
    Sources,
    signed,
)
from glassgraph.schema.features import Units
from glassgraph.schema.rationale import BRIEF_REASONS
from glassgraph.terms import scoring, sentences
from glassgraph.terms.block import Block
from glassgraph.terms.counterfactual import values_to_change
from glassgraph.terms.frozen import FrozenModel
from glassgraph.terms.module import AdditiveModule
from glassgraph.terms.principal import PrincipalReasons
from glassgraph.terms.rationale import Rationale, Rationales, ranked
from glassgraph.terms.reasons import Reasons
from glassgraph.terms.sources import shares_of

_RANDOM_DRAWS = 3
_MOST_ITEMS_FOR_IMPORTANCE = 50_000
_MOST_ITEMS_FOR_CURVES = 5000
_ITEMS_FOR_INFLUENCE = 100
# Beyond its largest few, an item's terms add little to where its evidence comes from.
_TERMS_FOR_INFLUENCE = 100


@final
class TermExplainer(Explainer):
    """Explains a prediction by its terms' contributions, and those by the nodes that supplied them.

    The budget limits the rationale, and not the answer.

    Args:
        name: The model's name.
        module: The trained model.
        graph: The graph that it was trained on. Use `on` for any other.
        trained: For `on`: the model on its training graph.

    Attributes:
        frozen: The model's parts on this graph.
        features: [T], the names of the terms.
        aliases: Further names that terms answer to, each with its position.
    """

    capabilities = ("shape-functions",)

    def __init__(self, name: str, module: AdditiveModule, graph: Graph, trained: FrozenModel | None = None) -> None:
        most = len(module.terms.listed)
        super().__init__(name, graph, count_range("features", min(module.config.budget, most), most))
        self.frozen = FrozenModel(module, graph, trained)
        self.shared_logits = self.frozen.shared_logits
        self.features = module.terms.names
        self.aliases = module.terms.aliases
        self.reads_labels = module.config.neighbour_labels
        self.hops = self.frozen.steps_used
        # In a part of an edited graph, the edits. Only the `_whole` nodes have all that they read.
        self._change: Change | None = None
        self._whole: set[str] = set()

    # Other graphs

    def on(self, graph: Graph) -> "TermExplainer":
        explainer = TermExplainer(self.name, self.frozen.module, graph, self.frozen)
        if not (fragments := explainer.frozen.fragments):
            return explainer
        if unlike := list(
            compress(graph.item_ids, fragments.are_unlike_training(Block(graph, np.arange(len(graph.y)))))
        ):
            note = f"Molecules that are unlike the training set, so that their predictions are guesses: {len(unlike):,}"
            explainer.graph = replace(graph, warnings=(*graph.warnings, f"{note} ({some(unlike)})."))
        return explainer

    @property
    def reach(self) -> int:
        # On a directed graph a node's number of neighbours does not follow from its degrees, so its edges are needed.
        return self.frozen.steps_used + int(self.graph.directed)

    def edited(self, change: Change, items: Sequence[str]) -> "TermExplainer":
        part = change.around(items, self.reach)
        if 2 * part.num_edges > change.graph.num_edges:
            return self.on(change.whole())
        explainer = self.on(part)
        explainer._change = change
        explainer._whole = set(items)
        return explainer

    # Predictions

    @property
    def empty_logits(self) -> Tensor:
        return self.frozen.intercept.expand_as(self.frozen.logits)

    def logits(self, budget: float) -> Tensor:
        return self.frozen.logits

    @cached_property
    def curve_rows(self) -> Tensor:
        rows = self.graph.rows("test")
        return rows[:: len(rows) // _MOST_ITEMS_FOR_CURVES + 1]

    def curve_logits(self, budgets: Sequence[float]) -> Iterator[CurveLogits]:
        intercept = self.frozen.intercept
        random = seeded()
        blocks = [intercept.new_zeros(1 + _RANDOM_DRAWS, len(budgets), 0, len(intercept))]
        for _, by_class in self.frozen.contributions(self.curve_rows):
            added = scoring.toward_prediction(by_class, intercept, self.rule)
            orders = [ranked(added), *(scoring.shuffled(added, random) for _ in range(_RANDOM_DRAWS))]
            blocks.append(torch.stack([intercept + scoring.running_sums(by_class, order, budgets) for order in orders]))
        for budget, logits in zip(budgets, torch.cat(blocks, dim=2).unbind(1), strict=True):
            yield CurveLogits(logits[0], logits[1:], min(int(budget), self.total))

    def path_logits(self, item: int, budgets: Sequence[float]) -> Tensor:
        intercept = self.frozen.intercept
        by_class = next(self.frozen.contributions(torch.tensor([item], device="cpu"))).values
        order = ranked(scoring.toward_prediction(by_class, intercept, self.rule))
        return intercept + scoring.running_sums(by_class, order, budgets)[:, 0]

    # One item

    def explain(self, request: Request) -> Explanation:
        return next(self.explain_each(request, [request.item]))

    def explain_each(self, request: Request, items: Sequence[int]) -> Iterator[Explanation]:
        # The nodes of a whole graph are its parts, and have no predictions or reasons of their own.
        has_neighbours = request.sources and bool(self.graph.items.among([0]))
        for block in self.frozen.blocks(np.array(items), traced=has_neighbours):
            yield from self._explanations(Rationales(self.frozen, block, request, self.rule), has_neighbours)

    def _explanations(self, rationales: Rationales, has_neighbours: bool) -> Iterator[Explanation]:
        """Work out the numbers for a whole block, and then word each row."""
        graph = self.graph
        request = rationales.request
        block = rationales.block
        full, alone = self.predictions(rationales.logits), self.predictions(rationales.alone)
        empty = self.prediction(self.frozen.intercept)
        principal = PrincipalReasons(rationales) if len(graph.classes) == 2 else None
        given = Reasons(rationales) if has_neighbours and request.reasons else None
        beats_random = scoring.against_random(rationales) if request.reasons else [None] * len(block)
        fragments = self.frozen.fragments
        is_unlike = fragments.are_unlike_training(block).tolist() if fragments else [False] * len(block)
        # A pair's suppliers are in its network, which this graph does not hold.
        is_traced = has_neighbours and not graph.pairing
        supplied = self._supplied(rationales) if is_traced else [sentences.Supplied()] * len(block)

        for row, rationale in enumerate(rationales):
            item = rationale.item
            verdicts = sentences.Verdicts(next(full), next(alone), empty)
            summary = sentences.summary(rationale, verdicts, supplied[row], is_unlike[row], beats_random[row])
            shown = Explanation(
                model=self.name,
                node=graph.item_ids[item],
                graph=graph.items.graph_id(item),
                name=graph.display_name(item),
                budget=request.budget,
                summary=" ".join(summary),
                prediction=verdicts.full,
                rationale_prediction=verdicts.alone,
                full_prediction=verdicts.full,
                empty_prediction=verdicts.empty,
                label=graph.label(item),
                split=SPLITS[graph.split.numpy()[item]],
                nodes=[],
                edges=[],
                rationale=Size(features=len(rationale.terms), nodes=supplied[row].nodes),
                explains=rationale.explains,
                reasons=given.of(rationale) if given else [],
                principal_reasons=principal.of(rationale) if principal else [],
                own_features_decide=supplied[row].own_values_decide,
                beats_random=beats_random[row],
            )
            if not request.brief:
                self._add_lists(shown, rationale, is_unlike[row])
            elif not given:
                # With no list of features, those stand in for the reasons.
                first = zip(rationale.terms[:BRIEF_REASONS], rationale.weights, strict=False)
                shown.reasons = [Reason(text=f"{one.name} ({signed(weight)})", weight=weight) for one, weight in first]
            yield shown

    def _supplied(self, rationales: Rationales) -> list[sentences.Supplied]:
        supplies = rationales.supplies
        shares = zip(supplies.influence[:, 0].tolist(), supplies.complete.tolist(), strict=True)
        from_others = [1 - own if is_known else None for own, is_known in shares]
        own_values_decide = [None] * len(from_others)
        if self.graph.task.has_classes:
            own_logits = torch.from_numpy(self.frozen.own_logits(rationales.block))
            own_values_decide = (self.rule.labels(own_logits) == self.rule.labels(rationales.logits)).tolist()
        return list(map(sentences.Supplied, supplies.suppliers().tolist(), from_others, own_values_decide))

    def _add_lists(self, shown: Explanation, rationale: Rationale, is_unlike: bool) -> None:
        """Add all that a brief explanation lacks."""
        shown.features = rationale.features
        shown.intercept = rationale.intercept
        shown.remainder = rationale.remainder
        if fragments := self.frozen.fragments:
            shown.molecule = fragments.report(rationale.item, rationale.contrast, rationale.positions, is_unlike)
        shown.warnings = sentences.warnings(rationale, shown.molecule)
        if rationale.among.request.sources and not self.graph.pairing:
            sources = rationale.sources(self.name)
            self._add_outcomes(sources.nodes)
            shown.nodes = sources.nodes
            shown.edges = sources.edges
            shown.omitted = sources.omitted
            if not self.graph.items.among([0]):
                shown.rationale.nodes = sum(node.in_rationale for node in sources.nodes) + sources.omitted.nodes

    def _add_outcomes(self, nodes: list[ExplainedNode]) -> None:
        """Give listed nodes any labels and predictions of their own. In a part of a graph, that takes a wider part."""
        if not self.graph.items.among([self.graph.node_position(node.id) for node in nodes]):
            return
        model = self.frozen
        if self._change and not self._whole.issuperset(node.id for node in nodes):
            model = FrozenModel(model.module, self._change.around([node.id for node in nodes], self.reach), model)
        logits = model.logits_of(torch.tensor([model.graph.node_position(node.id) for node in nodes], device="cpu"))
        outcomes = self.graph.task.verdicts(logits, self.rule)
        for node, outcome in zip(nodes, outcomes.tolist(), strict=True):
            node.label = self.graph.label(self.graph.node_position(node.id))
            node.predicted = self.graph.task.label_text(outcome)

    def sources(self, request: Request, feature: int | None) -> Sources:
        """Return the nodes that supplied the term at the position `feature`, or else the whole rationale."""
        sources = Rationale.of(self.frozen, request, self.rule).sources(self.name, feature)
        self._add_outcomes(sources.nodes)
        return sources

    def fidelity(self, request: Request) -> Fidelity:
        rationale = Rationale.of(self.frozen, request, self.rule)
        scores = scoring.scores(rationale.among)
        overlap = len(rationale.terms) / rationale.contributing if rationale.terms else None
        node = self.graph.item_ids[request.item]
        return Fidelity(
            model=self.name, node=node, budget=request.budget, warnings=[], control_overlap=overlap, **scores
        )

    def counterfactual(self, item: int, budget: float, most: int) -> Edits | None:
        return values_to_change(Rationale.of(self.frozen, Request(item, budget), self.rule), most)

    # The model as a whole

    @property
    def total(self) -> int:
        return len(self.features)

    def feature_weights(self, items: Tensor, label: int, budget: float) -> dict[str, float]:
        means = self._mean_contributions(items, absolute=False)[:, label]
        return dict(zip(self.features, means.tolist(), strict=True))

    @cached_property
    def importance(self) -> Tensor:
        """[T, C], the mean absolute contribution."""
        count = len(self.graph.y)
        items = torch.arange(0, count, count // _MOST_ITEMS_FOR_IMPORTANCE + 1, device="cpu")
        return self._mean_contributions(items, absolute=True)

    def _mean_contributions(self, items: Tensor, absolute: bool) -> Tensor:
        """Return [T, C]: each term's mean over `items` [n]."""
        total = self.frozen.intercept.new_zeros(self.total, len(self.frozen.intercept))
        for terms, by_class in self.frozen.contributions(items):
            values = by_class.abs() if absolute else by_class
            total.index_add_(0, terms.flatten().clamp(min=0), values.flatten(0, 1))
        return total / len(items)

    def shape_function(self, feature: int) -> ShapeFunction:
        """Return the curves of the term at this position."""
        frozen = self.frozen
        terms = frozen.terms
        first = terms.listed[feature].features[0]
        if frozen.pairs and feature >= len(terms.features):
            shape, table = frozen.pairs.shape(feature - len(terms.features))
            name = terms.names[feature]
            return ShapeFunction(model=self.name, feature=name, units=self._units, pair=table, **shape._asdict())
        return ShapeFunction(
            model=self.name,
            feature=first.name,
            units=self._units if first.part == "curves" else "column",
            column=first.column,
            place=terms.place_title(first.place),
            related=terms.related(first),
            structure=drawing(first.name) if first.part == "fragments" else None,
            **frozen.parts[first.part].shape(first)._asdict(),
        )

    @cached_property
    def filter(self) -> FilterInfo:
        """How the model mixes a node's values with those around it."""
        module = self.frozen.module
        influence = np.zeros(self.frozen.most_steps + 1)
        for block in self.frozen.blocks(scored_items(self.graph, _ITEMS_FOR_INFLUENCE).numpy(), traced=True):
            rationales = Rationales(self.frozen, block, Request(0, _TERMS_FOR_INFLUENCE), self.rule)
            influence += rationales.supplies.influence.sum(0)

        has_taps = module.config.filter != "hops" and module.width > 0
        taps: list[float] = []
        frequency = np.zeros(0)
        if has_taps:
            # On a directed graph the node itself has a channel of its own, and the taps begin at one step.
            taps = [0.0, *module.taps.tolist()] if module.terms.directed else module.taps.tolist()
            frequency = np.linspace(0, 2, 81)
        return FilterInfo(
            model=self.name,
            units=self._units,
            self_loops=has_taps and bool(module.self_loops) and not module.terms.directed,
            taps=taps,
            frequency=frequency.tolist(),
            response=np.polyval(taps[::-1], 1 - frequency).tolist(),
            influence=shares_of(influence).tolist(),
            theta=float(module.theta),
        )

    @property
    def _units(self) -> Units:
        return "column" if self.frozen.module.config.averages else "unitless"


def by_terms(explainer: Explainer) -> TermExplainer:
    """Return an explainer as one that has a curve for each feature, or refuse if it does not declare that."""
    if not explainer.can("shape-functions"):
        raise InputError(
            f"{explainer.name} explains by edges, so it has no curves and no contributions to a class. "
            "Train an additive model, such as gnamrff, for those."
        )
    return cast(TermExplainer, explainer)
