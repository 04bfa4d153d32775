"""Training: batches, the loop that the baselines share, and the recipes."""
