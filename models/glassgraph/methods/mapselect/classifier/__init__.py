"""Graph attention under an edge mask: the classifier, its training and its serving, for MapSelect and its baselines."""
