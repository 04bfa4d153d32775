"""What older formats mean. They are brought up to date here, at load, so that no other file need know them."""

import re
from dataclasses import replace
from typing import Any

from glassgraph.graph.graph import Graph

FORMAT_VERSION = 2

Fields = dict[str, Any]

# Where a warning of format 1 quotes cells, which may be those of a column that no model reads.
_QUOTED_CELLS = re.compile(
    r"(?<=\d), (such as|first) ['\"].*(?=\.$)|: it holds .*, and the other holds .*(?=\. It is not followed)", re.DOTALL
)


def manifest(fields: Fields) -> Fields:
    """Return the fields of a manifest of any format, as the current format has them."""
    if fields["format_version"] == FORMAT_VERSION:
        return fields
    if fields["method"] == "gnamrff":
        fields = fields | {"config": {"blanks": "learned"} | fields["config"]}
    if "scope" in fields["config"]:
        fields = fields | {"config": _attention_settings(fields["config"])}
    data = fields["data"] | {"warnings": _without_quoted_cells(fields["data"]["warnings"])}
    reading = data.get("reading")
    if reading and reading.get("edition", 1) == 1 and reading.get("same_ids") is None:
        # In the first edition of the guesses all tables shared their ids, as the model's new data must then do.
        data["reading"] = reading | {"same_ids": True}
    return fields | {"format_version": FORMAT_VERSION, "data": data}


def _without_quoted_cells(warnings: list[str]) -> list[str]:
    return [_QUOTED_CELLS.sub("", one) if one.startswith(("Cells of", "The key")) else one for one in warnings]


def service_fields(fields: Fields) -> Fields:
    """Return any object in the record of an upload or a job without the `edition` that format 1 gave its options."""
    if "day_first" in fields:
        fields.pop("edition", None)
    return fields


def snapshot_record(fields: Fields) -> Fields:
    """Return the fields of a snapshot's record of any format, as the current format has them."""
    if "format_version" in fields:
        return fields
    return fields | {"format_version": FORMAT_VERSION}


def snapshot_graph(graph: Graph, record: Fields) -> Graph:
    """Return a snapshot's graph with what format 1 kept in the `record` beside it."""
    if "format_version" in record:
        return graph
    return replace(graph, unknown_categories=record["unknown_categories"]).known_as(graph.fingerprint)


def verified(graph: Graph, fingerprint: str) -> Graph | None:
    """Return the graph under a stored fingerprint, or None if that is another graph's.

    Format 1 hashed the tensors alone. Such a fingerprint stands in logs and reports, so its graph keeps it.
    That format also stored the columns of a database that no model reads.
    """
    if fingerprint != graph.tensor_hash:
        return graph if fingerprint == graph.fingerprint else None
    if graph.source_tables:
        from glassgraph.data.databases.storing import without_unused_cells

        graph = without_unused_cells(graph)
    return graph.known_as(fingerprint)


def _attention_settings(config: Fields) -> Fields:
    """Format 1 built the attention network by its recipe's name, and a setting that it did not store was off."""
    is_sealed = config["recipe"] == "sealed"
    network = {"reads_degrees": not is_sealed, "hard_mask": is_sealed, "standard_scores": config["recipe"] != "paper"}
    return {"choose_budget": False, "both_ways": False} | config | network
