"""The tables that benchmarks and tests share: planted clusters, and the public data sets."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Planted(NamedTuple):
    codes: np.ndarray  # int64 [row, column]
    numbers: np.ndarray
    truth: np.ndarray
    modes: np.ndarray
    means: np.ndarray

    def strings(self, dtype: Any = "str") -> pd.DataFrame:
        """The categorical columns as text."""
        names = np.array([f"level_{i}" for i in range(self.codes.max() + 1)], object)
        return pd.DataFrame(
            {f"c{j}": pd.Series(names[codes], dtype=dtype) for j, codes in enumerate(self.codes.T)}
        )

    def mixed(self) -> pd.DataFrame:
        return self.strings().assign(**{f"x{j}": x for j, x in enumerate(self.numbers.T)})


def planted(
    n_rows: int,
    k: int = 10,
    n_columns: int = 20,
    n_numbers: int = 0,
    *,
    n_levels: int = 10,
    keep: float = 0.6,
    shares: Any = None,
    seed: int = 0,
) -> Planted:
    """k random modes, each cell kept with chance `keep` and otherwise uniform.

    Numbers are unit-variance Gaussians around standard normal means.
    """
    rng = np.random.default_rng(seed)
    modes, means = rng.integers(n_levels, size=(k, n_columns)), rng.normal(size=(k, n_numbers))
    truth = rng.choice(k, n_rows, p=shares)
    codes = rng.integers(n_levels, size=(n_rows, n_columns))
    np.copyto(codes, modes[truth], where=rng.random(codes.shape, np.float32) < keep)
    return Planted(codes, means[truth] + rng.normal(size=(n_rows, n_numbers)), truth, modes, means)


class PublicSet(NamedTuple):
    X: pd.DataFrame
    truth: pd.Series
    about: dict[str, Any]  # name, kind, n_classes, categorical, numeric, origin


def data_folder() -> Path:
    if not os.environ.get("ROUGHCLUST_DATA"):
        raise SystemExit("Set ROUGHCLUST_DATA to the folder of public data sets.")
    return Path(os.environ["ROUGHCLUST_DATA"])


def descriptions(index: str = "datasets") -> dict[str, dict[str, Any]]:
    """The entries of datasets.json, or of corpus.json, in the folder of public data."""
    text = (data_folder() / f"{index}.json").read_text()
    return {about["name"]: about for about in json.loads(text)}


def grown(X: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    """Rows drawn again and again, each with a tenth of its cells from other rows."""
    rng = np.random.default_rng(0)
    rows = rng.integers(len(X), size=n_rows)

    def column(cells: pd.Series) -> pd.Series:
        donors = np.where(rng.random(n_rows) < 0.1, rng.integers(len(X), size=n_rows), rows)
        return cells.take(donors).reset_index(drop=True)

    return pd.DataFrame({name: column(X[name]) for name in X})


def public_set(name: str) -> PublicSet:
    about = descriptions().get(name) or descriptions("corpus")[name]
    table = pd.read_csv(data_folder() / about["file"])
    return PublicSet(table.drop(columns="class"), table["class"], about)
