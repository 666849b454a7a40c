"""The papers' weights and seeders, against the same steps in pandas and SciPy."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import roughclust as rc
from benchmarks.tables import planted, public_set
from benchmarks.timing import best_time, print_table

TILE = 500


def ini_weight_in_pandas(X, k):
    def entropy(columns):
        shares = X.groupby(columns, sort=False).size().to_numpy() / len(X)
        return -(shares * np.log2(shares)).sum(), len(shares)

    whole, n_blocks = entropy(list(X))
    rests = [entropy([c for c in X if c != name]) for name in X]
    weights = np.array([2 / 2.4 if n == n_blocks else 2 - rest / whole for rest, n in rests])
    density = (
        np.column_stack([c.map(c.value_counts(normalize=True)) for _, c in X.items()]) @ weights
    )
    cells, seeds, nearest = X.to_numpy(), [density.argmax()], np.inf
    while len(seeds) < k:
        nearest = np.minimum(nearest, (cells != cells[seeds[-1]]) @ weights)
        seeds.append((density * nearest).argmax())
    return seeds


def ikp_odd_in_scipy(codes, numbers, weights, k, is_tuned):
    """Given the weights. Plain, it calls weighted `cdist` for both of the paper's distances.

    Tuned, it scales the numbers first and answers `dis` from block sizes, as roughclust does.
    """
    of_codes, of_numbers = np.split(weights, [codes.shape[1]])
    unit = (numbers - numbers.min(axis=0)) / np.ptp(numbers, axis=0)
    points, tiles = (
        unit * np.sqrt(of_numbers),
        [slice(i, i + TILE) for i in range(0, len(unit), TILE)],
    )

    def numeric(tile):
        return cdist(points[tile], points) if is_tuned else cdist(unit[tile], unit, w=of_numbers)

    means = np.concatenate([numeric(tile).mean(axis=1) for tile in tiles])
    outlying = np.concatenate([(numeric(tile) > means.mean()).mean(axis=1) for tile in tiles])
    if is_tuned:
        _, blocks, sizes = np.unique(codes, axis=0, return_inverse=True, return_counts=True)
        outlying += 1 - sizes[blocks] / len(codes)
    for tile in [] if is_tuned else tiles:
        mismatches = cdist(codes[tile], codes, "hamming", w=of_codes) * of_codes.sum()
        outlying[tile] += (mismatches > 0.55).mean(axis=1)
    shares = np.column_stack([np.bincount(column)[column] for column in codes.T]) / len(codes)
    density = means.mean() / (means + means.mean()) + shares @ of_codes / len(of_codes)
    seeds, total, b = [outlying.argmin()], 0, np.sqrt(outlying) - 0.1 * density
    while len(seeds) < k:
        total += cdist(points[seeds[-1:]], points)[0] + (codes != codes[seeds[-1]]) @ of_codes
        d = total / len(seeds)
        scores = d - b + d / (1 + b)
        scores[seeds] = -np.inf
        seeds.append(scores.argmax())
    return seeds


def steps():
    X, small = pd.DataFrame(planted(1_000_000).codes), planted(20_000, n_numbers=10)
    mixed = small.mixed()
    weights = rc.NeighborhoodWeighting().fit(mixed).weights_

    def ini_weight():
        rc.EntropyWeighting(n_jobs=1).fit(X)
        return rc.IniWeight(n_jobs=1).select(X, 10)

    ikp_odd = partial(rc.IKPODD(exact=True, n_jobs=1).select, mixed, 10)
    in_scipy = partial(ikp_odd_in_scipy, small.codes, small.numbers, weights, 10)
    rows = []
    for name, own, plain in [
        (
            "EntropyWeighting and IniWeight, 1,000,000 rows",
            ini_weight,
            partial(ini_weight_in_pandas, X, 10),
        ),
        ("exact IKPODD, 20,000 rows, weighted `cdist`", ikp_odd, partial(in_scipy, is_tuned=False)),
        (
            "the same, with roughclust's shortcuts in SciPy",
            ikp_odd,
            partial(in_scipy, is_tuned=True),
        ),
    ]:
        (ours, seeds), (theirs, expected) = best_time(own), best_time(plain)
        assert list(seeds) == list(expected)
        rows.append([name, f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.0f}×"])
    print_table(["step", "seconds", "in pandas or SciPy", "ratio"], rows)

    table, rows = planted(1_000_000, n_numbers=10), []
    for kind, X in {"mixed": table.mixed(), "numbers only": pd.DataFrame(table.numbers)}.items():
        for name, call in {
            "NeighborhoodWeighting": rc.NeighborhoodWeighting(n_jobs=1).fit,
            "IKPODD": partial(rc.IKPODD(n_jobs=1).select, n_clusters=10),
        }.items():
            tenth, whole = (best_time(partial(call, X[:n]), budget=5)[0] for n in (100_000, None))
            rows.append(
                [f"{name}, {kind}", f"{tenth:.3f}", f"{whole:.3f}", f"{whole / tenth:.1f}×"]
            )
    X, select = table.codes, partial(rc.IniWeight(n_jobs=1).select, n_clusters=10)
    tenth, whole = (best_time(partial(select, X[:n]), 15)[0] for n in (100_000, None))
    rows.append(["IniWeight", f"{tenth:.3f}", f"{whole:.3f}", f"{whole / tenth:.1f}×"])
    print_table(["seconds at defaults", "100,000 rows", "1,000,000 rows", "growth"], rows)

    weighing = best_time(partial(rc.EntropyWeighting().fit, X))[0]
    noise, rows = np.random.default_rng(0).integers(2, size=len(X)), []
    for name, decision in {"the planted clusters": table.truth, "a coin": noise}.items():
        seconds = best_time(partial(rc.rough.reducts, X, decision, method="greedy"))[0]
        rows.append([name, f"{seconds:.2f}", f"{seconds / weighing:.1f}"])
    print_table(["greedy reduct of 1,000,000 rows", "seconds", "in entropy weightings"], rows)


def sampling():
    table, rows = planted(50_000, n_numbers=10), []
    tables = {"adult": public_set("adult").X, "planted, mixed": table.mixed()}
    for name, X in (tables | {"planted, numbers only": table.numbers}).items():
        weights = [rc.NeighborhoodWeighting(exact=exact).fit(X).weights_ for exact in (True, False)]
        exact, sampled = (rc.IKPODD(exact=exact).score_rows(X) for exact in (True, False))
        errors = np.abs(weights[0] - weights[1])
        rows.append(
            [
                name,
                f"{np.median(errors):.4f} / {errors.max():.3f}",
                f"{abs(sampled.mean_numeric_distance / exact.mean_numeric_distance - 1):.2%}",
                f"{np.abs(exact.density - sampled.density).mean():.4f}",
                f"{np.abs(exact.outlier_factor - sampled.outlier_factor).mean():.4f}",
            ]
        )
    header = ["error of the sample", "weights, median / most", "mean distance", "density"]
    print_table([*header, "outlier factor"], rows)
