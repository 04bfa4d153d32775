"""The three ways to get a Model: train one, load one, or wrap a module that was trained elsewhere."""

from glassgraph.factory.loading import assembled, load
from glassgraph.factory.training import train
from glassgraph.factory.wrapping import wrap

__all__ = ["assembled", "load", "train", "wrap"]
