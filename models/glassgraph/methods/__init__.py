"""The methods, each in a folder of its own, and the table that lists them."""

from glassgraph.methods.table import METHODS, TRAINABLE, TrainedMethod, find_method, methods_for

__all__ = ["METHODS", "TRAINABLE", "TrainedMethod", "find_method", "methods_for"]
