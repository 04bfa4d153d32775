import gc
import os
from pathlib import Path

import pytest
import torch
from hypothesis import Phase, settings

import glassgraph
from tests import graphs

SHARED = Path(__file__).parents[2] / "shared"

# Shrinking a failure would take minutes where each example runs a model.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")


# The files of a release are never rewritten, so a case that is meant to have changed is marked here.
CONTRADICTED = {
    "test_released.py::test_a_format_1_checkpoint_gives_its_answers_also_when_saved_again[gnamrff]": (
        "it records contributions from before they were centred; test_centred.py checks the same record"
    ),
}


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := CONTRADICTED.get(f"{item.path.name}::{item.name}"):
            item.add_marker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
        if "gpu" in item.keywords and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip(reason="there is no CUDA device"))


def pytest_collection_finish():
    # Otherwise every full collection walks the libraries' million objects again.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GLASSGRAPH_")]:
            patch.delenv(name)
        patch.setenv("GLASSGRAPH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("GLASSGRAPH_HOME", str(tmp_path_factory.mktemp("home")))
        # The graphs are tiny, and spinning threads would only fight the browser and the services for the cores.
        patch.setenv("OMP_NUM_THREADS", "1")
        torch.set_num_threads(1)
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the folder of reference data is absent")
    return SHARED


@pytest.fixture
def public_data(shared, monkeypatch):
    monkeypatch.setenv("GLASSGRAPH_DATA", str(shared / "data"))


@pytest.fixture
def offline(monkeypatch):
    """Every download fails, without a packet being sent."""

    def refuse(url, path):
        raise OSError("no network")

    monkeypatch.setattr("glassgraph.data.sets.downloads.fetch", refuse)


@pytest.fixture(scope="session")
def houses():
    return glassgraph.load("ba-shapes-mapselect-g")


@pytest.fixture(scope="session")
def planted():
    return glassgraph.load("planted-shapes-gnamrff")


@pytest.fixture(scope="session")
def local():
    return graphs.quick(graphs.communities(), "mapselect-l")


@pytest.fixture(scope="session", params=graphs.VARIANTS)
def model(request):
    """Each kind of MapSelect, briefly trained on a small graph."""
    method, graph, settings = graphs.VARIANTS[request.param]
    return graphs.quick(graphs.communities(**graph), method, **settings)
