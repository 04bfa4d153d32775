"""Small trained models, a folder each. `make checkpoints` rebuilds them."""
