"""Simulates every test and interval: how often a 5% test rejects, and a 95% interval covers.

    python -m benchmarks.inference [--repeats 300] [--study NAME ...] [--design NAME ...]

Each **study** draws a table, fits a model, and yields some named outcomes. Each **design** is a way
of drawing that table. The result has a row for each outcome and a column for each design. To add a
row, yield another outcome from a study, or list a new study in `STUDIES`.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import linear_sum_assignment
from scipy.special import expit, softmax

import roughclust as rc

N_ROWS = 1_500
SHARES = np.array([0.55, 0.3, 0.15])
# Whether each class leans up or down on each of the columns that define the classes.
LEANINGS = np.array([[1, 1, 1, 1, -1, -1], [-1, -1, 1, -1, 1, 1], [-1, 1, -1, -1, -1, 1]])
MEANS, RATES, RARE_RATES = np.array([0, 1, 2.0]), np.array([0.2, 0.4, 0.7]), [0.004, 0.3, 0.3]
N_COPIES = 3  # of each outside column, which gives more outcomes for one fit

Outcomes = Iterator[tuple[str, Any]]  # a name, and whether each test rejected or interval covered


class Design(NamedTuple):
    """A way of drawing a table. `weigh` gives each row of the population its survey weight."""

    strength: float = 2.2  # the log odds by which a class leans
    spreads: tuple[float, ...] = (1, 1, 1)  # of the numbers in each class
    weigh: Callable[[np.random.Generator, np.ndarray, pd.DataFrame], np.ndarray] | None = None


def random_weights(rng, truth, table):
    return rng.lognormal(0, 0.6, len(truth))


def weights_by_class(rng, truth, table):
    """The smallest class is sampled twice as often as the others, and very unevenly."""
    return rng.lognormal(np.array([0, 0, -0.4])[truth], np.array([0.2, 0.2, 0.8])[truth])


def weights_by_answer(rng, truth, table):
    """Those who give some answers are sampled less often, as with non-response."""
    return 1.1 * (1 + 1.5 * table["q0"]) * (1 + (table["same level 0"] == "a"))


DESIGNS = {
    "Plain": Design(),
    "Overlap": Design(strength=1.4),
    "Unequal spreads": Design(spreads=(1, 1, 4)),
    "Random weights": Design(weigh=random_weights),
    "Weights by class": Design(weigh=weights_by_class),
    "Weights by answer": Design(weigh=weights_by_answer),
    "All three": Design(1.6, (1, 1, 4), weights_by_class),
}


def draw(rng, design, columns, classes=None):
    """Return the classes, table and weights of a sample, in which heavy rows are drawn less often.

    `columns(truth)` gives the columns that define the classes. The outside ones are added here.
    `classes(n)` gives the rows' classes, if they are not to be drawn by their shares alone.
    """
    n = N_ROWS * (1 if design.weigh is None else 5)
    truth = classes(n) if classes else rng.choice(len(SHARES), n, p=SHARES)
    cells, spreads = columns(truth), np.array(design.spreads)[truth]
    for i in range(N_COPIES):
        cells[f"same mean {i}"] = rng.normal(0, spreads)
        cells[f"same level {i}"] = pd.Categorical.from_codes(
            rng.choice(4, n, p=[0.5, 0.3, 0.15, 0.05]), list("abcd")
        )
        cells[f"mean {i}"] = rng.normal(MEANS[truth], spreads)
        cells[f"rate {i}"] = rng.random(n) < RATES[truth]
        cells[f"rare {i}"] = rng.random(n) < np.array(RARE_RATES)[truth]
    table = pd.DataFrame(cells)
    if design.weigh is None:
        return truth, table, None
    weights = np.asarray(design.weigh(rng, truth, table))
    # Drawn with replacement from so small a pool, rows would repeat. So thin it out instead.
    chances = np.minimum(N_ROWS / weights / (1 / weights).sum(), 1)
    rows = np.flatnonzero(rng.random(n) < chances)
    return truth[rows], table.iloc[rows], rc.survey_weights(1 / chances[rows])


def answers(rng, chances, truth):
    """Return a yes/no column for each of the `chances` [class, column]."""
    cells = rng.random((len(truth), chances.shape[1])) < chances[truth]
    return {f"q{j}": column for j, column in enumerate(cells.T)}


def choose(rng, shares):
    """Return a code for each row of `shares` [row, code]."""
    return (rng.random((len(shares), 1)) > shares.cumsum(axis=1)[:, :-1]).sum(axis=1)


def true_classes(model, truth):
    """Return the true class for which each cluster stands."""
    k = len(SHARES)
    shared = np.bincount(model.labels_ * k + truth, minlength=k * k).reshape(k, k)
    return linear_sum_assignment(shared, maximize=True)[1]


def covered(records, values):
    """Return whether each record's interval holds the value of its cluster."""
    return [r.low is not None and r.low <= values[r.cluster] <= r.high for r in records]


