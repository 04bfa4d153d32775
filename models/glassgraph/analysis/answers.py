"""One model on one graph: its answers about single items, edited or not, and what it has worked out so far.

What reads databases is imported where it is used, since that takes half a second.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property, lru_cache, partial
from threading import Lock
from typing import Any, final

from cachetools import LRUCache
from torch import Tensor

from glassgraph import schema
from glassgraph.analysis import arguments, forecasts, overview, pairs, scoreboard, what_if
from glassgraph.analysis.arguments import Id
from glassgraph.analysis.budget_curves import budget_curve
from glassgraph.analysis.edge_tables import EdgeTables
from glassgraph.analysis.evaluation import evaluate
from glassgraph.analysis.held_out import held_out
from glassgraph.analysis.listing import Listing
from glassgraph.analysis.out_of_range import OutOfRange
from glassgraph.analysis.patterns import PatternBook
from glassgraph.analysis.snapshots import read_snapshot
from glassgraph.data.edits import addition_of, change_of
from glassgraph.data.molecules import chemistry
from glassgraph.data.pairs.network import Network
from glassgraph.edges import by_edges
from glassgraph.errors import InputError
from glassgraph.explainer import Explainer, Request
from glassgraph.explainer.budgets import checked_budget
from glassgraph.graph.cells import carried_cells
from glassgraph.graph.change import Change
from glassgraph.graph.features import column_range
from glassgraph.graph.lookup import Finder
from glassgraph.runtime.progress import Report, silent
from glassgraph.schema import SMILES_ID, Explanation
from glassgraph.schema.forecasts import Backtest

Each = Callable[[Explanation], None] | None
"""Is called with each explanation when it is ready. It may raise, to stop the rest."""
Options = dict[str, Any]
"""The keywords of `Model.explain`."""


@final
class Answers:
    """What stands behind a `Model`, whose methods of the same names explain the arguments.

    Whatever covers the whole graph is made when it is first asked for, and only the latest few are kept. Nothing that
    is made at once may refer back to it: a what-if's edited graph would then stay until a full garbage collection.

    Args:
        explainer: The model on this graph.
        fingerprint: That of its weights.
        training: The same weights on their training graph, if this is another.

    Attributes:
        listing: Takes a budget.
    """

    def __init__(self, explainer: Explainer, fingerprint: str, training: "Answers | None" = None) -> None:
        self.explainer = explainer
        self.graph = explainer.graph
        self.fingerprint = fingerprint
        self.finder = Finder(self.graph)
        self.listing = lru_cache(4)(partial(Listing, explainer))
        self._training = training
        self._evaluations: LRUCache[tuple[float, int], schema.Evaluation] = LRUCache(64)
        self._lock = Lock()
        self._patterns: LRUCache[float, PatternBook] = LRUCache(16)
        self._forming_patterns = Lock()
        # New and edited items are cases of the patterns of the graph that they were added to.
        self._stored: Answers | None = None

    # One item

    def find(self, node: Id | None, graph: Id | None = None) -> "tuple[Answers, int]":
        """Return where an item is answered, which for a SMILES is on that molecule alone, and its position there."""
        name = arguments.item_id(self.explainer, node, graph)
        if name.startswith(SMILES_ID) and name not in self.graph.positions:
            return self._molecule(name.removeprefix(SMILES_ID).strip()), 0
        if self.network and name not in self.graph.positions and (pair := self.network.unstored(name)):
            return (self, self.graph.position(pair)) if pair in self.graph.positions else (self.of_pairs([pair]), 0)
        return self, self.finder.position(name)

    def explain(self, node: Id | None, budget: float | None, *, graph: Id | None = None, **options: Any) -> Explanation:
        found, item = self.find(node, graph)
        wants_pattern = options.pop("pattern", False)
        request = arguments.request(self.explainer, item, budget, **options)
        return self._finished(found.explainer.explain(request), found, request, wants_pattern)

    def explain_together(self, budget: float | None, options: Options, each: Each) -> Iterator[Explanation]:
        """Yield what `explain` gives for each item of a small graph, which is quicker for all at once."""
        wants_pattern = options.get("pattern", False)
        others = {name: value for name, value in options.items() if name != "pattern"}
        request = arguments.request(self.explainer, 0, budget, **others)
        for item, shown in enumerate(self.explainer.explain_each(request, range(len(self.graph.items)))):
            self._finished(shown, self, request._replace(item=item), wants_pattern)
            if each:
                each(shown)
            yield shown

    def _finished(
        self, explanation: Explanation, found: "Answers", request: Request, wants_pattern: bool
    ) -> Explanation:
        item = request.item
        if wants_pattern:
            book = (self._stored or self).patterns(explanation.budget)
            explanation.pattern = book.pattern_of(found.explainer, item, explanation.prediction)
        self._complete(explanation, found, item)
        if found.graph.smiles:
            explanation.structure = chemistry.structure(found.graph, item)
            explanation.warnings += chemistry.salt_notes(found.graph, item)
        if request.sources and found.network:
            pairs.draw(found.network, found.explainer, explanation, request.limit)
        elif request.sources and self.graph.stored.source_tables:
            from glassgraph.data.databases.answers import attach_source_rows

            attach_source_rows(found.graph, explanation.node, explanation.reasons)
        return explanation

    def briefs(self, items: Sequence[int], budget: float, options: Options, each: Each) -> Iterator[Explanation]:
        """Yield brief explanations of stored items, which are worked out a block at a time."""
        request = arguments.request(self.explainer, 0, budget, **options)._replace(brief=True)
        for item, explanation in zip(items, self.explainer.explain_each(request, items), strict=True):
            self._complete(explanation, self, item)
            if each:
                each(explanation)
            yield explanation

    def _complete(self, explanation: Explanation, found: "Answers", item: int) -> None:
        """Add what an explainer does not know: where the data came from, and how it stands to the training data."""
        explanation.fingerprint = self.fingerprint
        explanation.data_fingerprint = self.graph.stored.fingerprint
        if (forecast := self.graph.forecast) and explanation.node in self.graph.stored.positions:
            explanation.as_of = forecast.date_of(explanation.node, is_past=found.graph.label(item) is not None)
        if self._training is not None and not found.graph.smiles:
            self._out_of_range.add_to(explanation, item)
        if found.network:
            explanation.ends = found.network.ends(explanation.node)
            explanation.summary = " ".join([explanation.summary, *found.network.remarks(explanation.node)])

    def explain_many(
        self, items: Iterable[Id], budget: float | None, options: Options, each: Each
    ) -> Iterator[Explanation]:
        for item in items:
            explanation = self.explain(item, budget, **options)
            if each:
                each(explanation)
            yield explanation

    def values(self, node: Id) -> schema.NodeValues:
        if self.network and str(node) not in self.graph.positions:
            return schema.NodeValues(node=str(node), values=self.network.cells(str(node)), carried={})
        node = self.finder.node_id(node)
        carried = carried_cells(self.graph, node)
        # An item of several nodes has no values of its own.
        nodes = self.graph.items.nodes_of(self.graph.position(node)) if carried else [self.graph.node_position(node)]
        cells = self.explainer.cells
        values = cells.values(nodes[0], cells.own_groups) if len(nodes) == 1 else {}
        return schema.NodeValues(node=node, values=values, carried=carried)

    # New and edited items

    def explain_new(
        self,
        nodes: list[schema.NewNode],
        edges: list[schema.NewEdge],
        budget: float | None,
        options: Options,
        each: Each,
        report: Report,
    ) -> schema.NewExplanations:
        from glassgraph.data.databases.answers import NewRows, new_rows

        notes: list[str] = []
        network, rows = self.network.added(nodes, edges, notes) if self.network else (None, [])
        items = [str(row.id) for row in rows]
        if network and items and network.unstored(items[0]):
            explained = self.of_pairs(items, network).explain_together(budget, options, each)
            return schema.NewExplanations(explanations=list(explained), warnings=notes)
        with nullcontext(NewRows(rows, [], notes)) if network else new_rows(self.graph, nodes, edges) as new:
            change = addition_of(self.graph, new.nodes, new.edges)
            if not change.new:
                return schema.NewExplanations(explanations=[], warnings=[])
            edited = self._edited(change, change.new, budget, options, report)
            edited.network = network
            explanations = list(edited.explain_many(change.new, budget, options, each))
            if options.get("sources") is not False:
                for explanation in explanations:
                    new.attach(explanation.node, explanation.reasons)
        return schema.NewExplanations(explanations=explanations, warnings=[*new.warnings, *change.warnings])

    def what_if(
        self, node: Id, budget: float | None, edits: schema.Edits, new_smiles: str | None, options: Options
    ) -> schema.WhatIf:
        found, item = self.find(node)
        change, network = found.change(item, edits)
        before = self.explain(node, budget, **options)
        if new_smiles is not None:
            if change.touched or not chemistry.chemistry_of(self.graph):
                raise InputError("`new_smiles` stands alone, and is for a model of molecules.")
            explain_edited = partial(self.explain, SMILES_ID + new_smiles, before.budget, **options)
            return what_if.molecule_what_if(before, explain_edited)
        edited = found._edited(change, [before.node], before.budget, options)
        if edited is not found:
            edited.network = network
        after = edited.explain(before.node, before.budget, **options)
        changed = after.prediction.label != before.prediction.label
        return schema.WhatIf(before=before, after=after, changed=changed, warnings=change.warnings)

    def change(self, item: int, edits: schema.Edits) -> tuple[Change, Network | None]:
        """Return edits as a change of the graph that holds for one item; and for a pair, the network after them."""
        if self.network:
            return pairs.change_of(self.network, self.graph, self.graph.item_ids[item], edits)
        return change_of(self.graph, self.finder.with_ids(edits)), None

    # Pairs

    @cached_property
    def network(self) -> Network | None:
        """The nodes and edges behind the items, if those are pairs."""
        if self.graph.pairing is None:
            return None
        from glassgraph.data.pairs.kinds import NETWORKS

        return NETWORKS[self.graph.pairing.kind](self.graph.stored)

    def of_pairs(self, items: Sequence[str], network: Network | None = None) -> "Answers":
        """Return the answers about pairs that need not be stored, worked out on this network or on an edited one."""
        network = network or self.network
        assert network is not None
        answers = self._added(self._of(self.explainer.on(pairs.unstored_rows(network, items))))
        answers.network = network
        return answers

    # Other graphs

    @property
    def training(self) -> "Answers":
        return self._training or self

    def on(self, *sources: Any) -> "Answers":
        return self._of(self.explainer.on(read_snapshot(self.training.graph, *sources)))

    @cached_property
    def as_of(self) -> Callable[[str], "Answers"]:
        """Takes a date, and gives the answers to a question about the future at that date."""
        return lru_cache(4)(self._as_of)

    def _as_of(self, date: str) -> "Answers":
        from glassgraph.data.databases.loading import load_as_of

        forecasts.forecast_of(self.graph)
        return self.on(load_as_of(self.graph, date))

    def on_molecules(self, smiles: list[str], ids: list[str]) -> "Answers":
        return self._added(self.on(chemistry.molecules_like(self.graph, smiles, ids)))

    def _edited(
        self, change: Change, items: Sequence[str], budget: float | None, options: Options, report: Report = silent
    ) -> "Answers":
        """Return what explains `items`, with these arguments, as this would on the edited graph."""
        if not change.touched:
            return self
        budget = checked_budget(self.explainer.budget, budget)
        options = {name: value for name, value in options.items() if name != "pattern"}
        return self._added(self._of(what_if.explaining(self.explainer, change, items, budget, options, report)))

    def _added(self, other: "Answers") -> "Answers":
        other._stored = self._stored or self
        return other

    def _of(self, explainer: Explainer) -> "Answers":
        """Give an explainer on another graph what belongs to the training graph."""
        explainer.rule = self.explainer.rule
        explainer.target_spread = self.explainer.target_spread
        return Answers(explainer, self.fingerprint, self.training)

    @cached_property
    def _molecule(self) -> Callable[[str], "Answers"]:
        """Gives the answers on one SMILES alone. A page asks several things about the same molecule."""
        return lru_cache(16)(lambda smiles: self.on_molecules([smiles], [SMILES_ID + smiles]))

    # The whole graph

    @cached_property
    def drawing(self) -> overview.Drawing:
        return overview.draw(self.graph)

    @cached_property
    def edge_tables(self) -> EdgeTables:
        return EdgeTables(by_edges(self.explainer))

    @cached_property
    def curve(self) -> Callable[[tuple[float, ...]], schema.BudgetCurve]:
        """Takes budgets."""
        return lru_cache(64)(partial(budget_curve, self.scored))

    @cached_property
    def scored(self) -> Explainer:
        """The explainer that scores come from."""
        return held_out(self.explainer)

    @cached_property
    def plain_models(self) -> list[scoreboard.Entrant]:
        return scoreboard.baselines(self.graph.held_out, self.training.graph.held_out, self.explainer.reads_labels)

    @cached_property
    def backtest(self) -> Backtest:
        return forecasts.backtest(self.explainer, self.training.graph)

    def patterns(self, budget: float, report: Report = silent) -> PatternBook:
        """Return the patterns at a budget. Whoever asks while they are being formed waits for them."""
        with self._lock:
            book = self._patterns.get(budget)
        if book is None:
            with self._forming_patterns:
                book = self._patterns.get(budget) or PatternBook(self.explainer, budget, report)
                with self._lock:
                    self._patterns[budget] = book
        return book

    def evaluation(self, recipe: str, budget: float, sample: int, report: Report) -> schema.Evaluation:
        """Return the scores at a budget. They are kept whoever was told the progress."""
        with self._lock:
            scores = self._evaluations.get((budget, sample))
        if scores is None:
            scores = evaluate(self.scored, recipe, budget, sample, report)
            with self._lock:
                self._evaluations[budget, sample] = scores
        return scores

    @cached_property
    def _value_range(self) -> tuple[Tensor, Tensor]:
        return column_range(self.graph.x)

    @cached_property
    def _out_of_range(self) -> OutOfRange:
        return OutOfRange(self.explainer, *self.training._value_range)
