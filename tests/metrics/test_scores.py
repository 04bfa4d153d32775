import networkx as nx
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score, precision_score, recall_score, roc_auc_score

from glassgraph.metrics import truth
from glassgraph.metrics.performance import performance
from tests.graphs import communities, parts


def test_subgraph_auc_equals_a_plain_reading_of_its_definition(houses):
    graph, centres = houses.graph, [400, 405, 410]
    weights = torch.rand(graph.num_edges, generator=torch.manual_seed(0)).round(decimals=1) + 0.3 * graph.edge_truth
    shape = nx.DiGraph()
    for (u, v), weight, marked in zip(graph.edge_index.T.tolist(), weights.tolist(), graph.edge_truth, strict=True):
        shape.add_edge(u, v, weight=weight, marked=bool(marked))
    pooled = [(u, v) for centre in centres for u, v in nx.ego_graph(shape, centre, 3).edges]
    expected = roc_auc_score(
        [shape[u][v]["marked"] for u, v in pooled], [shape[u][v]["weight"] + shape[v][u]["weight"] for u, v in pooled]
    )
    area = truth.subgraph_auc(weights[None], graph.edge_truth, graph.edge_index, torch.tensor(centres))
    assert float(area) == pytest.approx(expected)


def test_precision_and_recall_equal_scikit_learns():
    kept, marked = torch.rand(2, 50, generator=torch.manual_seed(0)) < 0.4
    assert float(truth.precision(kept[None], marked)) == pytest.approx(precision_score(marked, kept))
    assert float(truth.recall(kept[None], marked)) == pytest.approx(recall_score(marked, kept))


def test_class_scores_equal_scikit_learns():
    graph, logits = communities(), torch.randn(60, 3, generator=torch.manual_seed(0))
    rows, scores = graph.rows("test"), performance(logits, graph)
    pair = graph.y[rows], logits[rows].argmax(1)
    assert scores.balanced_accuracy == pytest.approx(balanced_accuracy_score(*pair))
    assert [one.precision for one in scores.classes] == pytest.approx(precision_score(*pair, average=None))


def test_a_model_that_always_says_no_is_exposed():
    graph = communities(**parts(1000) | {"y": (torch.arange(1000) < 10).long(), "classes": ["no", "yes"]})
    scores = performance(torch.tensor([1.0, 0]).expand(1000, 2), graph)
    assert scores.accuracy == scores.majority_accuracy == 0.99
    assert (scores.balanced_accuracy, scores.classes[1].recall) == (0.5, 0)
    assert "about chance" in scores.warnings[0]
