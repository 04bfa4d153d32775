"""`transfers`: generated accounts and the payments between them. One account in a hundred is a money mule.

A mule does one of two things: it pays accounts that are on a watch list, or it cashes out at exchanges. Its own columns
say little. As many ordinary accounts are *paid by* such accounts, so only the direction tells the two apart.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from glassgraph.graph import Graph

_KINDS = {"personal": 0.72, "business": 0.22, "charity": 0.045, "exchange": 0.015}
_WATCHED = 0.02
# The chance that an ordinary payment to a watched account or an exchange is made at all.
_INNOCENT = 0.3


def transfer_tables(seed: int = 0, accounts: int = 8000) -> tuple[pd.DataFrame, pd.DataFrame]:
    random = np.random.RandomState(seed)
    kind = random.choice(list(_KINDS), accounts, p=list(_KINDS.values()))
    watched = (random.rand(accounts) < _WATCHED) & (kind != "exchange")
    plain = random.permutation(np.flatnonzero(~watched & (kind != "exchange")))
    mules, decoys = np.split(plain[: 2 * (accounts // 100)], 2)
    is_mule = np.isin(np.arange(accounts), mules)

    popularity = (1 + random.pareto(2.5, accounts)) * np.where(kind == "business", 3, 1)
    popularity *= np.where(watched | (kind == "exchange"), _INNOCENT, 1)
    payer = np.repeat(np.arange(accounts), random.poisson(np.where(is_mule, 1.0, 2.2)) + ~is_mule)
    pairs = [np.stack([payer, random.choice(accounts, len(payer), p=popularity / popularity.sum())])]
    for k, (mule, decoy) in enumerate(zip(mules, decoys, strict=True)):
        pool = np.flatnonzero(watched if k % 3 else kind == "exchange")
        payees, payers = (random.choice(pool, min(random.randint(2, 5), len(pool)), replace=False) for _ in range(2))
        pairs += [np.stack([np.full_like(payees, mule), payees]), np.stack([payers, np.full_like(payers, decoy)])]
    planted = np.concatenate([np.full(part.shape[1], k % 2 == 1) for k, part in enumerate(pairs)])
    ends = np.hstack(pairs)
    rows = np.repeat(np.arange(len(planted)), random.geometric(0.6, len(planted)) * (ends[0] != ends[1]))

    ids = np.array([f"AC{number:05}" for number in range(1, accounts + 1)])
    age = (random.rand(accounts) ** np.where(is_mule, 1.5, 1) * 3600).astype(int)
    nodes = {
        "id": ids,
        "name": [f"{word.title()} {number}" for number, word in enumerate(kind, 1)],
        "kind": kind,
        "region": random.choice(["north", "south", "east", "west"], accounts),
        "opened": np.datetime64("2024-12-31") - age,
        "balance": random.lognormal(7 + 1.2 * (kind != "personal"), 1.5).round(2),
        "watchlisted": np.where(watched, "yes", "no"),
        "outcome": np.where(is_mule, "mule", "ordinary"),
    }
    edges = {
        "payer": ids[ends[0, rows]],
        "payee": ids[ends[1, rows]],
        "amount": random.lognormal(4.5 + 0.5 * planted[rows], 1.4).round(2),
        "date": np.datetime64("2025-01-01") + random.randint(180, size=len(rows)),
        "ground_truth": planted[rows].astype(int),
    }
    return pd.DataFrame(nodes), pd.DataFrame(edges).sort_values("date", kind="stable", ignore_index=True)


def transfers(seed: int = 0, accounts: int = 8000) -> "Graph":
    # Imported here, so that the tables alone need no torch.
    from glassgraph.data.loading import load_graph

    graph = load_graph(*transfer_tables(seed, accounts), directed=True)
    if graph.reading:
        graph.reading.edge_table = "transfers"
    return replace(graph, name="transfers", warnings=())
