"""Shapes with rings, such as a triangle or a house, as a measure: 1 for an item that is part of the shape."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, final

import networkx as nx
import numpy as np

from glassgraph.analysis.patterns.measures import Measure
from glassgraph.analysis.patterns.scene import Scene, Values
from glassgraph.schema import Sketch, SketchNode, counted

Edges = Sequence[tuple[int, int]]

_MOST_NODES = 9
_COMMONEST = 3
_LEAST_SHARE = 0.1
_MOST_ELSEWHERE = 0.6
# A search around hubs could go on for long. One that is cut short counts as an occurrence, which lowers the precision.
_MOST_STEPS = 400
_PROBED_ITEMS = 100
_MOST_CUT_SHORT = 2
_RINGS = {3: "triangle", 4: "square"}


@final
@dataclass(frozen=True)
class Shape(Measure):
    """Further edges among the shape's nodes do not matter.

    Attributes:
        edges: Between nodes that are numbered from 0, the item's. Each has an edge with an earlier one.
        most_links: No node of the shape has more edges than this. In a dense graph, any shape occurs among the hubs.
    """

    edges: tuple[tuple[int, int], ...]
    most_links: int

    def read(self, scene: Scene) -> Values:
        return np.array([found is not False for found in self.searches(scene, scene.centres)], dtype=np.float64)

    def searches(self, scene: Scene, centres: Iterable[Any]) -> Iterator[bool | None]:
        """Yield for each item's `centres` whether the shape occurs at one, or None if the search was cut short."""
        degree = scene.graph.degree.numpy()
        fits = cache(lambda node: sum(degree[node].tolist()) <= self.most_links)
        for nodes in centres:
            results = {self._occurs(node, scene.neighbours, fits) for node in nodes if fits(node)}
            yield True if True in results else None if None in results else False

    def is_in(self, rationale: nx.DiGraph, centres: Iterable[int]) -> bool:
        """Return whether the shape occurs at one of the `centres` among a rationale's edges."""

        def neighbours(node: int, outgoing: bool) -> set[int]:
            return set((rationale.succ if outgoing else rationale.pred)[node])

        return any(self._occurs(node, neighbours, lambda _: True) for node in centres if node in rationale)

    def words(self, scene: Scene, bound: float) -> str:
        shape = nx.Graph(self.edges)
        size = len(shape)
        rings = sorted(nx.minimum_cycle_basis(shape), key=len)
        name = f"a shape of {size} nodes and {shape.number_of_edges()} edges"
        if len(rings) == 1:
            name = f"a ring of {size} nodes"
        elif nx.density(shape) == 1:
            name = f"a clique of {size} nodes"
        elif nx.is_isomorphic(shape, nx.house_graph()):
            name = "a house of 5 nodes"
        if scene.graph.directed:
            is_one_way = len(rings) == 1 and nx.is_strongly_connected(nx.DiGraph(self.edges))
            name += " with edges that lead all the way round" if is_one_way else " with edges directed as drawn"
        limit = f"none of which has more than {counted(self.most_links, 'link')}"
        if not scene.has_single_nodes:
            return f"it has {name}, {limit}"
        if len(rings) == 1 or nx.density(shape) == 1:
            return f"it lies on {name}, {limit}"
        own = Counter(_RINGS.get(len(ring), f"{len(ring)}-ring") for ring in rings if 0 in ring)
        place = " and ".join(f"a {ring}" if count == 1 else counted(count, ring) for ring, count in own.items())
        return f"it lies on {place} in {name}, {limit}"

    def sketch(self, scene: Scene, bound: float) -> Sketch:
        nodes = [SketchNode(is_item=node == 0 and scene.has_single_nodes) for node in range(len(self._earlier))]
        return Sketch(nodes=nodes, edges=list(self.edges), directed=scene.graph.directed)

    @property
    def appeal(self) -> float:
        """A rationale's own shape says more than counts of neighbours that happen to go with it."""
        return 1.2 + 0.02 * len(self.edges)

    @cached_property
    def _earlier(self) -> list[list[tuple[int, bool]]]:
        """For each node, the earlier ones that it has an edge with, and whether that edge leaves those."""
        earlier: list[list[tuple[int, bool]]] = [[] for _ in range(max(map(max, self.edges)) + 1)]
        for source, target in self.edges:
            earlier[max(source, target)].append((min(source, target), source < target))
        return earlier

    def _occurs(
        self, root: int, neighbours: Callable[[int, bool], set[int]], fits: Callable[[int], bool]
    ) -> bool | None:
        partial = [[root]]
        steps = 0
        while partial and steps < _MOST_STEPS:
            placed = partial.pop()
            if len(placed) == len(self._earlier):
                return True
            first, *others = (neighbours(placed[node], outgoing) for node, outgoing in self._earlier[len(placed)])
            following = [[*placed, node] for node in first.intersection(*others) if fits(node) and node not in placed]
            partial += following
            steps += len(following)
        return None if partial else False


