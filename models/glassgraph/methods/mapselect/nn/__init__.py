"""The torch modules: a masked GATv2 layer, the classifier made of it, and the selector that makes its mask."""
