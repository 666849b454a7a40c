"""MOFCentroids against the same algorithm in NumPy, and its growth with rows. One thread."""

import warnings
from functools import partial

from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from benchmarks.multiobjective_numpy import Indexed, OneHot, mof_centroids
from benchmarks.tables import planted, public_set
from benchmarks.timing import best_time, print_table
from roughclust import metrics
from roughclust.exceptions import FitWarning
from roughclust.multiobjective import MOFCentroids

GENERATIONS = 40
FUZZINESS = 1.1


def against_numpy() -> None:
    X, truth, _ = public_set("mushroom")

    def compiled():
        model = MOFCentroids(
            2,
            fuzziness=FUZZINESS,
            init="random",
            max_iter=GENERATIONS,
            patience=GENERATIONS + 1,
            missing="level",
            n_jobs=1,
        )
        with warnings.catch_warnings(action="ignore", category=FitWarning):  # of max_iter
            model.fit(X)
        return model.labels_, model.cost_

    in_numpy = partial(mof_centroids, X, 2, FUZZINESS, GENERATIONS)
    calls = {
        "`MOFCentroids`": compiled,
        "NumPy, indexing and `bincount`": partial(in_numpy, Indexed),
        "NumPy, one-hot BLAS products": partial(in_numpy, OneHot),
    }
    results = {name: best_time(call) for name, call in calls.items()}
    ours = results["`MOFCentroids`"][0]
    print(f"mushroom: all rows, 20 solutions, {GENERATIONS} generations, encoding included\n")
    print_table(
        ["Implementation", "seconds", "times ours", "F", "purity"],
        [
            [
                name,
                f"{seconds:.3f}",
                f"{seconds / ours:.1f}",
                f"{cost:,.0f}",
                f"{metrics.accuracy(truth, labels, 'majority'):.3f}",
            ]
            for name, (seconds, (labels, cost)) in results.items()
        ],
    )


def growth() -> None:
    rows, first = [], None
    for n_rows in (100_000, 1_000_000):
        table = planted(n_rows)
        seconds, model = best_time(partial(MOFCentroids(10, n_jobs=1).fit, table.codes))
        first = first or seconds
        index = adjusted_rand_score(table.truth, model.labels_)
        rows.append([f"{n_rows:,}", f"{seconds:.2f}", f"{seconds / first:.1f}", f"{index:.3f}"])
    print("The planted table, 20 columns and 10 clusters, with the defaults\n")
    print_table(["Rows", "seconds", "growth", "ARI"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        against_numpy()
        growth()
