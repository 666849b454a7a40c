"""The tasks on which `benchmarks.ablation` judges a rule.

A task takes the seed of its fits, and returns one score for each of its tables. Higher is better.
The tables are the same at every seed.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import roughclust as rc
from benchmarks import planted_k, quality_tables
from benchmarks.bags import SHOPS, baskets
from benchmarks.outliers import thinned
from benchmarks.tables import grown, planted

Labelled = tuple[pd.DataFrame, np.ndarray]  # a table, and each row's true class
Generator = Callable[[int], Labelled]

SEEDS, OTHER_SEEDS = (0, 1), (2, 3)
N_PLANTED = 6  # tables of each planted kind
N_ROWS = 1_500


class Task(NamedTuple):
    """`prepare` makes and caches the tables beforehand, so that they do not count in the time."""

    name: str
    scores: Callable[[int], list[float]]
    prepare: Callable[[], object] = list


@cache
def real_tables() -> list[Labelled]:
    return [(data.X, pd.factorize(data.truth)[0]) for data in quality_tables.real_sets()]


@cache
def planted_tables(generate: Generator) -> list[Labelled]:
    return [generate(number) for number in range(N_PLANTED)]


def tables_of(generate: Generator | None) -> list[Labelled]:
    return real_tables() if generate is None else planted_tables(generate)


# Planted tables for the reading rules


def faint_clusters(number: int) -> tuple[np.random.Generator, pd.DataFrame, np.ndarray]:
    """Return a table whose three clusters are faint enough for one bad column to matter."""
    table = planted(N_ROWS, 3, 5, 3, n_levels=3, keep=0.5, seed=number)
    return np.random.default_rng([number, 1]), table.mixed(), table.truth


def gap_codes(number: int) -> Labelled:
    rng, X, truth = faint_clusters(number)
    numbers = X.select_dtypes("number")
    return X.assign(**numbers.mask(rng.random(numbers.shape) < 0.06, -999)), truth


def gap_codes_and_a_stray(number: int) -> Labelled:
    X, truth = gap_codes(number)
    X.loc[0, ["x0", "x1", "x2"]] = -5000
    return X, truth


def integer_codes(number: int, name: str = "c{}") -> Labelled:
    table = planted(N_ROWS, 4, 6, n_levels=15, keep=0.5, seed=number)
    return pd.DataFrame(table.codes, columns=map(name.format, range(6))), table.truth


def few_codes_in_few_rows(number: int) -> Labelled:
    """The jump test has too little evidence here to tell that these are codes."""
    table = planted(150, 4, 8, n_levels=5, keep=0.6, seed=number)
    return pd.DataFrame(table.codes).add_prefix("c"), table.truth


def named_codes(number: int) -> Labelled:
    return integer_codes(number, "c{}_code")


def identifiers(number: int) -> Labelled:
    rng, X, truth = faint_clusters(number)
    counters = {f"row{j}": np.arange(N_ROWS) + j for j in range(2)}
    names = [f"person {i}" for i in rng.permutation(N_ROWS)]
    return X.assign(**counters, who=names, ref=rng.choice(10**9, N_ROWS) + 10**9), truth


def long_tails(number: int) -> Labelled:
    rng, X, truth = faint_clusters(number)
    return X.assign(**{f"town{j}": [f"t{v}" for v in rng.zipf(1.3, N_ROWS)] for j in (0, 1)}), truth


def ticks(number: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(number)
    truth = rng.integers(3, size=N_ROWS)
    return rng.random((N_ROWS, 12)) < np.where(np.arange(12) % 3 == truth[:, None], 0.7, 0.1), truth


def tick_boxes(number: int) -> Labelled:
    is_ticked, truth = ticks(number)
    return pd.DataFrame(np.where(is_ticked, "Yes", None)).add_prefix("box"), truth


def several_answers(number: int) -> Labelled:
    is_ticked, truth = ticks(number)
    answers = np.array(list("abcdefghijkl"))
    return pd.DataFrame({"tools": [";".join(answers[row]) for row in is_ticked]}), truth


def respelt_levels(number: int) -> Labelled:
    """Half of the rows come from a system that writes in capitals."""
    rng, X, truth = faint_clusters(number)
    is_upper = rng.random(N_ROWS) < 0.5
    text = X.select_dtypes(exclude="number")
    return X.assign(**text.apply(lambda cells: cells.mask(is_upper, cells.str.upper()))), truth


def copied_noise(number: int) -> Labelled:
    rng, X, truth = faint_clusters(number)
    noise = rng.choice(list("abc"), N_ROWS)
    return X.assign(**{f"copy{j}": np.char.add(noise, str(j)) for j in range(5)}), truth


def copied_numbers(number: int) -> Labelled:
    """Correlated numbers, of which one comes again in three other units."""
    X, truth = correlated_numbers(number)
    return X.assign(**{f"copy{j}": X["x0"] * j for j in (2, 3, 4)}), truth


def ratings(number: int, n_items: int = 12, n_rows: int = 150, shift: float = 1.6) -> Labelled:
    rng = np.random.default_rng(number)
    truth = rng.integers(2, size=n_rows)
    answers = np.rint(rng.normal(4 + shift * (truth[:, None] - 0.5), 2, (n_rows, n_items)))
    return pd.DataFrame(answers.clip(0, 9)).add_prefix("q"), truth


def worded_ratings(number: int) -> Labelled:
    X, truth = ratings(number)
    words = np.array(["Never", "Rarely", "Sometimes", "Often", "Always"])
    return X.apply(lambda answers: words[answers.astype(int) // 2]), truth


def dummies(number: int) -> Labelled:
    rng, X, truth = faint_clusters(number)
    noise = pd.DataFrame({name: rng.choice(list("abc"), N_ROWS) for name in ("plan", "region")})
    return X.join(pd.get_dummies(noise)), truth


def two_ratings(number: int) -> Labelled:
    return ratings(number, n_items=2, n_rows=N_ROWS, shift=5)


# Planted tables for scaling and search


def far_group(number: int) -> Labelled:
    rng = np.random.default_rng(number)
    truth = rng.choice(3, 10_000, p=[0.6, 0.398, 0.002])
    centres = np.array([[0, 0], [5, 5], [40, 0]])
    return pd.DataFrame(centres[truth] + rng.normal(size=(10_000, 2))), truth


def far_segments(number: int) -> Labelled:
    """Two segments of 4% each lie beyond the 90th percentile, at different distances."""
    rng = np.random.default_rng(number)
    truth = rng.choice(3, N_ROWS, p=[0.92, 0.04, 0.04])
    return pd.DataFrame(np.array([[0], [20], [40]])[truth] + rng.normal(size=(N_ROWS, 2))), truth


def options_with_commas(number: int) -> Labelled:
    """A question of noise allows several answers, and one of its options is a list itself."""
    rng, X, truth = faint_clusters(number)
    options = np.array(["Radio", "Email", "Blogs, forums, chats, groups, feeds", "Post", "Shops"])
    is_ticked = rng.random((N_ROWS, len(options))) < 0.5
    return X.assign(news=[", ".join(options[row]) or None for row in is_ticked]), truth


def rare_amounts(number: int) -> Labelled:
    """Three noise columns are zero but in one row of fifty."""
    rng, X, truth = faint_clusters(number)
    amounts = rng.lognormal(size=(3, N_ROWS)) * (rng.random((3, N_ROWS)) < 0.02)
    return X.assign(**{f"claim{j}": cells for j, cells in enumerate(amounts)}), truth


def heaped_amounts(number: int) -> Labelled:
    """A noise column is zero in two rows of five."""
    rng, X, truth = faint_clusters(number)
    return X.assign(fee=rng.lognormal(size=N_ROWS) * (rng.random(N_ROWS) < 0.6)), truth


def many_heaped_amounts(number: int) -> Labelled:
    """Twelve noise columns are zero in two rows of five, which is too many to become bands."""
    rng, X, truth = faint_clusters(number)
    amounts = np.abs(rng.normal(size=(12, N_ROWS))) * (rng.random((12, N_ROWS)) < 0.6)
    return X.assign(**{f"fee{j}": cells for j, cells in enumerate(amounts)}), truth


def correlated_numbers(number: int) -> Labelled:
    rng, X, truth = faint_clusters(number)
    return X.assign(**X.select_dtypes("number").add(2 * rng.normal(size=N_ROWS), axis=0)), truth


def minority(number: int) -> Labelled:
    rng = np.random.default_rng(number)
    truth = (rng.random(1000) < 0.1).astype(int)
    chances = np.where(truth[:, None], [0.8] * 4 + [0.5] * 5, [0.05] * 4 + [0.5] * 5)
    return pd.DataFrame(rng.random((1000, 9)) < chances), truth


def one_in_a_thousand(number: int) -> Labelled:
    """The search's sample has only a few rows of the smallest class."""
    table = planted(400_000, 5, 15, keep=0.6, shares=[0.4, 0.3, 0.2, 0.099, 0.001], seed=number)
    return table.strings(), table.truth


