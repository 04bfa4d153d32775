"""The edits of the What-if page, and the steps that change them. `assets/edits.js` applies the steps."""

from typing import Literal, Self, final

from pydantic import ValidationError

from glassgraph.schema import Edits, NewEdge, Result
from glassgraph_ui.client import Json

Ends = tuple[str, str]
EdgeStatus = Literal["stored", "removed", "added"]


def add_step(kind: str, *entries: Result) -> Json:
    """Return the step that puts entries into one of the lists of `Edits`."""
    return {"add": {kind: [entry.model_dump(exclude_defaults=True) for entry in entries]}}


def drop_step(kind: str, *entries: Result) -> Json:
    """Return the step that takes entries out of one of the lists of `Edits`."""
    return {"drop": {kind: [entry.model_dump(exclude_defaults=True) for entry in entries]}}


def replace_step(edits: Edits) -> Json:
    """Return the step that puts these edits in the place of all others."""
    return {"replace": edits.model_dump(exclude_defaults=True)}


@final
class PageEdits:
    """The edits that a URL holds.

    Args:
        edits: As the API takes them.
        directed: Whether the two ways between a pair of nodes are different edges.

    Attributes:
        removed: The entries of `edits.remove_edges`, by the edge's ends.
        added: The entries of `edits.add_edges`, by the edge's ends. Those of one edge add up.
    """

    def __init__(self, edits: Edits, directed: bool) -> None:
        self.edits = edits
        self.directed = directed
        self.removed = {self.ends(edge.source, edge.target): edge for edge in edits.remove_edges}
        self.added: dict[Ends, list[NewEdge]] = {}
        for edge in edits.add_edges:
            self.added.setdefault(self.ends(edge.source, edge.target), []).append(edge)

    @classmethod
    def parse(cls, text: str | None, directed: bool) -> Self:
        """Read the part `edits` of an address. Text that holds no edits counts as none."""
        try:
            return cls(Edits.model_validate_json(text or "{}"), directed)
        except ValidationError:
            return cls(Edits(), directed)

    def __len__(self) -> int:
        return len(self.edits.remove_edges) + len(self.edits.add_edges) + len(self.edits.set_values)

    @property
    def nodes(self) -> list[str]:
        """The ids of the nodes that the edits touch."""
        ends = [end for pair in (*self.removed, *self.added) for end in pair]
        return list(dict.fromkeys([*ends, *(str(value.node) for value in self.edits.set_values)]))

    @property
    def body(self) -> Json:
        """The fields of a request that carry the edits."""
        return self.edits.model_dump(exclude_defaults=True)

    def ends(self, source: str | int, target: str | int) -> Ends:
        """Return the pair that stands for an edge: the same for both directions of an undirected one."""
        if self.directed or str(source) <= str(target):
            return str(source), str(target)
        return str(target), str(source)

    def status(self, ends: Ends) -> EdgeStatus:
        """Tell what the edits do to an edge."""
        if ends in self.added:
            return "added"
        return "removed" if ends in self.removed else "stored"

    def toggle_step(self, ends: Ends) -> Json:
        """Return the step that removes a stored edge, or takes back the edit of any other."""
        if ends in self.added:
            return drop_step("add_edges", *self.added[ends])
        if ends in self.removed:
            return drop_step("remove_edges", self.removed[ends])
        source, target = ends
        return {"add": {"remove_edges": [{"source": source, "target": target}]}}
