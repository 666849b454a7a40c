"""The fuzzy methods as the papers write them. Tables are codes, and −1 is a gap."""

import numpy as np
import pandas as pd

from benchmarks.tables import planted

LEVELS = 4


def table(seed, n_rows=300, k=3, gaps=0.05):
    codes = planted(n_rows, k, 7, n_levels=LEVELS, keep=0.7, seed=seed).codes
    codes[np.random.default_rng(seed).random(codes.shape) < gaps] = -1
    return codes


def frame(codes):
    return pd.DataFrame(np.array([*"abcd", None])[codes]).add_prefix("c")


def one_hot(codes):
    """[row, column, level]"""
    return (codes[..., None] == np.arange(LEVELS)).astype(float)


def memberships(costs, f):
    u = np.empty(costs.shape)
    for i, row in enumerate(costs):
        if (row < 1e-12).any():
            u[i] = (row < 1e-12) / (row < 1e-12).sum()
        else:
            u[i] = [1 / ((cost / row) ** (1 / (f - 1))).sum() for cost in row]
    return u


def shares(codes, votes):
    """[cluster, column, level]"""
    counts = np.einsum("ic,ijv->cjv", votes, one_hot(codes))
    return counts / counts.sum(axis=2, keepdims=True)


def costs(method, codes, omega, column_weights=1.0):
    is_mode = one_hot(omega.argmax(axis=2))
    credit = {"huang": is_mode, "ng": is_mode * omega, "centroids": omega}[method]
    by_column = np.einsum("ijv,cjv->icj", one_hot(codes), 1 - credit)
    return (by_column * column_weights).sum(axis=2)


def separation(omega):
    return min(np.abs(a - b).sum() / 2 for i, a in enumerate(omega) for b in omega[:i])