def named(records, start, level=...):
    """Return the records of the columns whose names have that start, and of any given level."""
    return [r for r in records if r.column.startswith(start) and (level is ... or r.level == level)]


def tests_of(profile, method):
    """Yield the outcomes of a profile's tests of the columns that are alike in all classes."""
    for start, kind, comparisons in [
        ("same mean", "means", profile.number_comparisons),
        ("same level", "shares", profile.level_comparisons),
    ]:
        columns = named(profile.columns, start)
        yield f"Test of equal {kind}, {method}", [column.p_value < 0.05 for column in columns]
        least = [min(c.p_value for c in named(comparisons, column.column)) for column in columns]
        yield f"Any pair's {kind} differ, {method}", np.array(least) < 0.05


def by_label(rng, design) -> Outcomes:
    """Profile K-modes clusters, whose true figures are those of the rows with each label."""
    chances = expit(design.strength * LEANINGS)
    _, table, weights = draw(rng, design, lambda truth: answers(rng, chances, truth))
    patterns = pd.DataFrame(np.array(list(np.ndindex(*[2] * 6)), bool)).add_prefix("q")
    model = rc.KModes(3).fit(pd.DataFrame(LEANINGS > 0).add_prefix("q"))
    of_patterns = np.where(patterns.to_numpy()[:, None], chances, 1 - chances).prod(axis=2) * SHARES
    mixtures = np.eye(3)[model.predict(patterns)].T @ of_patterns
    mixtures /= mixtures.sum(axis=1, keepdims=True)
    profile = model.profile(table, weights)
    yield from tests_of(profile, "by label")
    yield "Interval of a mean, by label", covered(named(profile.numbers, "mean"), mixtures @ MEANS)
    shares = named(profile.levels, "rate", True)
    yield "Interval of a share, by label", covered(shares, mixtures @ RATES)


def plain_classes(rng, design) -> Outcomes:
    """Fit yes/no answers by plain maximum likelihood, and profile the classes."""
    chances = expit(design.strength * LEANINGS)
    truth, table, weights = draw(rng, design, lambda truth: answers(rng, chances, truth))
    model = rc.LatentClass(3, use=list(table)[:6], smoothing=0)
    summary = model.fit(table, sample_weight=weights).summary(table, weights)
    classes, profile = true_classes(model, truth), model.profile(table, weights)
    yield "Test of fit", summary.p_value < 0.05
    yield "Any residual above 4", summary.dependent_pairs[0].residual > 4
    yield from tests_of(profile, "BCH")
    yield "Interval of a mean, BCH", covered(named(profile.numbers, "mean"), MEANS[classes])
    yield "Interval of a share, BCH", covered(named(profile.levels, "rate", True), RATES[classes])
    rare = [r for r in named(profile.levels, "rare", True) if classes[r.cluster] == 0]
    yield "Interval of a share of 0.4%, BCH", covered(rare, [RARE_RATES[0]] * 3)
    yield "Interval of a class size, smoothing=0", covered(summary.clusters, SHARES[classes])
    for j in range(6):
        records = named(summary.probabilities, f"q{j}", True)
        yield "Interval of a probability, smoothing=0", covered(records, chances[classes, j])


