"""Running every check on one model."""

from collections.abc import Callable
from importlib.metadata import version

from glassgraph.analysis.audit import inputs
from glassgraph.analysis.audit.calibration import calibration
from glassgraph.analysis.audit.estimates import estimates, group_scores, groups_check
from glassgraph.analysis.audit.rationales import extension_check, judge_check
from glassgraph.analysis.audit.verdicts import NO_TEST_ITEMS, decided
from glassgraph.analysis.stored_columns import column_cells
from glassgraph.explainer import Explainer
from glassgraph.graph import Graph
from glassgraph.schema import ModelInfo, counted
from glassgraph.schema.audit import Audit, Check
from glassgraph.schema.scoreboard import Scoreboard

_NEVER_CHECKED = (
    "Whether the labels are right, and whether the items that it will meet resemble the test items.",
    "Whether a column that it reads may lawfully be used, or stands in for one that may not.",
    "Whether a reason is a cause. It says what the model went by, and not what would happen in the world.",
)


def audit(
    explainer: Explainer,
    training: Graph,
    info: ModelInfo,
    scoreboard: Callable[[float], Scoreboard],
    budget: float,
    by: str | None,
) -> Audit:
    """Audit a model on the test part of the graph that it answers on.

    Args:
        explainer: The model on that graph.
        training: The graph that it was trained on.
        info: The model's description.
        scoreboard: Sets it beside the plain models, at a budget.
        budget: The budget at which it answers.
        by: A stored column, whose values' groups are compared.
    """
    graph = explainer.graph
    rows = graph.rows("test")
    # A column that is not there is refused before anything is trained.
    cells = None if by is None else column_cells(explainer, by, rows.tolist())
    logits = explainer.logits(budget)[rows]
    y = graph.y[rows]
    groups = [] if cells is None else group_scores(cells, logits, y, graph.task, explainer.rule)
    calibrated = calibration(logits, y, graph.task)
    checks = [
        judge_check(explainer, training, budget),
        extension_check(explainer, budget),
        calibrated.check,
        _baseline_check(scoreboard(budget), len(rows)),
        groups_check(by, groups, graph.task),
        inputs.leaks_check(training, len(rows)),
    ]
    not_checked = list(_NEVER_CHECKED)
    if info.budget_changes_predictions:
        not_checked.insert(0, f"Any other budget than {budget:g}.")
    return Audit(
        model=info.name,
        budget=budget,
        fingerprint=info.fingerprint,
        data_fingerprint=graph.fingerprint,
        version=version("glassgraph"),
        tested=len(rows),
        summary=_summary(checks, len(rows)),
        checks=checks,
        scores=estimates(logits, y, graph.task, explainer.rule),
        reliability=calibrated.table,
        reliability_of=calibrated.of,
        by=by,
        groups=groups,
        reads=inputs.reads(info, training),
        constraints=inputs.constraints(info),
        not_checked=not_checked,
    )


def _baseline_check(board: Scoreboard, tested: int) -> Check:
    """The value is the model's lead over the best plain one."""
    if not board.baselines:
        return Check(name="baseline", text="Not checked: there is no training part." if tested else NO_TEST_ITEMS)
    sign = -1 if board.compared_by == "rmse" else 1
    own, *theirs = (sign * getattr(one, board.compared_by) for one in (board.model, *board.baselines))
    return decided("baseline", own - max(theirs), board.beaten_by is None, tested, board.summary)


def _summary(checks: list[Check], tested: int) -> str:
    words = {False: "Failed", True: "Passed", None: "Without a verdict"}
    names = {passed: [check.name for check in checks if check.passed is passed] for passed in words}
    outcomes = [f"{word}: {', '.join(names[passed])}." for passed, word in words.items() if names[passed]]
    return " ".join([*outcomes, f"The audit rests on {counted(tested, 'test item')}."])
