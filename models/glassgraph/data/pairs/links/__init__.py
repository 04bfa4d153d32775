"""Predicting which pairs of nodes are linked: a pair's columns, the pairs to learn from, and those to suggest."""
