"""`payments`: generated payments between accounts, of which about one in twenty is fraud.

Most payments go to a payer's usual payees. A thief who has taken over an account sends several larger ones within
hours, to a collecting account that is used for some weeks. Honest payers also pay strangers, and in bursts.
"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from glassgraph.graph import Graph

_DAYS = 180
_USUAL_PAYEES = 4
_COLLECTING_DAYS = 30


def payment_table(seed: int = 0, accounts: int = 500, payments: int = 5000) -> pd.DataFrame:
    """Return about so many payments, in the order of time. A few accounts are paid far more often than the rest."""
    random = np.random.RandomState(seed)
    popularity = 0.1 + random.pareto(1.2, accounts)
    popularity /= popularity.sum()
    usual = random.choice(accounts, (accounts, _USUAL_PAYEES), p=popularity)

    # A sitting is one payer's payments within a few hours.
    sittings = round(payments / 1.3)
    is_theft = random.rand(sittings) < 0.025
    day = random.rand(sittings) * _DAYS
    payer = random.randint(accounts, size=sittings)
    collectors = random.randint(accounts, size=(_DAYS // _COLLECTING_DAYS + 2, max(accounts // 150, 1)))
    turn = random.randint(collectors.shape[1], size=sittings)
    collector = collectors[(day / _COLLECTING_DAYS + turn / collectors.shape[1]).astype(int), turn]

    rows = np.repeat(np.arange(sittings), random.geometric(np.where(is_theft, 0.35, 0.8)))
    is_fraud = is_theft[rows]
    payee = usual[payer[rows], random.randint(_USUAL_PAYEES, size=len(rows))]
    payee = np.where(random.rand(len(rows)) < 0.2, random.randint(accounts, size=len(rows)), payee)
    payee = np.where(is_fraud & (random.rand(len(rows)) < 0.8), collector[rows], payee)
    ids = np.array([f"AC{number:04}" for number in range(1, accounts + 1)])
    seconds = ((day[rows] + random.rand(len(rows)) / 8) * 86_400).astype(int)
    table = pd.DataFrame(
        {
            "payer": ids[payer[rows]],
            "payee": ids[payee],
            "time": np.datetime64("2025-01-01T00:00:00") + seconds,
            "amount": random.lognormal(4 + 0.9 * is_fraud, 1.1).round(2),
            "channel": np.where(random.rand(len(rows)) < np.where(is_fraud, 0.85, 0.5), "online", "branch"),
            "outcome": np.where(is_fraud, "fraud", "honest"),
        }
    )
    table = table[table["payer"] != table["payee"]].sort_values("time", kind="stable", ignore_index=True)
    table.insert(0, "id", [f"P{number}" for number in range(1, len(table) + 1)])
    return table


def payments(seed: int = 0) -> "Graph":
    from glassgraph.data.loading import load_graph

    graph = load_graph({"payments": payment_table(seed)}, items="edges", label="outcome", time="time", known_after="3d")
    return graph.replace(name="payments", warnings=())
