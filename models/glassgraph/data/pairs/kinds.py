"""The kinds of pair, each with the network that reads it and answers for it."""

from glassgraph.data.pairs.network import Network

NETWORKS: dict[str, type[Network]] = {}
"""By `Pairing.kind`."""
