"""Items that are pairs of nodes: edges with a label, and links that may exist.

Their Graph has no edges. It has a row for each pair, whose columns are worked out from a `network`, so that any
additive model reads it as it does a table. `kinds` lists the networks.
"""