def many_rows(number: int) -> Labelled:
    """One of the longest real tables, grown to 300,000 rows."""
    X, truth = sorted(real_tables(), key=lambda table: -len(table[0]))[number]
    X = grown(X.assign(truth=truth), 300_000)
    return X.drop(columns="truth"), X["truth"].to_numpy()


def many_clusters(number: int) -> Labelled:
    """Twenty clusters of unequal size, of which nearly every start splits one and merges two."""
    sizes = np.geomspace(20, 1, 20)
    table = planted(3000, 20, 12, shares=sizes / sizes.sum(), seed=number)
    return table.strings(), table.truth


def numbers_are_noise(number: int) -> Labelled:
    rng, X, truth = faint_clusters(number)
    return X.assign(**{f"x{j}": rng.random(N_ROWS) for j in range(3)}), truth


def only_wild_numbers(number: int) -> Labelled:
    X, truth = quality_tables.outliers(number)
    return X.select_dtypes("number"), truth


def shops(number: int) -> Labelled:
    """Each table is another of the harder shops of `benchmarks.bags`."""
    return baskets(1000, **list(SHOPS.values())[-1 - number])


def tiny_baskets(number: int) -> Labelled:
    """Two customers in five have bought only one or two items."""
    X, truth = baskets(1000, n_liked=300, keep=0.6, skew=1, length=40, seed=number)
    is_tiny = X["customer"] % 5 < 2
    return X[~is_tiny | (X.groupby("customer").cumcount() <= X["customer"] % 2)], truth


