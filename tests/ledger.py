"""Accounts and payments, as a risk engineer has them."""

import pandas as pd

import glassgraph
from glassgraph.data.sets.transfers import transfer_tables
from tests.graphs import additive, quick

COLUMNS = ["kind", "region", "opened", "balance", "watchlisted"]
_LEFT_OUT = ("summary", "text", "split", "data_fingerprint")


def tables(accounts=700):
    nodes, edges = transfer_tables(1, accounts)
    return nodes.astype({"opened": str}), edges.astype({"date": str}).drop(columns="ground_truth")


def trained(method, directed=True):
    graph = glassgraph.load_graph(*tables(), directed=directed)
    return additive(graph, refine_steps=0, prune=0, theta=2) if method == "gnamrff" else quick(graph, method)


def posted(nodes, edges):
    """Rows of the two tables as a request gives them."""
    return (
        [
            {"id": row["id"], "name": row["name"], "values": {c: row[c] for c in COLUMNS}}
            for row in nodes.to_dict("records")
        ],
        [{"source": row.pop("payer"), "target": row.pop("payee"), "values": row} for row in edges.to_dict("records")],
    )


def same(one, other, tolerance=1e-5):
    """Two results, field by field. Sentences are left out, since they round."""
    first, second = (pd.json_normalize(_plain(shown.model_dump())).iloc[0] for shown in (one, other))
    pd.testing.assert_series_equal(first.sort_index(), second.sort_index(), atol=tolerance, rtol=tolerance)


def _plain(value):
    if isinstance(value, list):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        return {str(key): _plain(inner) for key, inner in value.items() if key not in _LEFT_OUT}
    return value