def boundary(rng, design) -> Outcomes:
    """Fit answers that one class almost never gives, so that their estimates are often 0."""
    chances = np.column_stack([expit(design.strength * LEANINGS), [0.5, 0.4, 0.005]])
    truth, table, weights = draw(rng, design, lambda truth: answers(rng, chances, truth))
    for smoothing in 0, 1:
        model = rc.LatentClass(3, use=list(table)[:7], smoothing=smoothing, n_init=4)
        summary = model.fit(table, sample_weight=weights).summary(table, weights)
        classes = true_classes(model, truth)
        records = [r for r in named(summary.probabilities, "q6", True) if classes[r.cluster] == 2]
        name = f"Interval of a probability of 0.5%, smoothing={smoothing}"
        yield name, covered(records, chances[classes, 6])
    means = named(model.profile(table, weights).numbers, "mean")
    yield "Interval of a mean, BCH with smoothing=1", covered(means, MEANS[classes])


def ordinal_shares(slopes):
    """Return shares [class, level] that follow the ordinal family, whose scores depend on them."""
    scores = np.linspace(-1, 1, 5)
    for _ in range(10):
        shares = softmax(np.outer(slopes, scores) - scores**2 / 2, axis=1)
        overall = SHARES @ shares
        scores = stats.norm.ppf(overall.cumsum() - overall / 2)
    return shares


def every_family(rng, design) -> Outcomes:
    """Fit columns of every family under the default smoothing. Some cells are gaps."""
    leanings = design.strength * LEANINGS
    chances, ratings = expit(leanings[:, :2]), ordinal_shares(leanings[:, 2] / 2)
    # The four combinations of two answers, which agree more often than chance.
    combinations = softmax(np.outer(leanings[:, 3], [-1, 0, 0, 1]) / 2 + [1, 0, 0, 1], axis=1)
    means = leanings[:, [4, 5, 2]] / 3

    def columns(truth):
        n, pair = len(truth), choose(rng, combinations[truth])
        noise = rng.normal(size=(n, 3)) @ [[1, 0, 0], [0, 1, 0.6], [0, 0, 0.8]]
        numbers = means[truth] + noise * np.sqrt(design.spreads)[truth, None]
        numbers[rng.random((n, 3)) < 0.05] = np.nan
        return answers(rng, chances, truth) | {
            "rating": choose(rng, ratings[truth]),
            "first": pair >= 2,
            "second": np.where(rng.random(n) < 0.1, np.nan, pair % 2),
            **dict(zip("xyz", numbers.T, strict=True)),
        }

    truth, table, weights = draw(rng, design, columns)
    together = [("first", "second"), ("y", "z")]
    model = rc.LatentClass(3, use=list(table)[:8], ordered=["rating"], together=together, n_init=2)
    model.set_params(covariance="diagonal", scale="standard")
    summary = model.fit(table, sample_weight=weights).summary(table, weights)
    classes, records = true_classes(model, truth), summary.probabilities
    yield "Interval of a class size", covered(summary.clusters, SHARES[classes])
    for j in range(2):
        outcomes = covered(named(records, f"q{j}", True), chances[classes, j])
        yield "Interval of a probability, categorical", outcomes
    for level in range(5):
        outcomes = covered(named(records, "rating", level), ratings[classes, level])
        yield "Interval of a probability, ordinal", outcomes
    for column in "first", "second":
        outcomes = covered(named(records, column, 1), combinations[classes] @ [0, 0.5, 0.5, 1])
        yield "Interval of a probability, joint", outcomes
    for j, family in enumerate(["Gaussian", "correlated", "correlated"]):
        outcomes = covered(named(summary.means, "xyz"[j]), means[classes, j])
        yield f"Interval of a mean, {family}", outcomes


