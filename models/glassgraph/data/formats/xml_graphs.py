"""GraphML and GEXF, of any version. Entities are never expanded.

networkx's readers are not used, since repairing a file for them takes more code than reading it. They refuse Gephi's
undeclared attributes, lists, GEXF without a namespace that they know, and mixed directions. Without a word, they leave
defaults unapplied, drop nested graphs, pass over `directed="1"`, and put yEd's drawn text over an attribute `label`.
"""

import re
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from glassgraph.data.formats.graphs import DRAWING, Edge, graph_tables
from glassgraph.data.formats.table import Table
from glassgraph.errors import InputError
from glassgraph.schema.reading import LeftOut


def read_xml(name: str, text: bytes) -> list[Table]:
    try:
        root = fromstring(text.decode().lstrip())
    except DefusedXmlException:
        raise InputError(f"{name} declares XML entities, which are not expanded. Save it without them.") from None
    except (ParseError, ValueError) as error:
        raise InputError(f"{name} is not well-formed XML: {error}.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    graphs = root.findall("graph")
    if root.tag not in ("graphml", "gexf") or not graphs:
        raise InputError(
            f"{name} is XML with the root <{root.tag[:40]}>, but holds no GraphML or GEXF graph. Export it as GraphML."
        )

    notes = [f"{name} holds several graphs, which are read as one."] if len(graphs) > 1 else []
    left_out = []
    if root.find(".//hyperedge") is not None:
        if root.find(".//edge") is None:
            raise InputError(f"{name} has only hyperedges, which are not read. Give each a node of its own.")
        left_out.append(LeftOut(kind="key", name="hyperedge", reason="hyperedges are not read"))
    if any(_time_of(value) for value in root.iter("attvalue")):
        notes.append(f"{name} has attributes that change over time: the latest value of each is used.")
    if any(_time_of(element) or element.find("spells") is not None for element in root.iter("edge")):
        left_out.append(LeftOut(kind="key", name="start, end and spells", reason="all times are read as one graph"))
    drawn = {part.tag for node in root.iter("node") for part in node} & {"position", "color", "size", "shape"}
    left_out += [LeftOut(kind="key", name=f"viz:{tag}", reason=DRAWING) for tag in sorted(drawn)]

    attributes = _GraphmlAttributes(root) if root.tag == "graphml" else _GexfAttributes(root)
    nodes = [(node.get("id"), attributes.of(node)) for node in root.iter("node")]
    edges = []
    for graph in root.iter("graph"):
        for edge in graph.findall("edge") + graph.findall(".//edges/edge"):
            direction = edge.get("directed") or edge.get("type") or _default_direction(graph)
            is_directed = direction.lower() in ("true", "1", "directed")
            edges.append(Edge(edge.get("source"), edge.get("target"), attributes.of(edge), is_directed))
    directed = _default_direction(graphs[0]) == "directed"
    return graph_tables(name, nodes, edges, directed, notes=notes, left_out=left_out)


def _default_direction(graph: Element) -> str:
    return graph.get("edgedefault", graph.get("defaultedgetype", "")).lower()


def _time_of(element: Element) -> str:
    return element.get("timestamp") or element.get("start") or element.get("end") or ""


class _GraphmlAttributes:
    def __init__(self, root: Element) -> None:
        keys = root.findall("key")
        self.titles = {key.get("id"): key.get("attr.name") or key.get("id") for key in keys}
        self.defaults = [key for key in keys if key.find("default") is not None]
        self.title_of_text = "display name" if "label" in self.titles.values() else "label"

    def of(self, element: Element) -> dict[Any, Any]:
        applying = [key for key in self.defaults if key.get("for", "all") in (element.tag, "all")]
        values = {self.titles[key.get("id")]: key.findtext("default") for key in applying}
        for data in element.findall("data"):
            if not len(data):
                values[self.titles.get(data.get("key"), data.get("key"))] = data.text
            elif data.find(".//nodelabel") is not None:
                # yEd keeps a node's text among its drawing instructions.
                values[self.title_of_text] = data.findtext(".//nodelabel")
        return values


class _GexfAttributes:
    def __init__(self, root: Element) -> None:
        self.declared: dict[str, dict[str | None, Element]] = {"node": {}, "edge": {}}
        for group in root.iter("attributes"):
            self.declared.setdefault(group.get("class", ""), {}).update({one.get("id"): one for one in group})
        # Gephi omits exactly the weights that are the default, 1.
        self.is_weighted = any("weight" in edge.attrib for edge in root.iter("edge"))

    def of(self, element: Element) -> dict[Any, Any]:
        values: dict[Any, Any] = {key: element.get(key) for key in ("label", "kind") if key in element.attrib}
        if element.tag == "edge" and self.is_weighted:
            values["weight"] = element.get("weight", "1")
        declared = self.declared[element.tag]
        given = {key: attribute.findtext("default") for key, attribute in declared.items()}
        for value in sorted(element.findall("attvalues/attvalue") + element.findall("attvalue"), key=_in_time):
            given[value.get("for", value.get("id"))] = value.get("value")
        for key, text in given.items():
            attribute = declared.get(key, Element("attribute"))
            title = attribute.get("title") or key
            values[title] = text
            if text and attribute.get("type", "").startswith("list"):
                values[title] = f"[{text.strip('[]').replace('|', ',')}]"
        return values


def _in_time(value: Element) -> tuple[float, str]:
    """A time is a number, or a date that sorts as text."""
    time = _time_of(value)
    return (float(time), "") if re.fullmatch(r"-?\d+\.?\d*", time) else (-float("inf"), time)
