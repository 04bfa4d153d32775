"""A generated bank, whose loans go bad for reasons that lie in other tables and in the past."""

import numpy as np
import pandas as pd

_TOWNS = ("Northgate", "Harbour", "Old Town", "Riverside", "Hillcrest", "Market Square", "Westfield", "Eastbrook")
_FIRST_DAY = np.datetime64("2021-01-01")
_DAYS = 1460


def bank_tables(accounts: int = 800, transactions_each: int = 40, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Return the tables `branches`, `accounts`, `transactions`, `cards` and `loans`, with a loan for each account.

    A loan tends to go bad if its account's balance fell low in the 90 days before it, if many of the account's
    transactions were fees, and if its instalment is high. What follows a loan gives its outcome away: only good
    borrowers get a card, and bad ones pay penalties.
    """
    random = np.random.RandomState(seed)
    branches = pd.DataFrame(
        {
            "branch_id": np.arange(1, len(_TOWNS) + 1),
            "name": _TOWNS,
            "staff": random.randint(4, 30, len(_TOWNS)),
        }
    )
    account_ids = np.arange(1, accounts + 1)
    opened = random.randint(_DAYS // 2, size=accounts)
    granted = opened + random.randint(240, 600, accounts)

    shape = (accounts, transactions_each)
    days = np.sort(opened[:, None] + random.rand(*shape) * (granted - opened + 90)[:, None], axis=1).astype(int)
    is_fee = random.rand(*shape) < random.beta(1, 6, accounts)[:, None]
    swings = random.normal(0, 0.25, shape).cumsum(1) * 0.6 + random.normal(0, 0.35, shape)
    balance = (random.lognormal(7.6, 0.4, accounts)[:, None] * np.exp(swings) - 300).round()
    amount = np.diff(balance, prepend=0)

    before = days < granted[:, None]
    lowest = np.where(before & (days >= granted[:, None] - 90), balance, 3000).min(1)
    fee_share = (is_fee & before).sum(1) / before.sum(1).clip(1)
    months = random.choice([12, 24, 36, 48], accounts)
    instalment = random.randint(50, 600, accounts)
    risk = 5 * np.exp(-lowest.clip(0) / 500) + 10 * fee_share + instalment / 250 - 5.6
    is_bad = 1.5 * risk + random.logistic(size=accounts) > 0

    kind = np.where(is_fee, "fee", np.where(amount > 0, "deposit", "payment"))
    kind = np.where(is_bad[:, None] & ~before, "penalty", kind)
    transactions = pd.DataFrame(
        {
            "account_id": account_ids.repeat(transactions_each),
            "date": _FIRST_DAY + days.ravel(),
            "kind": kind.ravel(),
            "amount": np.abs(amount).ravel().astype(int),
            "balance": balance.ravel().astype(int),
        }
    ).sort_values("date", kind="stable", ignore_index=True)
    transactions.insert(0, "transaction_id", np.arange(1, len(transactions) + 1))

    has_card = ~is_bad | (random.rand(accounts) < 0.2)
    is_early = is_bad | (random.rand(accounts) < 0.2)
    issued = np.where(is_early, opened + 30, granted + 30)
    return {
        "branches": branches,
        "accounts": pd.DataFrame(
            {
                "account_id": account_ids,
                "branch_id": random.choice(branches["branch_id"], accounts),
                "opened": _FIRST_DAY + opened,
                "plan": random.choice(["basic", "plus"], accounts),
            }
        ),
        "transactions": transactions,
        "cards": pd.DataFrame(
            {
                "card_id": np.arange(1, has_card.sum() + 1),
                "account_id": account_ids[has_card],
                "issued": _FIRST_DAY + issued[has_card],
            }
        ),
        "loans": pd.DataFrame(
            {
                "loan_id": [f"L{number}" for number in account_ids],
                "account_id": account_ids,
                "date": _FIRST_DAY + granted,
                "months": months,
                "instalment": instalment,
                "outcome": np.where(is_bad, "bad", "repaid"),
            }
        ),
    }