def covariates(rng, design) -> Outcomes:
    """Regress the classes on a number with gaps, on levels, and on two columns without effect."""
    chances, cells = expit(design.strength * LEANINGS), {}
    slopes, of_level = np.array([0, 0.04, -0.03]), np.array([0, -0.5, 0.7])

    def classes(n):
        age, region = rng.normal(45, 12, n), rng.choice(list("ab"), n)
        is_gap = rng.random(n) < 0.1
        cells.update(age=np.where(is_gap, np.nan, age), region=region)
        cells.update(noise=rng.normal(size=n), lot=rng.choice(list("abc"), n))
        odds = np.outer(~is_gap * (age - 45), slopes) + np.outer(region == "b", of_level)
        return choose(rng, softmax(np.log(SHARES) + odds, axis=1))

    def columns(truth):
        # Within a class, this outside column goes with a covariate, and so with the labels.
        cells["with age"] = np.nan_to_num(cells["age"] - 45) / 12 + rng.normal(size=len(truth))
        return answers(rng, chances, truth) | cells

    truth, table, weights = draw(rng, design, columns, classes)
    ages = np.repeat(np.append(stats.norm.ppf((np.arange(900) + 0.5) / 900), np.zeros(100)), 2)
    odds = np.outer(12 * ages, slopes) + np.outer(np.arange(len(ages)) % 2, of_level)
    shares = softmax(np.log(SHARES) + odds, axis=1)
    model = rc.LatentClass(3, use=list(table)[:6], covariates=["age", "region", "noise", "lot"])
    for smoothing in 0, 1:
        model.set_params(smoothing=smoothing, n_init=2).fit(table, sample_weight=weights)
        summary, order = model.summary(table, weights), true_classes(model, truth)
        how, effects = f"smoothing={smoothing}", summary.effects
        for kind, records, values in [
            ("a number's", named(effects, "age", None), slopes[order]),
            ("a level's", named(effects, "region"), of_level[order]),
        ]:
            yield f"Interval of {kind} effect, {how}", covered(records, values - values[0])
        idle = named(effects, "noise") + named(effects, "lot")
        yield f"Test of an effect, {how}", [record.p_value < 0.05 for record in idle]
        tests = named(summary.covariate_tests, "noise") + named(summary.covariate_tests, "lot")
        yield f"Test of a covariate, {how}", [test.p_value < 0.05 for test in tests]
    sizes, numbers = shares.mean(axis=0), model.profile(table, weights).numbers
    yield "Interval of a class size, covariates", covered(summary.clusters, sizes[order])
    yield "Interval of a mean, BCH with covariates", covered(named(numbers, "mean"), MEANS[order])
    linked, means = named(numbers, "with age"), (ages @ shares / shares.sum(axis=0))[order]
    yield (
        "Interval of a mean that goes with a covariate, BCH",
        covered(linked, means),
    )


STUDIES = {
    study.__name__: study for study in (by_label, plain_classes, boundary, every_family, covariates)
}


def simulate(study, design, repeats):
    """Return the share of each of a study's outcomes that are true."""
    outcomes = defaultdict(list)
    with warnings.catch_warnings(action="ignore", category=rc.exceptions.RoughclustWarning):
        for seed in range(repeats):
            for name, values in study(np.random.default_rng(seed), design):
                outcomes[name].extend(np.ravel(values))
    return {name: float(np.mean(values)) for name, values in outcomes.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=300)
    parser.add_argument("--study", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--design", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    options = parser.parse_args()
    print("| Percent | " + " | ".join(options.design) + " |")
    print("|---" + "|--:" * len(options.design) + "|")
    for study in options.study:
        columns = [simulate(STUDIES[study], DESIGNS[d], options.repeats) for d in options.design]
        for name in columns[0]:
            cells = " | ".join(f"{100 * column[name]:.1f}" for column in columns)
            print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
