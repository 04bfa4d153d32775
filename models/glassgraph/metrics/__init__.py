"""Scores, as free functions of tensors."""
