"""A generated shop, whose customers drift away. It has no label: that comes from a question about the future."""

import numpy as np
import pandas as pd

_FIRST_DAY = np.datetime64("2022-01-01")
_WEEKS = 156


def shop_tables(customers: int = 800, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Return the tables `customers`, `orders` and `complaints`, over three years.

    Each customer orders at a pace of its own until it leaves, which late deliveries and complaints make likelier.
    """
    random = np.random.RandomState(seed)
    ids = np.array([f"C{number}" for number in range(1, customers + 1)])
    joined = np.sort(random.randint(_WEEKS - 8, size=customers))
    pace = random.beta(2, 7, customers)
    lateness = random.beta(1, 5, customers)
    basket = random.lognormal(3.6, 0.5, customers)

    stays = np.ones(customers, dtype=bool)
    annoyance = np.zeros(customers)
    orders = []
    complaints = []
    for week in range(_WEEKS):
        days = _FIRST_DAY + 7 * week + random.randint(7, size=customers)
        buys = stays & (joined < week) & (random.rand(customers) < pace)
        is_late = buys & (random.rand(customers) < lateness)
        complains = is_late & (random.rand(customers) < 0.5)
        amount = (basket * random.lognormal(0, 0.3, customers)).round(2)
        delivery = np.where(is_late, "late", "on time")
        orders.append(pd.DataFrame({"customer_id": ids, "date": days, "amount": amount, "delivery": delivery})[buys])
        complaints.append(pd.DataFrame({"customer_id": ids, "date": days})[complains])
        annoyance = 0.9 * annoyance + is_late + 2 * complains
        stays &= (joined >= week) | (random.rand(customers) > 0.003 + 0.025 * annoyance)
    return {
        "customers": pd.DataFrame({"customer_id": ids, "joined": _FIRST_DAY + 7 * joined}),
        "orders": _numbered(orders, "order_id"),
        "complaints": _numbered(complaints, "complaint_id"),
    }


def _numbered(weeks: list[pd.DataFrame], id_column: str) -> pd.DataFrame:
    rows = pd.concat(weeks).sort_values("date", kind="stable", ignore_index=True)
    rows.insert(0, id_column, np.arange(1, len(rows) + 1))
    return rows
