"""Objects of many records: the IC2SACMD paper's comparison, planted baskets, and scaling.

python -m benchmarks.bags [paper] [baskets] [scaling]
"""

import sys
import time
import timeit
import tracemalloc
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from benchmarks.tables import public_set
from benchmarks.timing import print_table
from roughclust import LatentClass, MatrixKModes, metrics

SETS = ["musk1", "mutagenesis1", "mutagenesis2", "elephant", "tiger", "ucsb_breast", "component"]
METHODS = {"IC2SACMD": "ic2sacmd", "random": "random", "Cao": "cao", "Bai": "bai", "auto": "auto"}
MEASURES = ["AC", "PR", "RE", "ARI", "NMI"]
SEEDS = 30
# Our copy of the paper lacks its table of results. Its text gives these differences in accuracy.
PUBLISHED_GAINS = [
    ("mutagenesis2", "random", 0.22),
    ("ucsb_breast", "random", 0.05),
    ("component", "Bai", -0.02),
]
SHOPS: dict[str, dict[str, Any]] = {
    "30 items a segment": {"n_liked": 30},
    "100 items a segment": {},
    "600 items a segment": {"n_liked": 600},
    "6 records a basket": {"length": 6},
    "40% best sellers": {"n_liked": 300, "keep": 0.6, "skew": 1},
    "segments of 60% to 3%": {"shares": [0.6, 0.2, 0.1, 0.07, 0.03]},
    "20 segments": {"k": 20},
    "with a random quantity and weekday": {"noise": True},
}


def baskets(
    n_baskets: int,
    k: int = 5,
    n_items: int = 5000,
    *,
    n_liked: int = 100,
    length: int = 20,
    keep: float = 0.8,
    skew: float = 0.0,
    shares: Any = None,
    noise: bool = False,
    seed: int = 0,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Shuffled purchases, `length` a customer on average, and each customer's segment.

    With chance `keep` an item is one that the segment likes. Otherwise it is any item, with a
    chance that falls as its rank to the power `skew`.
    """
    rng = np.random.default_rng(seed)
    truth = rng.choice(k, n_baskets, p=shares)
    liked = np.array([rng.choice(n_items, n_liked, replace=False) for _ in range(k)])
    owners = rng.permutation(np.repeat(range(n_baskets), 1 + rng.poisson(length - 1, n_baskets)))
    n, popularity = len(owners), np.arange(1.0, n_items + 1) ** -skew
    own = liked[truth[owners], rng.integers(n_liked, size=n)]
    common = rng.choice(n_items, n, p=popularity / popularity.sum())
    table = pd.DataFrame({"customer": owners, "item": np.where(rng.random(n) < keep, own, common)})
    if noise:
        table = table.assign(quantity=rng.geometric(0.6, n), weekday=rng.integers(7, size=n))
    return table, truth


def paper_set(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """A set as the paper prepares it: ten equal bins over each column's range, but for musk1."""
    X, classes, about = public_set(name)
    cells = X[about["numeric"]]
    if name != "musk1":
        unit = ((cells - cells.min()) / (cells.max() - cells.min())).fillna(0)
        cells = (unit * 10).astype("uint8").clip(upper=9)
    return pd.concat([X["bag"], cells], axis=1), classes.groupby(X["bag"]).first().to_numpy()


def measures(truth: np.ndarray, labels: np.ndarray) -> list[float]:
    matched = metrics.accuracy, metrics.precision, metrics.recall
    return [m(truth, labels) for m in (*matched, adjusted_rand_score, normalized_mutual_info_score)]


def paper_comparison() -> None:
    """Print Tian, Cao and Yu's comparison of starts, and their claims beside our figures."""
    scores = {}
    for name in SETS:
        X, truth = paper_set(name)
        for method, init in METHODS.items():
            is_random = init == "random"
            model = MatrixKModes(2, group="bag", init=init, n_init=1 if is_random else "auto")
            fits = (
                model.set_params(random_state=s).fit(X) for s in range(SEEDS if is_random else 1)
            )
            scores[name, method] = np.mean([measures(truth, fit.labels_) for fit in fits], axis=0)
    print(f"k-mw-modes by start; one-to-one matching; random is the mean of {SEEDS} seeds\n")
    rows = [(*key, *(f"{x:.3f}" for x in row)) for key, row in scores.items()]
    for method in METHODS:
        means = np.mean([scores[name, method] for name in SETS], axis=0)
        rows.append(("mean", method, *(f"{x:.3f}" for x in means)))
    print_table(["set", "start", *MEASURES], rows)

    claims = [
        (
            f"AC of IC2SACMD minus {rival} on {name}",
            f"{gain:+.2f}",
            f"{scores[name, 'IC2SACMD'][0] - scores[name, rival][0]:+.3f}",
        )
        for name, rival, gain in PUBLISHED_GAINS
    ]
    for rival, published in (("random", 7), ("Cao", 7), ("Bai", 6)):
        wins = sum(scores[name, "IC2SACMD"][0] > scores[name, rival][0] for name in SETS)
        claims.append((f"sets on which IC2SACMD has a higher AC than {rival}", published, wins))
    print_table(["claim", "published", "measured"], claims)


def basket_recovery(n_seeds: int = 10) -> None:
    print(f"ARI on 2,000 planted baskets from 5,000 items; mean (least) of {n_seeds} seeds\n")
    rows = []
    for name, shop in SHOPS.items():
        scores = np.zeros((n_seeds, 4))
        for seed in range(n_seeds):
            X, truth = baskets(2000, seed=seed, **shop)
            models = [MatrixKModes(init=init) for init in ("auto", "random", "ic2sacmd")]
            for i, model in enumerate([LatentClass(), *models]):
                model.set_params(n_clusters=truth.max() + 1, group="customer")
                scores[seed, i] = adjusted_rand_score(truth, model.fit(X).labels_)
        rows.append([name, *(f"{s.mean():.2f} ({s.min():.2f})" for s in scores.T)])
    print_table(["baskets", "LatentClass", "MatrixKModes", "random, best of 10", "ic2sacmd"], rows)


def scaling() -> None:
    print("Fits of shuffled baskets (20 records each, 5,000 items), in CPU seconds on one thread\n")
    tables = [baskets(n_records // 20) for n_records in (10**6, 10**7)]
    rows = []
    for ids, init in (("integers", "auto"), ("text", "auto"), ("integers", "ic2sacmd")):
        seconds, peaks = [], []
        for X, _ in tables:
            table = X.astype("str") if ids == "text" else X
            fit = partial(MatrixKModes(5, group="customer", init=init, n_jobs=1).fit, table)
            seconds.append(min(timeit.repeat(fit, timer=time.process_time, repeat=3, number=1)))
            tracemalloc.start()
            fit()
            peaks.append(f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}")
            tracemalloc.stop()
        times = [f"{s:.2f}" for s in seconds]
        rows.append([ids, init, *times, f"{seconds[1] / seconds[0]:.1f}×", *peaks])
    header = ["1M records, s", "10M records, s", "growth", "1M, peak MB", "10M, peak MB"]
    print_table(["ids and items", "init", *header], rows)


if __name__ == "__main__":
    PARTS = {"paper": paper_comparison, "baskets": basket_recovery, "scaling": scaling}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