# Planted tables for choosing k


def planted_ks(number: int) -> list[tuple[pd.DataFrame, int]]:
    """Return tables with their number of clusters, which is 1 for independent columns."""
    small = planted(3000, 5, 15, shares=[0.6, 0.2, 0.15, 0.03, 0.02], seed=number).strings()
    rng = np.random.default_rng(number)
    skewed = pd.DataFrame(rng.lognormal(size=(1000, 4)))
    unequal = planted(600, 4, 12, shares=[0.55, 0.25, 0.12, 0.08], seed=number).strings()
    known = planted_k.tables(planted_k.FIRST_SEED + number).values()
    return [
        *known,
        (small, 5),
        (minority(number)[0], 2),
        (skewed, 1),
        (planted_k.with_noise(unequal, rng), 4),
    ]


# The tasks


def smallest_class_f1(truth: np.ndarray, labels: np.ndarray) -> float:
    """Return the F1 score of the cluster that holds most of the smallest class."""
    is_member = truth == np.bincount(truth).argmin()
    is_found = labels == np.bincount(labels[is_member] + 1).argmax() - 1
    return 2 * (is_member & is_found).sum() / (is_member.sum() + is_found.sum())


def _fit_scores(model_type: type, generate: Generator | None, score: Callable, seed: int) -> list:
    def labels(X: pd.DataFrame, truth: np.ndarray) -> np.ndarray:
        try:
            return model_type(truth.max() + 1, random_state=seed).fit(X).labels_
        except ValueError:  # without the rule, the table may have nothing to cluster on
            return np.zeros(len(X), int)

    return [score(truth, labels(X, truth)) for X, truth in tables_of(generate)]


def ari(model_type: type, generate: Generator | None = None) -> Task:
    """The adjusted Rand index at the true k, on planted tables or else on the real ones."""
    name = f"{model_type.__name__}, {generate.__name__ if generate else 'real'}"
    scores = partial(_fit_scores, model_type, generate, adjusted_rand_score)
    return Task(name, scores, partial(tables_of, generate))


def finds_smallest(model_type: type, generate: Generator) -> Task:
    """How well the smallest class is found, which hardly moves the adjusted Rand index."""
    name = f"{model_type.__name__}, {generate.__name__} (F1)"
    scores = partial(_fit_scores, model_type, generate, smallest_class_f1)
    return Task(name, scores, partial(tables_of, generate))


def _likelihoods(generate: Generator, parameters: dict, seed: int) -> list[float]:
    return [
        -rc.LatentClass(truth.max() + 3, random_state=seed, **parameters).fit(X).cost_ / len(X)
        for X, truth in tables_of(generate)
    ]


def likelihood(generate: Generator, **parameters: object) -> Task:
    """The log-likelihood for each row, with two classes too many, which slows EM down."""
    name, scores = (
        f"LatentClass, {generate.__name__} (log-likelihood)",
        partial(_likelihoods, generate, parameters),
    )
    return Task(name, scores, partial(tables_of, generate))


def _basket_scores(model_type: type, generate: Generator, seed: int) -> list[float]:
    def score(X: pd.DataFrame, truth: np.ndarray) -> float:
        model = model_type(truth.max() + 1, group="customer", random_state=seed)
        return adjusted_rand_score(truth, model.fit(X).labels_)

    return [score(X, truth) for X, truth in planted_tables(generate)]


def basket_ari(model_type: type, generate: Generator) -> Task:
    name, scores = (
        f"{model_type.__name__}, {generate.__name__}",
        partial(_basket_scores, model_type, generate),
    )
    return Task(name, scores, partial(tables_of, generate))


