"""A pair's columns, against networkx and dense matrices on the graph from which the pair's link is really deleted."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from glassgraph.data.pairs.links import walks
from glassgraph.data.pairs.links.columns import trace
from glassgraph.data.pairs.links.drawing import Rows
from glassgraph.data.pairs.links.profiles import Profiles, scales_of
from glassgraph.data.pairs.links.walks import Surroundings
from glassgraph.data.pairs.links.web import Web, graph_of_nodes
from glassgraph.schema import Encoder, Pairing, Reading

COUNT = 16
PAIRS = np.array(list(combinations(range(COUNT), 2))).T


def web_of(graph, x=None, encoders=None, days=None, **pairing):
    x = np.zeros((len(graph), 0)) if x is None else x
    encoders = encoders or [Encoder(column=f"w{k}", kind="number", features=[f"w{k}"]) for k in range(x.shape[1])]
    nodes = graph_of_nodes("test", tuple(map(str, range(len(graph)))), x, Reading(encoders=encoders))
    ends = np.array(graph.edges).T
    rows = Rows(ends, np.zeros(ends.shape[1]) if days is None else days)
    described = Pairing(kind="link", nodes=0, edges=0, directed=graph.is_directed(), **pairing)
    return Web(nodes, rows, np.zeros(len(graph), dtype=np.int64), scales_of(nodes.arrays.x), described)


def table_of(web, pairs):
    return pd.DataFrame(web.table(pairs), columns=list(web.columns))


def without(graph, a, b):
    graph = graph.copy()
    graph.remove_edges_from([(a, b), (b, a)])
    return graph


def cosine(one, other):
    return one @ other / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-12)


def test_each_column_is_that_of_the_graph_without_the_pairs_link():
    graph = nx.gnm_random_graph(COUNT - 1, 24, seed=1)
    graph.add_node(COUNT - 1)
    words = np.array([np.random.default_rng(word).permutation(COUNT) < 2 + word % 5 for word in range(14)]).T
    found = table_of(web_of(graph, words.astype(float)), PAIRS)
    tf_idf = words * np.log((COUNT + 1) / (words.sum(0) + 1))
    profiles = tf_idf / np.linalg.norm(tf_idf, axis=1, keepdims=True).clip(min=1e-12)
    for row, (a, b) in zip(found.to_dict("records"), PAIRS.T.tolist(), strict=True):
        rest = without(graph, a, b)
        adjacency = nx.to_numpy_array(rest)
        degree = adjacency.sum(1).clip(min=1)
        steps = [np.linalg.matrix_power(adjacency / degree[:, None], power) for power in range(4)]
        symmetric = adjacency / np.sqrt(np.outer(degree, degree))
        middles = np.delete((symmetric @ symmetric)[[a, b]], [a, b], axis=1)
        smoothed = sum(steps) / np.sqrt(degree) @ (profiles - profiles.mean(0))
        matches = [profiles[node] @ profiles[other] for end, other in ((a, b), (b, a)) for node in rest[end]]
        expected = {
            "common neighbours": len(nx.common_neighbors(rest, a, b)),
            "Adamic-Adar index": next(nx.adamic_adar_index(rest, [(a, b)]))[2],
            "weight of three-step paths": np.linalg.matrix_power(symmetric, 3)[a, b],
            "weight of four-step walks": middles[0] @ middles[1],
            "overlap of the surroundings": cosine(*((steps[2] + steps[3]) / np.sqrt(degree))[[a, b]]),
            "links of the quieter end": min(rest.degree[a], rest.degree[b]),
            "links of the busier end": max(rest.degree[a], rest.degree[b]),
            "similarity of the two": profiles[a] @ profiles[b],
            "similarity to the other's closest neighbour": max(matches, default=0),
            "similarity of the surroundings": cosine(smoothed[a], smoothed[b]),
        }
        assert row == pytest.approx(expected, abs=1e-5), (a, b)


def test_directed_and_dated_columns_read_neither_the_link_nor_its_reverse():
    graph = nx.gnm_random_graph(COUNT, 60, seed=2, directed=True)
    days = np.random.default_rng(0).permutation(60).astype(float)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, days, strict=True)), "day")
    pairs = np.hstack([PAIRS, PAIRS[::-1]])
    found = table_of(web_of(graph, days=days, roles=("source", "target"), recent=20), pairs)
    for row, (a, b) in zip(found.to_dict("records"), pairs.T.tolist(), strict=True):
        rest = without(graph, a, b)
        recent = nx.Graph([(one, other) for one, other, day in rest.edges(data="day") if day > 39])
        recent.add_nodes_from(rest)
        expected = {
            "common neighbours": len(nx.common_neighbors(rest.to_undirected(), a, b)),
            "two-step paths from source to target": len(set(rest.successors(a)) & set(rest.predecessors(b))),
            "links out of the source": rest.out_degree[a],
            "links into the source": rest.in_degree[a],
            "links out of the target": rest.out_degree[b],
            "links into the target": rest.in_degree[b],
            "recent links of the source": recent.degree[a],
            "recent links of the target": recent.degree[b],
        }
        assert {name: row[name] for name in expected} == expected, (a, b)


def test_a_tables_columns_are_compared_one_by_one():
    encoders = [
        Encoder(column="age", kind="number", features=["age"]),
        Encoder(column="town", kind="category", features=["Ely", "Rye", "(other)"], categories=["Ely", "Rye"]),
    ]
    x = np.array([[30, 1, 0, 0], [40, 1, 0, 0], [25, 0, 1, 0], [25, 0, 0, 1], [0, 0, 0, 1]])
    found = table_of(web_of(nx.path_graph(5), x, encoders), np.array([[0, 1, 3], [1, 2, 4]]))
    assert found["difference in age"].tolist() == [10, 15, 25]
    assert found["mean age of the two"].tolist() == [35, 32.5, 12.5]
    # Two rare towns are not the same town.
    assert found["same town"].tolist() == [1, 0, 0]


def test_topics_are_the_principal_components():
    random = np.random.default_rng(0)
    x = csr_array(random.normal(size=(200, 32)) @ random.normal(size=(32, 90)))
    profiles = Profiles(x, scales_of(x))
    centred = profiles.rows.toarray() - profiles.rows.mean(0)
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    scores = (left * sizes)[:, :32]
    assert profiles.topics @ profiles.topics.T == pytest.approx(scores @ scores.T, abs=1e-6)


def test_at_hubs_the_walks_are_a_bounded_sample_that_is_the_same_alone():
    graph = nx.barabasi_albert_graph(300, 12, seed=0)
    web = web_of(graph, np.random.default_rng(0).normal(size=(300, 3)))
    pairs = np.array(graph.edges).T[:, ::40]
    exact = pd.DataFrame(web.numbers(Surroundings(web.links, pairs[:, :30], [10**6] * 3)), columns=list(web.columns))
    sampled = table_of(web, pairs)
    assert np.bincount(Surroundings(web.links, pairs).walks(3).walker).max() == walks.MOST_WALKS[2]
    assert sampled["common neighbours"][:30].tolist() == exact["common neighbours"].tolist()
    for column in ("weight of three-step paths", "weight of four-step walks"):
        errors = sampled[column][:30] / exact[column] - 1
        assert abs(errors.mean()) < 0.04
        assert errors.std() < 0.12
    for position in (0, 17, 80):
        pair = pairs[:, [position]]
        deleted = web_of(without(graph, *pair[:, 0].tolist()), web.nodes.arrays.x.toarray())
        for alone in (web.table(pair), web.table(pair[::-1]), deleted.table(pair)):
            assert alone[0] == pytest.approx(sampled.to_numpy()[position], abs=1e-6)


def test_traced_paths_exist_and_lead_from_end_to_end():
    graph = nx.gnm_random_graph(COUNT, 36, seed=3)
    web = web_of(graph, np.random.default_rng(0).normal(size=(COUNT, 3)))
    for a, b in list(graph.edges)[:12]:
        around = Surroundings(web.links, np.array([[a], [b]]))
        rest = without(graph, a, b)
        for name, column in web.columns.items():
            found = trace(column, around, 0, 3)
            for path in found.paths:
                assert nx.is_path(rest, [node for k, node in enumerate(path) if not k or node != path[k - 1]]), name
                assert column.made_from not in ("common neighbours", "longer paths") or {path[0], path[-1]} == {a, b}
        common = trace(web.columns["common neighbours"], around, 0, 99)
        assert (common.suppliers, common.rest) == (dict.fromkeys(nx.common_neighbors(rest, a, b), 1), (0, 0))
