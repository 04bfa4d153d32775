"""How far to trust a rationale and a model."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query

from glassgraph.model import SAMPLE
from glassgraph.schema import BudgetCurve, ClassSummary, Evaluation, Fidelity, Split
from glassgraph.schema.scoreboard import Scoreboard
from glassgraph_server.routes.arguments import SLOW, Budget, Item, Label, Served, Smallest, Versus
from glassgraph_server.routes.batches import Watched
from glassgraph_server.routes.route import Route

router = APIRouter(prefix="/models/{model}", tags=["scores"], route_class=Route, dependencies=SLOW)


@router.get("/fidelity")
def fidelity(
    served: Served,
    item: Item,
    budget: Budget = None,
    smallest: Smallest = False,
    label: Label = None,
    versus: Versus = None,
) -> Fidelity:
    """The scores of the rationale that `/explanation` gives, each beside those of random ones of the same size."""
    return served.fidelity(item, budget, smallest=smallest, label=label, versus=versus)


@router.get("/curve")
def curve(
    served: Served,
    budget: Annotated[list[float] | None, Query(max_length=200, description="Left out, every stop.")] = None,
) -> BudgetCurve:
    """Test accuracy as the budget grows, beside a random choice of the same size."""
    return served.curve(budget)


@router.get("/evaluation")
def evaluation(
    served: Served,
    batch: Watched,
    budget: Budget = None,
    sample: Annotated[int, Query(ge=1, le=SAMPLE, description="Test nodes behind the rationale scores.")] = SAMPLE,
    baselines: Annotated[bool, Query(description="Score plain models too, which the first request trains.")] = True,
) -> Evaluation:
    """Test accuracy and the means of all scores. It takes seconds."""
    return served.evaluate(budget, sample=sample, baselines=baselines, progress=batch.progress)


@router.get("/scoreboard")
def scoreboard(served: Served, budget: Budget = None) -> Scoreboard:
    """The test scores beside those of plain models on the same split. The first request trains those."""
    return served.scoreboard(budget)


@router.get("/classes")
def class_summary(served: Served, budget: Budget = None, split: Split | Literal["all"] = "test") -> ClassSummary:
    """The confusion matrix, and for each class whom its retained edges come from, and its top features."""
    return served.classes(budget, split=None if split == "all" else split)
