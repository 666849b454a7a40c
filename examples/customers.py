"""A made-up customer table with planted segments, as messy as one out of a warehouse.

`python examples/customers.py customers.csv` writes one.
"""

import sys

import numpy as np
import pandas as pd

# Each row is one segment's usual value, or the middle of its numbers.
SEGMENTS = pd.DataFrame(
    [
        ("families", 0.38, "store", "Standard", "debit card", "North", 101, 1, 42, 52e3, 5, 2000),
        ("students", 0.28, "app", "Free", "wallet", "East", 205, 0, 23, 14e3, 12, 300),
        ("managers", 0.21, "web", "Premium", "credit card", "West", 310, 0, 38, 115e3, 8, 1000),
        ("retirees", 0.13, "phone", "Basic", "invoice", "South", 412, 1, 69, 29e3, 2, 3400),
    ],
    columns=[
        *("name", "share", "channel", "plan", "payment", "region", "store", "newsletter"),
        *("age", "income", "visits", "days_as_customer"),
    ],
)
_USUAL_SHARE = 0.75


def make_customers(
    n: int = 2000, seed: int = 0, *, gaps: float = 0.04, shares: list[float] | None = None
) -> tuple[pd.DataFrame, np.ndarray]:
    """`n` customers, and the segment of each as a row number of `SEGMENTS`.

    `customer_id` and `email` are identifiers, `store` is an integer code, `browser` is noise, and
    `income` has a heavy tail. Every seed draws from the same four segments.

    Args:
        gaps: The share of missing cells in `plan`, `region`, `newsletter`, `age`, `income` and
            `joined`.
        shares: Each segment's share of the customers, in place of the usual ones.
    """
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(SEGMENTS), n, p=SEGMENTS["share"] if shares is None else shares)
    own = SEGMENTS.iloc[truth].reset_index(drop=True)

    def usually(column: str) -> pd.Series:
        return own[column].where(rng.random(n) < _USUAL_SHARE, rng.choice(SEGMENTS[column], n))

    ids = 100_000 + rng.permutation(n)
    windfall = np.where(rng.random(n) < 0.01, 10 * (1 + rng.pareto(1.5, n)), 1)
    days = np.abs(rng.normal(own["days_as_customer"], 350)).round()
    table = pd.DataFrame(
        {
            "customer_id": ids,
            "email": [f"customer{number}@example.com" for number in ids],
            "channel": usually("channel"),
            "plan": usually("plan"),
            "payment": usually("payment"),
            "region": usually("region").astype("category"),
            "browser": rng.choice(["Chrome", "Safari", "Firefox"], n, p=[0.6, 0.3, 0.1]),
            "store": usually("store"),
            "newsletter": usually("newsletter").astype("boolean"),
            "age": pd.array(rng.normal(own["age"], 5).clip(18).round(), "Int64"),
            "income": (own["income"] * rng.lognormal(0, 0.3, n) * windfall).round(2),
            "visits": rng.poisson(own["visits"]),
            "joined": pd.Timestamp("2025-01-01") - pd.to_timedelta(days, unit="D"),
        }
    )
    for column in ("plan", "region", "newsletter", "age", "income", "joined"):
        table[column] = table[column].mask(rng.random(n) < gaps)
    return table, truth


if __name__ == "__main__":
    make_customers()[0].to_csv(sys.argv[1] if len(sys.argv) > 1 else sys.stdout, index=False)
