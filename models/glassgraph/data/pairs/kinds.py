"""The kinds of pair, each with the network that reads it and answers for it."""

from glassgraph.data.pairs.edges.network import EdgeNetwork
from glassgraph.data.pairs.links.network import LinkNetwork
from glassgraph.data.pairs.network import Network

NETWORKS: dict[str, type[Network]] = {"edge": EdgeNetwork, "link": LinkNetwork}
"""By `Pairing.kind`."""
