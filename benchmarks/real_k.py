"""How steady and how right `choose_k` is over 1…10 on the real tables, with three seeds.

A table has clear clusters if `LatentClass` at its number of classes has an ARI of at least 0.5.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import roughclust as rc
from benchmarks.quality_tables import real_sets
from benchmarks.timing import print_table

MOST_K = 10


def choices(model_type, data):
    n_classes = min(data.about["n_classes"], MOST_K)
    is_clear = adjusted_rand_score(data.truth, rc.LatentClass(n_classes).fit(data.X).labels_) >= 0.5
    for seed in range(3):
        choice = rc.choose_k(model_type(random_state=seed), data.X)
        ks = {
            "auto": choice.best_k,
            "silhouette": max(choice.table[1:], key=lambda c: c.silhouette).k,
        }
        if model_type is rc.LatentClass:
            ks["BIC"] = min(choice.table, key=lambda c: c.bic).k
        for criterion, k in ks.items():
            yield criterion, data.about["name"], k, n_classes, is_clear


def main(names):
    warnings.simplefilter("ignore")
    sets, rows = real_sets(), []
    for name in names:
        found = (row for data in sets for row in choices(getattr(rc, name), data))
        table = pd.DataFrame(found, columns=["criterion", "table", "k", "n_classes", "is_clear"])
        for criterion, own in table.groupby("criterion", sort=False):
            clear = own[own["is_clear"]]
            steady, errors = (
                own.groupby("table")["k"].agg(np.ptp) <= 1,
                clear["k"] - clear["n_classes"],
            )
            shares = steady, errors.abs() <= 1, errors == 0, own["k"] == 2, own["k"] == 1
            rows.append([name, criterion, *(f"{share.mean():.0%}" for share in shares)])
    n_two = sum(data.about["n_classes"] == 2 for data in sets)
    print(f"{len(sets)} tables: {n_two} of two classes, {clear['table'].nunique()} clear\n")
    header = "seeds agree within one", "clear: within one", "clear: exact", "picks 2", "picks 1"
    print_table(["model", "criterion", *header], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or ["LatentClass", "KPrototypes", "KModes"])
