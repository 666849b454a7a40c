"""Outlier scores beside an isolation forest, with one class of each real table thinned to 2%."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import roughclust as rc
from benchmarks.quality_tables import real_sets
from benchmarks.tables import PublicSet
from benchmarks.timing import print_table


def thinned(data: PublicSet) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """The smallest class, and each of the two largest, in turn."""
    X, classes, _ = data
    by_size = classes.value_counts().index
    for seed, odd in enumerate(dict.fromkeys([by_size[-1], by_size[1], by_size[0]])):
        rng, rest = np.random.default_rng(seed), np.flatnonzero(classes != odd)
        kept = rng.permutation(np.flatnonzero(classes == odd))[: max(2, round(len(rest) / 49))]
        rows = rng.permutation(np.append(rest, kept))
        if len(rest) >= 30:
            yield X.iloc[rows].reset_index(drop=True), (classes.iloc[rows] == odd).to_numpy()


def scores(X: pd.DataFrame, k: int) -> dict[str, np.ndarray]:
    one_hot = pd.get_dummies(X).astype(float)
    one_hot = one_hot.fillna(one_hot.mean()).fillna(0)
    latent = rc.LatentClass(k).fit(X)
    return {
        "`LatentClass`": latent.outlier_scores(X),
        "`KPrototypes`": rc.KPrototypes(k).fit(X).outlier_scores(X),
        "`KModes`": rc.KModes(k).fit(X).outlier_scores(X),
        "minus `score_samples`": -latent.score_samples(X),
        "isolation forest": -IsolationForest(random_state=0).fit(one_hot).score_samples(one_hot),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    found = pd.DataFrame(
        {
            name: roc_auc_score(is_odd, own)
            for name, own in scores(X, data.about["n_classes"]).items()
        }
        | {"table": data.about["name"]}
        for data in real_sets()
        for X, is_odd in thinned(data)
    )
    by_table = found.groupby("table").mean()
    leads = by_table.sub(by_table["isolation forest"], axis=0)
    print(f"{len(by_table)} tables, {len(found)} thinned classes; k is the number of classes\n")
    rows = [
        (name, f"{by_table[name].mean():.3f}", f"{own.mean():+.3f} ± {own.sem():.3f}")
        for name, own in leads.items()
    ]
    print_table(["score", "mean AUC", "lead, and its standard error"], rows)
