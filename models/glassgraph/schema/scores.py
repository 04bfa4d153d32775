"""How far predictions and rationales can be trusted."""

from pydantic import Field

from glassgraph.schema.vocabulary import Result


class Score(Result):
    """A score of the model's rationale, beside that of a random rationale of the same size."""

    value: float | None
    """Null where the score does not apply."""
    random: float | None
    note: str | None = None
    """Why it does not apply, or what it means here if that is not the usual."""


MARGIN = 0.02
"""A score beats its control by more than this. Less does not show in two decimals, and is within the noise."""


def beats_control(name: str, score: Score) -> bool:
    """Return whether the score of this name is clearly better than that of random rationales."""
    if score.value is None or score.random is None:
        return False
    lead = score.value - score.random
    return (-lead if name == "entropy" else lead) > MARGIN


class RationaleScores(Result):
    agreement: Score
    """How often the rationale alone gives the full prediction's label."""
    sufficiency: Score
    """The change in that label's probability with the rationale alone. 0 or more is sufficient."""
    necessity: Score
    """The fall in that label's probability when the rationale is removed and the rest is kept."""
    rdt_fidelity: Score
    """The share of 100 draws that keep the label when features outside the explanation turn to noise."""
    entropy: Score
    """Of the node-level explanation, in nats. Lower is more focused."""


class TruthScores(Result):
    """Against ground-truth edges; null where the data has none."""

    precision: Score | None = None
    """The share of retained edges that are ground truth."""
    recall: Score | None = None
    """The share of ground-truth edges that are retained."""


MOST_OVERLAP = 0.5
"""A random control that holds more than this share of the rationale is too much like it to tell anything."""


class Deletion(Result):
    """What a rationale gives without one of its edges."""

    source: str
    target: str
    fall: float
    """In the probability of the class that the whole rationale gives, or in its predicted number."""


class Fidelity(TruthScores, RationaleScores):
    """One node's scores. Precision and recall count the edges within the steps that the model reads."""

    model: str
    node: str
    budget: int | float
    warnings: list[str]
    control_overlap: float | None = None
    """The share of the rationale that a random control holds too, on average."""
    deletions: list[Deletion] = Field(default_factory=list)
    """Given where that share is over a half, for a rationale of up to 30 edges. The costliest loss comes first."""

    @property
    def overlaps_too_much(self) -> bool:
        return (self.control_overlap or 0) > MOST_OVERLAP


class ClassScores(Result):
    name: str
    support: int
    """Test items in the class."""
    precision: float | None
    recall: float | None
    pr_auc: float | None = None
    """The average precision of ranking by this class's probability. At random it is the class's share."""
    agreement: Score | None = None
    """Over the scored sample's members of this class."""
    sufficiency: Score | None = None
    necessity: Score | None = None


class PrecisionAt(Result):
    k: int
    precision: float
    """The share of positives among the k test items with the highest probability."""


class BaselineScores(Result):
    """A plain model that was trained and tested on the same split. A score that does not apply is null."""

    name: str
    accuracy: float | None = None
    roc_auc: float | None = None
    pr_auc: float | None = None
    hits_at_100: float | None = None
    rmse: float | None = None


class Performance(Result):
    """Predictions against test labels. Scores are null if there are none."""

    tested: int
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    """The mean of the classes' recalls."""
    majority_accuracy: float | None = None
    """Of always answering the commonest training class."""
    roc_auc: float | None = None
    """The area under the ROC curve. With more than two classes, the mean of each class against the rest."""
    positive: str | None = None
    """The class to find, if there is one."""
    threshold: float | None = None
    """The probability from which it is predicted."""
    pr_auc: float | None = None
    """Its average precision."""
    prevalence: float | None = None
    """Its share of the test items, which is the PR-AUC of a random ranking."""
    precision_at: list[PrecisionAt] = Field(default_factory=list)
    hits_at_100: float | None = None
    """For links, given 200 non-links or more: the share of the links that rank above the 100th best non-link."""
    calibration_error: float | None = None
    """The mean gap between probability and frequency over ten bins: of the positive class, or else the predicted."""
    r2: float | None = None
    """In regression: the share of the test targets' variance that is explained."""
    rmse: float | None = None
    baseline_rmse: float | None = None
    """Of always answering the training mean."""
    classes: list[ClassScores] = Field(default_factory=list)
    baselines: list[BaselineScores] = Field(default_factory=list)
    """Plain models on the same split. An evaluation always has them."""
    warnings: list[str] = Field(default_factory=list)


class Evaluation(TruthScores, RationaleScores, Performance):
    """A model at one budget. Rationale scores are means over a seeded sample of test nodes."""

    model: str
    recipe: str
    data_fingerprint: str | None = None
    """Which data was scored."""
    budget: int | float
    sample: int
    """Nodes behind the rationale scores."""
    full_accuracy: float | None
    """With everything kept."""
    rationale_accuracy: float | None
    """From the rationales alone."""
    random_accuracy: float | None
    """From random choices of the same size."""
    edges_retained: float
    """The share of directed edges whose mask is above 0. Self-loops are not counted."""
    auc: Score | None = None
    """Of the edges' ranking against ground truth, pooled over 3-hop subgraphs. A classifier that counts, under a
    global budget, ranks them by the selector's scores. Any other ranks them by the edge-level explanation."""
    edge_accuracy: Score | None = None
    """Of the edge-level explanation, thresholded at 0.5, against ground truth."""


class CurvePoint(Result):
    """From the rationales alone: accuracy, or in regression R²."""

    budget: int | float
    accuracy: float | None = None
    random_accuracy: float | None = None
    """With a random choice of the same size."""
    r2: float | None = None
    random_r2: float | None = None
    pr_auc: float | None = None
    """Of the positive class, if there is one."""
    random_pr_auc: float | None = None
    kept: int
    """Directed edges whose mask is above 0, or features."""


class BudgetCurve(Result):
    """Test accuracy as the budget grows."""

    model: str
    total: int
    """What `kept` is out of."""
    sample: int | None = None
    """On a large graph: how many test nodes the scores are from."""
    points: list[CurvePoint]
