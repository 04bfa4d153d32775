import pandas as pd
import pytest
import torch

import glassgraph
from glassgraph.errors import InputError
from glassgraph.methods import METHODS
from glassgraph.ops import sparsemap_budget
from glassgraph.runtime.devices import choose_device
from glassgraph.runtime.progress import silent
from glassgraph.storage.packing import describe
from tests import ledger
from tests.graphs import additive, communities, molecules, quick


def test_cuda_without_a_gpu_says_so(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(InputError, match="no such CUDA GPU"):
        choose_device("cuda")


def test_no_answer_makes_a_tensor_on_the_default_device(model):
    """With `meta` as the default, such a tensor fails as it would beside a GPU's."""
    expected = model.explain("v0"), model.fidelity("v0"), model.attention(), model.budget_path("v0")
    with torch.device("meta"):
        fresh = model.on(model.graph)
        assert (fresh.explain("v0"), fresh.fidelity("v0"), fresh.attention(), fresh.budget_path("v0")) == expected
        assert fresh.evaluate(sample=2).sample == 2


def test_no_additive_answer_makes_a_tensor_on_the_default_device():
    model = additive(molecules())
    expected = model.explain("1"), model.fidelity("1"), model.shape_function("N"), model.filter(), model.curve()
    with torch.device("meta"):
        fresh = model.on(model.graph)
        assert (
            fresh.explain("1"),
            fresh.fidelity("1"),
            fresh.shape_function("N"),
            fresh.filter(),
            fresh.curve(),
        ) == expected


@pytest.mark.gpu
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_an_additive_model_trained_on_a_gpu_answers_the_same_on_a_cpu(recipe, tmp_path):
    model = additive(molecules(), device="cuda", recipe=recipe)
    model.save(tmp_path)
    torch.testing.assert_close(
        glassgraph.load(tmp_path, device="cpu").explainer.full_logits, model.explainer.full_logits
    )


@pytest.mark.gpu
def test_the_projection_on_a_gpu_equals_the_cpus():
    scores, index = 3 * torch.randn(5000, generator=torch.manual_seed(0)), torch.arange(5000) % 300
    torch.testing.assert_close(
        sparsemap_budget(scores.cuda(), index.cuda(), 2).cpu(), sparsemap_budget(scores, index, 2)
    )


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["mapselect-l", "mapselect-g"])
def test_a_model_trained_on_a_gpu_answers_the_same_on_a_cpu(method, tmp_path):
    model = quick(communities(), method, device="cuda")
    model.save(tmp_path)
    moved = glassgraph.load(tmp_path, device="cpu")
    assert model.info.device.startswith("cuda")
    assert moved.attention().importance == pytest.approx(model.attention().importance, abs=1e-3)
    assert moved.explain("v0").prediction.logit == pytest.approx(model.explain("v0").prediction.logit, abs=1e-3)


@pytest.mark.parametrize("method", ["mapselect-l", "gnamrff"])
def test_no_answer_about_directed_edges_or_new_data_makes_a_tensor_on_the_default_device(method):
    model = ledger.trained(method)

    def answers(on):
        return on.explain("AC00003"), on.classes(), on.counterfactual("AC00003", most=1), on.explain_new([{"id": "n"}])

    expected = answers(model.on(model.graph))
    with torch.device("meta"):
        assert answers(model.on(model.graph)) == expected


def adam_uses_the_default_device():
    weight = torch.zeros(1, requires_grad=True)
    weight.grad = torch.ones(1)
    optimiser = torch.optim.Adam([weight])
    try:
        with torch.device("meta"):
            optimiser.step()
    except RuntimeError:
        return True
    return False


@pytest.mark.skipif(adam_uses_the_default_device(), reason="this torch's Adam makes such a tensor itself")
@pytest.mark.parametrize("method", ["mapselect-l", "mapselect-g", "neuralsparse", "sgat", "entmax", "dropedge"])
@pytest.mark.parametrize("batch_size", [0, 50])
def test_training_makes_no_tensor_on_the_default_device(method, batch_size):
    graph, chosen = glassgraph.load_graph(*ledger.tables(200), directed=True), METHODS[method]
    brief = {"epochs": 2, "batch_size": batch_size} | ({} if chosen.baseline else {"selector_epochs": 2})
    module = chosen.module(chosen.configure(graph, brief), describe(graph))
    with torch.device("meta"):
        chosen.fit(module, graph, silent)
    assert module.classifier.gain.isfinite()


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["transfers-mapselect-l", "transfers-gnamrff", "ba-shapes-top-k"])
def test_a_checkpoint_from_a_cpu_answers_the_same_on_a_gpu(name):
    here, there = (glassgraph.load(name, device=device) for device in ("cpu", "cuda"))
    pd.testing.assert_frame_equal(there.predict(), here.predict(), atol=1e-3)
    if "edges" in here.info.capabilities:
        assert there.rationales()["importance"].sum() == pytest.approx(here.graph.num_nodes, rel=1e-3)


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["mapselect-l", "gnamrff", "sgat", "entmax"])
def test_rare_positives_and_edge_columns_train_on_a_gpu(method):
    brief = {"refine_steps": 0} if method == "gnamrff" else {"epochs": 20}
    model = glassgraph.train(glassgraph.load_graph(*ledger.tables(), directed=True), method, device="cuda", **brief)
    assert model.explain("AC00003").prediction.probabilities["mule"] == pytest.approx(
        model.predict()["p_mule"][2], abs=1e-3
    )


def test_training_on_the_cpu_seeds_no_generator_of_the_callers(monkeypatch):
    seeded = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeded.append)
    state = torch.get_rng_state()
    quick(communities(), epochs=2, selector_epochs=1, device="cpu")
    assert seeded == []
    assert torch.get_rng_state().equal(state)
