"""An Explanation for other tools: networkx, PyG and notebooks. Its own methods lead here."""

from html import escape
from typing import TYPE_CHECKING, Any

import networkx as nx

from glassgraph.schema import Explanation, signed

if TYPE_CHECKING:
    from glassgraph.data import Graph

_DRAWN = 40
_FRAME = 'width="440" height="330" viewBox="0 0 440 330" font-family="sans-serif"'


def to_networkx(explanation: Explanation) -> Any:
    graph = nx.DiGraph(**explanation.model_dump(exclude={"nodes", "edges"}, exclude_none=True))
    graph.add_nodes_from((node.id, node.model_dump(exclude={"id"}, exclude_none=True)) for node in explanation.nodes)
    for edge in explanation.edges:
        graph.add_edge(edge.source, edge.target, **edge.model_dump(exclude={"source", "target"}, exclude_none=True))
    return graph


def to_pyg(explanation: Explanation, graph: "Graph | None") -> Any:
    import torch
    from torch_geometric.explain import Explanation as PygExplanation

    ids = [node.id for node in explanation.nodes] if graph is None else list(graph.ids)
    position = {name: k for k, name in enumerate(ids)}
    listed = [(position[edge.source], position[edge.target]) for edge in explanation.edges]
    edge_index = torch.tensor(listed, dtype=torch.long).view(-1, 2).T if graph is None else graph.edge_index
    weights = {
        pair: edge.in_rationale * (edge.importance if edge.attention else 1.0)
        for pair, edge in zip(listed, explanation.edges, strict=True)
    }
    importance = {node.id: node.importance for node in explanation.nodes}
    return PygExplanation(
        x=None if graph is None else graph.x,
        edge_index=edge_index,
        edge_mask=torch.tensor([weights.get((u, v), 0.0) for u, v in edge_index.T.tolist()]),
        node_mask=torch.tensor([[importance.get(name, 0.0)] for name in ids]),
        num_nodes=len(ids),
        node_ids=ids,
        index=None if explanation.graph else torch.tensor([position[explanation.node]]),
    )


def to_html(explanation: Explanation) -> str:
    """The summary, any contributions, and the most important nodes. It needs no script and no other host."""
    rows = "".join(f"<tr><td>{escape(f.name)}</td><td>{signed(f.contribution)}</td></tr>" for f in explanation.features)
    table = f"<table><tr><th>Feature</th><th>Contribution</th></tr>{rows}</table>" if rows else ""
    title = f"{'Graph' if explanation.graph else 'Node'} {explanation.name or explanation.node}"
    words = f"<p><strong>{escape(title)}.</strong> {escape(explanation.summary)}</p>"
    return f"<div>{words}{table}{to_svg(explanation)}</div>"


def to_svg(explanation: Explanation, standalone: bool = False) -> str:
    nodes = {node.id: node for node in explanation.nodes[: None if explanation.structure else _DRAWN]}
    edges = [edge for edge in explanation.edges if edge.source in nodes and edge.target in nodes]
    shape = nx.empty_graph(nodes)
    shape.add_edges_from((edge.source, edge.target) for edge in edges)
    if explanation.structure:
        places = nx.rescale_layout_dict(
            {atom.id: (atom.x, -atom.y) for atom in explanation.structure.atoms if atom.id in nodes}
        )
    else:
        places = nx.kamada_kawai_layout(shape) if nodes and nx.is_connected(shape) else nx.spring_layout(shape, seed=0)
    at = {
        name: complex(220 + (130 if explanation.structure else 180) * x, 170 + 130 * y)
        for name, (x, y) in places.items()
    }
    radius = {name: 6 + 14 * node.importance**0.5 for name, node in nodes.items()}
    parts = []
    for edge in edges:
        start, end = at[edge.source], at[edge.target]
        end -= (end - start) / (abs(end - start) or 1) * (radius[edge.target] + 2)
        arrow = (
            ' marker-end="url(#glassgraph-arrow)"'
            if edge.in_rationale and (edge.attention or edge.flow != "forward")
            else ""
        )
        parts.append(
            f'<path d="M{start.real:.0f} {start.imag:.0f}L{end.real:.0f} {end.imag:.0f}" stroke="currentColor" '
            f'opacity="{0.7 if edge.in_rationale else 0.15}" stroke-width="{1 + 4 * edge.importance:.1f}"{arrow}/>'
        )
    for name, node in nodes.items():
        colour = "#56B4E9" if not node.contribution else "#F0566F" if node.contribution > 0 else "#3D9BF0"
        ring = ' stroke="currentColor" stroke-width="2"' if name == explanation.node and not explanation.graph else ""
        x, y = at[name].real, at[name].imag
        parts.append(
            f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{radius[name]:.0f}" fill="{colour}"{ring}/>'
            f'<text x="{x:.0f}" y="{y - radius[name] - 4:.0f}" text-anchor="middle" font-size="11" '
            f'fill="currentColor">{escape(node.name or name)}</text>'
        )
    marker = (
        '<marker id="glassgraph-arrow" viewBox="0 0 8 8" refX="7" refY="4" orient="auto" markerUnits="userSpaceOnUse" '
        'markerWidth="9" markerHeight="9"><path d="M0 0L8 4L0 8z" fill="currentColor"/></marker>'
    )
    namespace = 'xmlns="http://www.w3.org/2000/svg" ' if standalone else ""
    return f'<svg {namespace}{_FRAME} role="img" aria-label="The rationale">{marker}{"".join(parts)}</svg>'
