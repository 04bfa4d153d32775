"""Rare positives in generated transfers, and the planted group in generated molecules. Each seed is a new data set."""

from statistics import fmean

import numpy as np
import promise
from report import bar, row, run, timed_training
from scipy.sparse import coo_array
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

from glassgraph import Graph, Model, load
from glassgraph.data.sets.planted_molecules import planted_molecules
from glassgraph.data.sets.transfers import transfers


def logistic(graph: Graph, with_neighbours: bool) -> float:
    """Test PR-AUC. The penalty is chosen on validation. By hand: means and sums over payees and over payers."""
    x, actual = graph.x.numpy().astype(float), (graph.y == graph.class_position("mule")).numpy()
    x = np.where(x.max(0) > 1, np.log1p(x.clip(0)), x)
    own = x[:, : graph.own_features]
    if with_neighbours:
        pays = coo_array((np.ones(graph.num_edges), tuple(graph.edge_index.numpy())), shape=(len(x), len(x))).tocsr()
        sums = [(side @ own, side.sum(1).clip(1)[:, None]) for side in (pays, pays.T)]
        x = np.hstack([x, *(part for total, count in sums for part in (total, total / count))])
    x, (train, val, test) = StandardScaler().fit_transform(x), (graph.rows(part) for part in ("train", "val", "test"))
    fits = [LogisticRegression(C=c, max_iter=2000).fit(x[train], actual[train]) for c in (0.01, 0.1, 1, 10)]
    best = max(fits, key=lambda fit: average_precision_score(actual[val], fit.decision_function(x[val])))
    return float(average_precision_score(actual[test], best.decision_function(x[test])))


def smallest_rationales(model: Model) -> dict[str, float]:
    """Check the smallest rationales of the test accounts that are flagged, at the default budget."""
    graph = model.graph
    budget = model.info.budget.default
    test = graph.rows("test")
    flagged = test[promise.verdicts(model, budget)[test] == graph.class_position("mule")]
    shown = [model.explain(graph.ids[node], smallest=True, reasons=False) for node in flagged.tolist()]
    return {
        "layers": model.explainer.hops,
        "budget": budget,
        "edges": fmean(one.smallest.edges for one in shown),
        "planted": fmean([bool(edge.ground_truth) for one in shown for edge in one.edges] or [0]),
        "alone": promise.kept_after_deletion(model, budget, flagged, smallest=True),
        "kept at 0": promise.kept_at_zero(model, budget, flagged),
        "extension": promise.kept_after_extension(model, budget, flagged),
    }


def transfers_logistic(seeds: int) -> None:
    for name, with_neighbours in {"own columns": False, "neighbours by hand": True}.items():
        row(name, _mean_and_range([logistic(transfers(seed), with_neighbours) for seed in range(seeds)]))


def transfers_mapselect(seeds: int) -> None:
    models = _rare_positives("mapselect-l", seeds)
    rationales = [smallest_rationales(model) for model in models]
    row("Smallest rationale, seed", *rationales[0])
    for seed, figures in enumerate(rationales):
        row(seed, *figures.values())
    bar("mean PR-AUC", fmean(model.info.scores.pr_auc for model in models), 0.93)
    bar("the smallest rationale's edges are planted", fmean(one["planted"] for one in rationales), 0.9)
    bar("it alone gives the verdict", fmean(one["alone"] for one in rationales), 0.95)


def transfers_shipped(_: int) -> None:
    figures = smallest_rationales(load("transfers-mapselect-l", device="cpu"))
    row(*figures)
    row(*figures.values())
    bar("the smallest rationale's edges are planted", figures["planted"], 0.9)


def transfers_gnamrff(seeds: int) -> None:
    bar("lowest PR-AUC", min(model.info.scores.pr_auc for model in _rare_positives("gnamrff", seeds)), 0.8)


def _rare_positives(method: str, seeds: int) -> list[Model]:
    row("Seed", "PR-AUC", "P@10", "Precision", "Recall", "Calibration", "Seconds")
    models = []
    for seed in range(seeds):
        model, seconds = timed_training(transfers(seed), method, seed)
        scores = model.info.scores
        mule = next(one for one in scores.classes if one.name == "mule")
        found = scores.precision_at[0].precision, mule.precision, mule.recall
        row(seed, scores.pr_auc, *found, f"{scores.calibration_error:.4f}", f"{seconds:.0f}")
        models.append(model)
    row("all", _mean_and_range([model.info.scores.pr_auc for model in models]))
    return models


def _mean_and_range(values: list[float]) -> str:
    return f"{fmean(values):.3f} ({min(values):.3f} to {max(values):.3f})"


def planted_group(seeds: int) -> None:
    row("Seed", "Accuracy", "AUC of the nitro atoms", "AUC of being N or O")
    areas = []
    for seed in range(seeds):
        graph = planted_molecules(seed)
        model, _ = timed_training(graph, "gnamrff", seed)
        planted = set(graph.edge_index[:, graph.edge_truth].flatten().tolist())
        active = [graph.graph_ids[k] for k in graph.rows("test").tolist() if graph.label(k) == "active"]
        atoms = [
            atom for one in model.explain_many(active, len(graph.features) + 1, label="active") for atom in one.nodes
        ]
        truth = [int(atom.id) in planted for atom in atoms]
        areas.append(float(roc_auc_score(truth, [atom.contribution for atom in atoms])))
        row(seed, model.info.scores.accuracy, areas[-1], float(roc_auc_score(truth, [a.name in "NO" for a in atoms])))
    bar("lowest AUC", min(areas), 0.95)


if __name__ == "__main__":
    parts = transfers_logistic, transfers_mapselect, transfers_shipped, transfers_gnamrff
    run(__doc__, {part.__name__.replace("_", "-"): part for part in parts} | {"molecules": planted_group})
