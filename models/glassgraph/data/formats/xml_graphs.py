"""GraphML and GEXF, of any version. Attributes need not be declared, and entities are never expanded."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from glassgraph.data.formats.blobs import Blob
from glassgraph.data.formats.records import Records
from glassgraph.errors import InputError


def read_xml(blob: Blob, content: bytes) -> Records:
    """`content` is the blob in UTF-8."""
    # An encoding that the file declares is believed over a guess, if it is one of single bytes.
    declared = content != blob.content and re.match(rb"<\?xml[^>]*encoding=.(?!utf)", blob.content, re.I)
    try:
        root = fromstring(blob.content if declared else content.decode().lstrip())
    except DefusedXmlException:
        raise InputError(f"{blob.name} declares XML entities, which are not expanded. Save it without them.") from None
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{blob.name} is not well-formed XML: {error}.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    graph = root.find("graph")
    if root.tag not in ("graphml", "gexf") or graph is None:
        raise InputError(f"{blob.name} is XML, but holds no GraphML or GEXF graph.")
    records = (_graphml if root.tag == "graphml" else _gexf)(blob.name, root, graph)
    if len(root.findall("graph")) > 1:
        records.notes.append(f"{blob.name} holds several graphs, which are read as one.")
    if root.find(".//hyperedge") is not None:
        records.notes.append(f"{blob.name} has hyperedges, which are not used.")
    return records


def _graphml(name: str, root: Element, graph: Element) -> Records:
    keys = root.findall("key")
    titles = {key.get("id"): key.get("attr.name") or key.get("id") for key in keys}

    def attributes(element: Element) -> dict[str | None, str]:
        own = (key for key in keys if key.get("for", "all") in (element.tag, "all") and key.find("default") is not None)
        values = {titles[key.get("id")]: key.findtext("default", "") for key in own}
        for data in element.findall("data"):
            # yEd keeps a node's text among its drawing instructions.
            title = "label" if len(data) else titles.get(data.get("key"), data.get("key"))
            values[title] = data.findtext(".//nodelabel", values.get(title, "")) if len(data) else data.text or ""
        return values

    records = Records(name, graph.get("edgedefault", "").lower() == "directed")
    for node in root.iter("node"):
        records.add_node(node.get("id"), attributes(node))
    for edge in root.iter("edge"):
        directed = {"true": True, "false": False}.get(edge.get("directed", "").lower())
        records.add_edge(edge.get("source"), edge.get("target"), attributes(edge), directed)
    return records


def _gexf(name: str, root: Element, graph: Element) -> Records:
    def declared(kind: str) -> Iterator[Element]:
        return (one for group in graph.iter("attributes") if group.get("class") == kind for one in group)

    titles = {
        kind: {one.get("id"): one.get("title") or one.get("id") for one in declared(kind)} for kind in ("node", "edge")
    }
    defaults = {
        kind: {titles[kind][one.get("id")]: one.findtext("default") for one in declared(kind)} for kind in titles
    }

    def attributes(element: Element) -> dict[str | None, str | None]:
        values = {key: element.get(key) for key in ("label", "weight") if key in element.attrib} | defaults[element.tag]
        for value in element.findall("attvalues/attvalue"):
            key = value.get("for", value.get("id"))
            values[titles[element.tag].get(key, key)] = value.get("value")
        return values

    records = Records(name, graph.get("defaultedgetype", "").lower() == "directed")
    for node in graph.iter("node"):
        records.add_node(node.get("id"), attributes(node))
    for edge in graph.iter("edge"):
        directed = {"directed": True, "undirected": False, "mutual": False}.get(edge.get("type", "").lower())
        records.add_edge(edge.get("source"), edge.get("target"), attributes(edge), directed)
    if any("start" in value.attrib for value in root.iter("attvalue")):
        records.notes.append(f"{name} has attributes that change over time: the last value of each is used.")
    return records
