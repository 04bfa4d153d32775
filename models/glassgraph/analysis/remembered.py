"""What is worked out over a whole graph, kept so that the next page or slider step need not do it again."""

from functools import cached_property, lru_cache, partial
from threading import Lock
from typing import final

from cachetools import LRUCache

from glassgraph.analysis import curves, layout
from glassgraph.analysis.evaluation import evaluate
from glassgraph.analysis.finding import Finder
from glassgraph.analysis.listing import Listing
from glassgraph.analysis.tables import EdgeTables
from glassgraph.edges import by_edges
from glassgraph.explainer import Explainer
from glassgraph.runtime.progress import Report
from glassgraph.schema import Evaluation


@final
class Remembered:
    """One explainer's views. Each is made when it is first asked for, and only the latest few are kept.

    Attributes:
        listing: Takes a budget.
        curve: Takes a tuple of budgets.
    """

    def __init__(self, explainer: Explainer, recipe: str) -> None:
        self.explainer = explainer
        self.finder = Finder(explainer.graph)
        self.listing = lru_cache(4)(partial(Listing, explainer))
        self.curve = lru_cache(64)(partial(curves.budget_curve, explainer))
        self._recipe = recipe
        self._evaluations: LRUCache[tuple[float, int], Evaluation] = LRUCache(64)
        self._lock = Lock()

    @cached_property
    def drawing(self) -> layout.Drawing:
        return layout.draw(self.explainer.graph)

    @cached_property
    def tables(self) -> EdgeTables:
        return EdgeTables(by_edges(self.explainer))

    def evaluation(self, budget: float, sample: int, report: Report) -> Evaluation:
        """Return the scores at a budget. They are kept whoever was told the progress."""
        with self._lock:
            scores = self._evaluations.get((budget, sample))
        if scores is None:
            scores = evaluate(self.explainer, self._recipe, budget, sample, report)
            with self._lock:
                self._evaluations[budget, sample] = scores
        return scores
