"""How often `choose_k` over 2…8 finds a planted k. An argument sets the number of seeds."""

import sys
import warnings

import numpy as np

import roughclust as rc
from benchmarks.tables import planted
from benchmarks.timing import print_table
from examples.customers import make_customers
from roughclust import choose_k
from roughclust.exceptions import RoughclustWarning
from roughclust.multiobjective import MOFCentroids

N_ROWS, FIRST_SEED = 1000, 100
MODELS = [
    rc.KModes,
    rc.KPrototypes,
    rc.KRepresentatives,
    rc.LatentClass,
    rc.FuzzyKModes,
    rc.FuzzyCentroids,
    MOFCentroids,
]


def with_noise(X, rng):
    levels = {f"n{j}": rng.integers(2 + j % 4, size=len(X)).astype(str) for j in range(8)}
    return X.assign(**levels, z=rng.normal(size=len(X)))


def tables(seed):
    """Each table's name, and then the table and its planted k."""
    rng, customers = np.random.default_rng([seed, 1]), make_customers(N_ROWS, seed)[0]
    unequal = planted(N_ROWS, 4, 15, shares=[0.65, 0.2, 0.1, 0.05], seed=seed)
    plain = planted(N_ROWS, 3, 10, n_levels=5, keep=0.7, seed=seed)
    shuffled = customers.apply(lambda cells: cells.sample(frac=1, random_state=rng).array)
    return {
        "categorical": (planted(N_ROWS, 5, 12, seed=seed).strings(), 5),
        "mixed": (planted(N_ROWS, 6, 8, 5, seed=seed).mixed(), 6),
        "unequal": (unequal.strings(), 4),
        "noise columns": (with_noise(plain.strings(), rng), 3),
        "customers": (customers, 4),
        "independent": (shuffled, 1),
    }


def main(n_seeds):
    warnings.simplefilter("ignore", RoughclustWarning)
    draws = [tables(FIRST_SEED + i) for i in range(n_seeds)]

    def hits(model_type, name):
        cases = (draw[name] for draw in draws)
        return sum(choose_k(model_type(), X, range(2, 9)).best_k == k for X, k in cases)

    rows = [(kind.__name__, *(hits(kind, name) for name in draws[0])) for kind in MODELS]
    print(f"Right answers in {n_seeds} tables of {N_ROWS:,} rows each.\n")
    print_table(["model", *draws[0]], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2)
