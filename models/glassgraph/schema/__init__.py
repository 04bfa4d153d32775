"""Result types, shared by Python, `--json`, REST and the pages. Nothing here imports torch."""

from glassgraph.schema.explanation import BudgetPath, ExplainedEdge, ExplainedNode, Explanation, Explanations, PathPoint, Prediction, Size
from glassgraph.schema.models import BudgetRange, BudgetUnit, Capability, DataInfo, Example, Health, ModelInfo, ModelSummary, Models, Readiness
from glassgraph.schema.scores import BudgetCurve, ClassScores, CurvePoint, Evaluation, Fidelity, Performance, RationaleScores, Score, TruthScores
from glassgraph.schema.tables import AttentionPage, EdgeColumns, MaskPage, NodePage, NodeQuery, NodeRow, Overview, OverviewMask
from glassgraph.schema.vocabulary import Page, Problem, Result, SPLITS, Split, Task, Unit, counted, percent

__all__ = ['AttentionPage', 'BudgetCurve', 'BudgetPath', 'BudgetRange', 'BudgetUnit', 'Capability', 'ClassScores', 'CurvePoint', 'DataInfo', 'EdgeColumns', 'Evaluation', 'Example', 'ExplainedEdge', 'ExplainedNode', 'Explanation', 'Explanations', 'Fidelity', 'Health', 'MaskPage', 'ModelInfo', 'ModelSummary', 'Models', 'NodePage', 'NodeQuery', 'NodeRow', 'Overview', 'OverviewMask', 'Page', 'PathPoint', 'Performance', 'Prediction', 'Problem', 'RationaleScores', 'Readiness', 'Result', 'SPLITS', 'Score', 'Size', 'Split', 'Task', 'TruthScores', 'Unit', 'counted', 'percent']