def common_shapes(scene: Scene, rationales: Sequence[tuple[Any, nx.DiGraph]], others: Sequence[Any]) -> Iterator[Shape]:
    """Yield the commonest cores of some rationales, each given with its item's centres, that `others` mostly lack.

    A core is a part that holds a centre and that no single node's loss would split. So tails are left out, and
    rationales that differ only in those have the same core. The shortest ring through the centre counts as one too.
    """
    degree = scene.graph.degree.sum(1).numpy()
    found: dict[str, list[tuple[nx.DiGraph, int]]] = {}
    for centres, rationale in rationales:
        for key, core in dict(_cores(rationale, centres, scene.has_single_nodes)).items():
            found.setdefault(key, []).append(core)

    probed = others[:: len(others) // _PROBED_ITEMS + 1]
    for cases in sorted(found.values(), key=len, reverse=True)[:_COMMONEST]:
        if len(cases) < max(_LEAST_SHARE * len(rationales), 2):
            break
        shape = _numbered(*cases[0], scene.graph.directed)
        links = [degree[list(core)].max() for core, _ in cases]
        for most in np.unique(np.quantile(links, [0.8, 0.95, 1], method="higher")).tolist():
            bounded = replace(shape, most_links=most)
            # A search at every item is dear, and is not made for a shape that other verdicts have about as often.
            results = list(bounded.searches(scene, probed))
            elsewhere = 1 - results.count(False) / max(len(results), 1)
            if results.count(None) > _MOST_CUT_SHORT or elsewhere > len(cases) / len(rationales) * _MOST_ELSEWHERE:
                break
            yield bounded


def _cores(rationale: nx.DiGraph, centres: Any, is_rooted: bool) -> Iterator[tuple[str, tuple[nx.DiGraph, int]]]:
    links = nx.Graph(rationale.edges)
    for block in nx.biconnected_components(links):
        root = min(block.intersection(centres), default=None)
        if root is None or len(block) < 3:
            continue
        parts = [block]
        if links.subgraph(block).number_of_edges() > len(block):
            parts.append(_shortest_ring(nx.Graph(links.subgraph(block)), root))
        for part in parts:
            if len(part) <= _MOST_NODES:
                core = nx.DiGraph(rationale.subgraph(part))
                coloured = nx.Graph(core.edges)
                for node, colour in coloured.nodes.items():
                    colour["role"] = is_rooted and node == root, core.in_degree(node), core.out_degree(node)
                yield nx.weisfeiler_lehman_graph_hash(coloured, node_attr="role"), (core, root)


def _shortest_ring(block: nx.Graph, root: int) -> set[int]:
    rings = []
    for neighbour in list(block[root]):
        block.remove_edge(root, neighbour)
        if nx.has_path(block, root, neighbour):
            rings.append(nx.shortest_path(block, root, neighbour))
    return set(min(rings, key=len))


def _numbered(core: nx.DiGraph, root: int, directed: bool) -> Shape:
    """Number a core's nodes so that each has as many edges with earlier ones as can be, which keeps searches short."""
    links = core.to_undirected()
    order = [root]
    while len(order) < len(links):
        order.append(max(sorted(links.nodes - order), key=lambda node: len(links[node].keys() & order)))
    edges = {(order.index(source), order.index(target)) for source, target in core.edges}
    return Shape(tuple(sorted(edge for edge in edges if directed or edge[0] < edge[1])), 0)
