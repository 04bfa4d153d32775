"""Edges with a label. `reading` makes their Graph, with `features` that a `history` of the edges works out."""
