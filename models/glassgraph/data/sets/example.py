"""Generated tables to try the product on."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from glassgraph.data.sets.bank import bank_tables
from glassgraph.data.sets.payments import payment_table
from glassgraph.data.sets.planted_molecules import molecule_table
from glassgraph.data.sets.shop import shop_tables
from glassgraph.data.sets.transfers import transfer_tables
from glassgraph.errors import NotFoundError, choices

_TRADES = ("Bakery", "Bookshop", "Café", "Florist", "Grocer")
_SHOPS = 400


def example_tables(kind: str = "shops") -> dict[str, str]:
    """Return the files of an example, by name, as CSV."""
    kinds: dict[str, Callable[[], dict[str, pd.DataFrame]]] = {
        "shops": town_tables,
        "transfers": lambda: dict(zip(("accounts.csv", "transfers.csv"), transfer_tables(), strict=True)),
        "payments": lambda: {"payments.csv": payment_table()},
        "molecules": lambda: {"molecules.csv": molecule_table()},
        "database": lambda: {f"{name}.csv": table for name, table in bank_tables().items()},
        "orders": lambda: {f"{name}.csv": table for name, table in shop_tables().items()},
    }
    if kind not in kinds:
        raise NotFoundError(f"There is no example {kind!r}. {choices(kind, kinds)}")
    return {name: table.to_csv(index=False, lineterminator="\n") for name, table in kinds[kind]().items()}


def town_tables(seed: int = 0) -> dict[str, pd.DataFrame]:
    """Shops, and which of them share customers.

    A shop does well if the shops that it shares customers with are busy, if its rent is moderate, and if it delivers.
    """
    random = np.random.RandomState(seed)
    places = random.rand(_SHOPS, 2)
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort()[:, :4]
    pairs = sorted({(min(own, other), max(own, other)) for own, *others in nearest.tolist() for other in others})
    trade = random.choice(_TRADES, _SHOPS)
    delivers = random.rand(_SHOPS) < 0.4
    visitors = (250 + 110 * np.sin(7 * places[:, 0]) * np.cos(5 * places[:, 1]) + random.normal(0, 70, _SHOPS)).clip(20)
    rent = random.uniform(12, 48, _SHOPS).round(2)
    merit = visitors[nearest].mean(1) / 45 - np.maximum(rent - 32, 0) / 7 + 0.6 * delivers
    score = merit + random.normal(0, 0.15, _SHOPS)
    tier = np.searchsorted(np.quantile(score, [0.25, 0.65]), score)
    ids = np.array([f"S{number:03}" for number in range(1, _SHOPS + 1)])
    shops = pd.DataFrame(
        {
            "id": ids,
            "name": [f"{kind} {number}" for number, kind in enumerate(trade, 1)],
            "trade": trade,
            "visitors a day": visitors.round().astype(int),
            "rent per m²": rent,
            "delivers": np.where(delivers, "yes", "no"),
            "opened": np.datetime64("2012-01-01") + random.randint(4000, size=_SHOPS),
            "outcome": np.array(["closed", "steady", "growing"])[tier],
        }
    )
    links = pd.DataFrame(ids[np.array(pairs)], columns=["source", "target"])
    return {"shops-nodes.csv": shops, "shops-edges.csv": links}
