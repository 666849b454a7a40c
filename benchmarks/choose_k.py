"""The time of `choose_k` over 2…10 on a million rows, in single fits of the planted k."""

import roughclust as rc
from benchmarks.tables import planted
from benchmarks.timing import best_time, print_table
from roughclust import choose_k

N_ROWS, PLANTED_K = 1_000_000, 6


def compare(model_type, name, X):
    fit, _ = best_time(lambda: model_type(PLANTED_K).fit(X))
    search, choice = best_time(lambda: choose_k(model_type(), X, range(2, 11)), repeats=3)
    times = f"{fit:.3f}", f"{search:.2f}", f"{search / fit:.1f}"
    return model_type.__name__, name, *times, choice.best_k


def main():
    table = planted(N_ROWS, PLANTED_K, n_numbers=10)
    integers, strings, mixed = table.codes, table.strings(), table.mixed()
    rows = [
        compare(rc.KModes, "integers", integers),
        compare(rc.KModes, "strings", strings),
        compare(rc.KPrototypes, "mixed", mixed),
        compare(rc.KRepresentatives, "strings", strings),
        compare(rc.KRepresentatives, "mixed", mixed),
        compare(rc.LatentClass, "strings", strings),
        compare(rc.LatentClass, "mixed", mixed),
        compare(rc.FuzzyKModes, "integers", integers),
        compare(rc.FuzzyCentroids, "integers", integers),
    ]
    print(f"{N_ROWS:,} rows, {PLANTED_K} planted clusters. The target is at most 20 fits.\n")
    print_table(["model", "table", "one fit (s)", "choose_k (s)", "in fits", "best_k"], rows)


if __name__ == "__main__":
    main()
