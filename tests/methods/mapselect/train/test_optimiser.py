from copy import deepcopy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from glassgraph.methods import METHODS
from glassgraph.methods.mapselect.nn.budgeting import SERVING_TEMPERATURE
from glassgraph.methods.mapselect.train.imitation import train_selector
from glassgraph.methods.mapselect.train.optimiser import Optimiser, orthogonalised
from glassgraph.methods.mapselect.train.trainer import Trainer
from glassgraph.runtime.progress import silent
from glassgraph.storage.packing import describe
from tests.graphs import communities


def test_adam_moves_as_torchs_does():
    x = torch.randn(40, 20, generator=torch.manual_seed(0))
    own = nn.Sequential(nn.Linear(20, 20), nn.Tanh(), nn.Linear(20, 3))
    theirs = deepcopy(own)
    optimiser = Optimiser(own[0].parameters(), 0.01, decay=0.1, undecayed=own[2].parameters())
    groups = [{"params": theirs[0].parameters(), "weight_decay": 0.1}, {"params": theirs[2].parameters()}]
    adam = torch.optim.Adam(groups, 0.01)
    for _ in range(10):
        optimiser.step(own(x).square().mean())
        adam.zero_grad()
        theirs(x).square().mean().backward()
        adam.step()
    assert_close(own.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_muon_keeps_the_singular_vectors_and_evens_out_the_values(shape):
    matrices = torch.randn(3, *shape, generator=torch.manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    values = left.mT @ orthogonalised(matrices) @ right.mT
    diagonal = values.diagonal(dim1=1, dim2=2)
    assert_close(values, diagonal.diag_embed(), atol=1e-4, rtol=0)
    assert 0.65 < diagonal.min() < diagonal.max() < 1.25


def trainer_on(device, method="mapselect-l", **settings):
    graph, method = communities(), METHODS[method]
    torch.manual_seed(0)
    config = method.configure(graph, {"layers": 2, "counting": True, "dropout": 0} | settings)
    return Trainer(method.module(config, describe(graph)).to(device), graph, silent)


def test_an_arc_that_stays_with_no_weight_is_as_good_as_gone():
    trainer = trainer_on("cpu")
    batch = trainer.validation
    kept = torch.arange(len(batch.arcs)) % 3 > 0
    assert_close(trainer.classify(batch._replace(keeps_shape=True).only(kept)), trainer.classify(batch.only(kept)))


@pytest.mark.gpu
@pytest.mark.parametrize("muon", [False, True])
def test_replayed_steps_train_the_same_weights(muon):
    def logits_after_training(period):
        trainer = trainer_on("cuda", epochs=20, muon=muon, learning_rate=0.002)

        def logits(batch, step):
            return trainer.classify(batch.only(batch.arcs % 3 != step % 3))

        trainer.train_on_labels("", trainer.module.classifier.parameters(), logits, period=period)
        return trainer.classify(trainer.validation)

    assert_close(logits_after_training(3), logits_after_training(0), atol=0.01, rtol=0.01)


@pytest.mark.gpu
@pytest.mark.parametrize("settings", [{}, {"relative": True}, {"method": "mapselect-g"}])
def test_replayed_steps_train_the_same_selector(settings, monkeypatch):
    def scores_after_training():
        trainer = trainer_on("cuda", restarts=1, selector_epochs=15, selector_learning_rate=0.002, **settings)
        train_selector(trainer.module, trainer, judge=None)
        return trainer.fix_thresholds() * SERVING_TEMPERATURE

    replayed = scores_after_training()
    monkeypatch.setattr(Trainer, "can_replay", False)
    assert_close(replayed, scores_after_training(), atol=0.02, rtol=0)
