"""Sweeps, the models and explainers that serve only for comparison, and the tables that are made of the results."""
