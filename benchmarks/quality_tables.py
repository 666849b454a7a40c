"""The tables of the quality benchmark: real ones, and planted families."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.tables import PublicSet, data_folder, descriptions, planted

ROWS = 2_000


def labelled(name: str, X: pd.DataFrame, truth: object) -> PublicSet:
    numeric = list(X.select_dtypes("number"))
    truth = pd.Series(truth)
    about = {"name": name, "n_classes": truth.nunique(), "numeric": numeric}
    return PublicSet(X, truth, about | {"categorical": [c for c in X if c not in numeric]})


def real_sets() -> list[PublicSet]:
    """Every labelled table of rows in the folder of public data, cut to 2,000 rows."""
    sets = []
    for about in [*descriptions().values(), *descriptions("corpus").values()]:
        if about["kind"] == "bags":
            continue
        types = dict.fromkeys(about["categorical"], str) | dict.fromkeys(about["numeric"], float)
        X = pd.read_csv(
            data_folder() / about["file"], dtype=types, keep_default_na=False, na_values=[""]
        )
        X = (X.sample(ROWS, random_state=0) if len(X) > ROWS else X).reset_index(drop=True)
        truth, X = X.pop("class"), X.loc[:, X.nunique() > 0]
        text = [name for name in about["categorical"] if name in X]
        sets.append(labelled(about["name"], X.astype(dict.fromkeys(text, "category")), truth))
    return sets


def _mixed(seed: int, k: int = 5, **settings: object) -> tuple[pd.DataFrame, np.ndarray]:
    """Hard enough that neither kind of column settles the clusters alone."""
    table = planted(ROWS, k, 8, 4, n_levels=5, keep=0.5, seed=seed, **settings)
    return table.mixed(), table.truth


def unequal_sizes(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    return _mixed(seed, shares=[0.65, 0.2, 0.08, 0.05, 0.02])


def noise_columns(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    X, truth = _mixed(seed)
    noise = planted(ROWS, 1, 30, 15, n_levels=4, keep=0, seed=seed + 1000)
    return X.join(noise.mixed().add_prefix("noise_")), truth


def signal_in_numbers(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    table = planted(ROWS, 5, 6, 6, n_levels=2, keep=0, seed=seed)
    return table._replace(numbers=table.numbers + table.means[table.truth] / 2).mixed(), table.truth


def skewed_numbers(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    X, truth = _mixed(seed)
    return X.assign(**np.exp(X.select_dtypes("number"))), truth


def outliers(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    X, truth = _mixed(seed)
    numbers = X.select_dtypes("number")
    is_wild = np.random.default_rng(seed).random(numbers.shape) < 0.01
    return X.assign(**numbers.mask(is_wild, numbers * 1000)), truth


def missing_cells(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    X, truth = _mixed(seed)
    return X.mask(np.random.default_rng(seed + 1000).random(X.shape) < 0.2), truth


def sparse_flags(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """No flag is the mode of any cluster."""
    rng = np.random.default_rng(seed)
    chances, truth = np.where(rng.random((5, 60)) < 0.15, 0.35, 0.02), rng.integers(5, size=ROWS)
    return pd.DataFrame(rng.random((ROWS, 60)) < chances[truth]).add_prefix("flag"), truth


def with_clusters(k: int) -> Callable[[int], tuple[pd.DataFrame, np.ndarray]]:
    def family(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
        table = planted(ROWS, k, 15, 5, keep=0.5, seed=seed)
        return table.mixed(), table.truth

    family.__name__ = f"{k}_clusters"
    return family


FAMILIES = {
    "unequal sizes": unequal_sizes,
    "45 noise columns": noise_columns,
    "levels are noise": signal_in_numbers,
    "skewed numbers": skewed_numbers,
    "1% wild numbers": outliers,
    "20% missing cells": missing_cells,
    "sparse flags": sparse_flags,
    **{f"k = {k}": with_clusters(k) for k in (2, 10, 25, 50)},
}
