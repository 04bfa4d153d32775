"""A judge for a trained model, however old: a new classifier of its build, which never met its selector."""

from copy import deepcopy
from threading import Lock

import torch

from glassgraph.graph import Graph
from glassgraph.methods.mapselect.explain.frozen import FrozenWeights
from glassgraph.methods.mapselect.train.recipes import train_judge
from glassgraph.methods.mapselect.train.trainer import Trainer
from glassgraph.runtime.progress import silent

# It differs from the seeds that people train with, so this is not the judge that the selector was chosen by.
_SEED = 2**32 - 1
# Training draws from torch's global generator, which two threads must not share.
_TRAINING = Lock()


def judge_of(weights: FrozenWeights, training: Graph) -> FrozenWeights:
    """Return the judge of some weights. It is trained on their `training` graph when it is first asked for."""
    with _TRAINING:
        if weights.judge is None:
            with torch.random.fork_rng(devices=()), torch.enable_grad():
                torch.default_generator.manual_seed(_SEED)
                judge = train_judge(Trainer(deepcopy(weights.on_device), training, silent))
                judge.finish(judge.fix_thresholds())
            weights.judge = FrozenWeights(judge.module)
        return weights.judge