@cache
def clear_tables() -> list[Labelled]:
    """Return the real tables whose classes are clusters: `LatentClass` has an ARI of 0.5."""
    scores = _fit_scores(rc.LatentClass, None, adjusted_rand_score, 0)
    return [table for table, score in zip(real_tables(), scores, strict=True) if score >= 0.5]


def _real_k_scores(model_type: type, seed: int) -> list[float]:
    return [
        adjusted_rand_score(truth, rc.choose_k(model_type(random_state=seed), X).best_model.labels_)
        for X, truth in clear_tables()
        if X.size < 100_000  # the few wide tables would take most of the time
    ]


def _planted_k_scores(model_type: type, seed: int) -> list[float]:
    return [
        rc.choose_k(model_type(random_state=seed), X, range(1, 9)).best_k == k
        for number in range(2)
        for X, k in planted_ks(number)
    ]


def _cloud_scores(seed: int) -> list[float]:
    def finds_one(number: int) -> bool:
        rng = np.random.default_rng(number)
        n_rows, n_columns = (300, 1000, 3000)[number % 3], (3, 6, 12, 20)[number % 4]
        factors = rng.normal(size=(n_rows, 2)) @ rng.normal(size=(2, n_columns))
        X = factors + rng.normal(size=(n_rows, n_columns))
        return rc.choose_k(rc.LatentClass(random_state=seed), X, range(1, 7)).best_k == 1

    return [finds_one(number) for number in range(24)]


ONE_CLOUD = Task("LatentClass, one correlated cloud (share of k = 1)", _cloud_scores)


def chosen_k(model_type: type) -> list[Task]:
    """The ARI at the chosen k on real tables, and the share of planted k that are found."""
    return [
        Task(
            f"{model_type.__name__}, real, chosen k",
            partial(_real_k_scores, model_type),
            clear_tables,
        ),
        Task(f"{model_type.__name__}, planted k", partial(_planted_k_scores, model_type)),
    ]


@cache
def _thinned_fits(seed: int) -> list[tuple[object, pd.DataFrame, np.ndarray]]:
    return [
        (rc.LatentClass(data.about["n_classes"], random_state=seed).fit(X), X, is_odd)
        for data in quality_tables.real_sets()
        for X, is_odd in thinned(data)
    ]


def _thinned_scores(seed: int) -> list[float]:
    return [roc_auc_score(odd, model.outlier_scores(X)) for model, X, odd in _thinned_fits(seed)]


THINNED = Task(
    "real, a class thinned to 2% (AUC)",
    _thinned_scores,
    lambda: list(map(_thinned_fits, SEEDS + OTHER_SEEDS)),
)

# A spoiler takes a table, and returns the table to fit and the table to score, whose first rows
# are the odd ones.
N_ODD = 30
Spoiler = Callable[[pd.DataFrame, np.random.Generator], tuple[pd.DataFrame, pd.DataFrame]]


def _with_first(X: pd.DataFrame, **cells: object) -> pd.DataFrame:
    return pd.concat([X[:N_ODD].assign(**cells), X[N_ODD:]])


def unseen_levels(X: pd.DataFrame, rng: np.random.Generator) -> tuple:
    return X, _with_first(X, c0="new")


def new_rare_levels(X: pd.DataFrame, rng: np.random.Generator) -> tuple:
    is_rare = rng.random(len(X)) < 0.3
    towns = np.where(is_rare, rng.integers(100, 900, len(X)), rng.integers(25, size=len(X)))
    X = X.assign(town=[f"t{town}" for town in towns])
    return X, _with_first(X, town="nowhere")


def wild_numbers(X: pd.DataFrame, rng: np.random.Generator) -> tuple:
    X = X.assign(x0=rng.standard_t(2, len(X)))
    return X, _with_first(X, x0=1e4)


def cluster_of_oddities(X: pd.DataFrame, rng: np.random.Generator) -> tuple:
    X = _with_first(X, c0="odd", c1="odd", c2="odd", x0=X["x0"].max())
    return X, X


def mixed_up_rows(X: pd.DataFrame, rng: np.random.Generator) -> tuple:
    """Each odd row has usual cells, but from different rows."""
    return X, _with_first(X, **{name: rng.choice(X[name], N_ODD) for name in X})


def _spoiled_scores(spoil: Spoiler, seed: int) -> list[float]:
    def score(number: int) -> float:
        clean = planted(N_ROWS, 4, 8, 4, n_levels=4, keep=0.7, seed=number).mixed()
        X, scored = spoil(clean, np.random.default_rng(number))
        model = rc.LatentClass(5, random_state=seed).fit(X)
        return roc_auc_score(np.arange(N_ROWS) < N_ODD, model.outlier_scores(scored))

    return [score(number) for number in range(N_PLANTED)]


def odd_rows(spoil: Spoiler) -> Task:
    return Task(f"{spoil.__name__} (AUC)", partial(_spoiled_scores, spoil))
