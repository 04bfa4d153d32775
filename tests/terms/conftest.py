from functools import partial

import pytest
import torch

from tests import graphs
from tests.graphs import communities, molecules, parts

additive = partial(graphs.additive, summaries=False, interactions=0)
YEARS = (parts()["x"] * torch.tensor([20, 1e-3, 1e4, 1, 1, 0]) + torch.tensor([1650, 0, 0, 0, 0, 7])).float()
WORDS = torch.rand(60, 120, generator=torch.manual_seed(0)) < 0.05 + 0.2 * (
    parts()["y"][:, None] == torch.arange(120) % 9
)
KINDS = {
    "columns": lambda: additive(communities(x=YEARS)),
    "hops": lambda: additive(communities(x=YEARS), filter="hops", R=2),
    "one penalty": lambda: additive(communities(x=YEARS), prune=0),
    "words": lambda: additive(communities(x=WORDS.float()), R=3),
    "directed, no self-loops": lambda: additive(communities(directed=True), self_loops=False, directed=False),
    "featureless": lambda: additive(communities(features=0)),
    "regression": lambda: additive(communities(y=3e5 + 1e5 * parts()["x"][:, 0].sin())),
    "graphs": lambda: additive(molecules()),
    "paper": lambda: additive(communities(), recipe="paper", R=2),
    "paper on graphs": lambda: additive(molecules(), recipe="paper"),
    "own features only": lambda: additive(communities(), R=0, M=7, theta=0.3),
}


@pytest.fixture(scope="package", params=KINDS)
def model(request):
    """Each kind of G-NAMRFF, trained on a small graph."""
    return KINDS[request.param]()
