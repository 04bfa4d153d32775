import numpy as np
import pytest

from glassgraph.graph.neighbourhood import Adjacency, Sampler
from tests.graphs import star


def test_sampling_takes_each_edge_about_as_often_and_none_twice():
    adjacency, sampler = Adjacency(star(47)), Sampler(10, np.random.default_rng(0))
    draws = [adjacency.edges_into(np.array([0, 5]), sampler) for _ in range(1500)]
    assert {len(set(one)) for one in draws} == {11}
    assert np.bincount(np.concatenate(draws))[:47] / 1500 == pytest.approx(10 / 47, abs=0.07)
