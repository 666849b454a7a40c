"""Reruns each paper's comparison on the public data. Random methods are means over 30 seeds.

Name papers to run only those: `python -m benchmarks.papers ini-weight mofcentroids`.
"""

import argparse
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import roughclust as rc
from benchmarks import bags
from benchmarks.tables import PublicSet, public_set
from benchmarks.timing import print_table
from roughclust.exceptions import FitWarning
from roughclust.multiobjective import NSGAFMC, GAFCentroids, MOFCentroids

SEEDS = range(30)
INI_WEIGHT_SETS = ["soybean_small", "zoo", "breast_cancer_wisconsin", "mushroom", "lung_cancer"]
IKP_ODD_SETS = [
    "credit_approval",
    "statlog_heart",
    "hepatitis",
    "german_credit",
    "heart_failure",
    "australian_credit",
    "tae",
    "acute_inflammations",
    "immunotherapy",
    "cylinder_bands",
]
MOF_SAMPLED_SETS = ["heart_categorical", "votes", "dermatology", "splice", "mushroom"]
MOF_SETS = ["soybean_small", "zoo", "promoters", *MOF_SAMPLED_SETS]
RANDOM = {"init": "random", "n_init": 1}

Method = Callable[[PublicSet, int], Any]  # the labels, given a data set and a seed


def fit(model: type, data: PublicSet, seed: int, **parameters: Any) -> Any:
    with warnings.catch_warnings(action="ignore", category=FitWarning):  # a collapse is a result
        k = data.about["n_classes"]
        return model(k, random_state=seed, n_jobs=1, **parameters).fit(data.X).labels_


def measure(method: Method, name: str, is_random: bool, matching: str) -> list[float]:
    """AC under both matchings, PR and RE under the paper's, ARI and NMI."""
    data, scores = public_set(name), []
    truth = data.truth.factorize(sort=True)[0]
    for seed in SEEDS if is_random else [0]:
        labels = method(data, seed)
        scores.append(
            [
                rc.metrics.accuracy(truth, labels, "majority"),
                rc.metrics.accuracy(truth, labels, "one-to-one"),
                rc.metrics.precision(truth, labels, matching),
                rc.metrics.recall(truth, labels, matching),
                adjusted_rand_score(truth, labels),
                normalized_mutual_info_score(truth, labels),
            ]
        )
    return list(np.mean(scores, axis=0))


def compare(
    title: str, names: Sequence[str], methods: Mapping[str, tuple[Method, bool]], matching: str
) -> None:
    """`methods` has each method, and whether it is random."""
    cases = [(name, label) for name in names for label in methods]
    scores = Parallel(-1)(
        delayed(measure)(methods[label][0], name, methods[label][1], matching)
        for name, label in cases
    )
    means = np.reshape(scores, (len(names), len(methods), -1)).mean(axis=0)
    rows = zip([*cases, *(("mean", label) for label in methods)], [*scores, *means], strict=True)
    print(f"## {title}\n\nPR and RE use {matching} matching.\n")
    print_table(
        ["Data", "Method", "AC, majority", "AC, one-to-one", "PR", "RE", "ARI", "NMI"],
        [[*case, *(f"{score:.4f}" for score in row)] for case, row in rows],
    )


kmodes = partial(fit, rc.KModes, missing="level")


def best_d(data: PublicSet, seed: int) -> Any:
    """The paper tunes d against the classes of each data set."""
    runs = (kmodes(data, seed, init=rc.IniWeight(d)) for d in np.arange(0.67, 0.995, 0.01))
    return max(runs, key=lambda labels: rc.metrics.accuracy(data.truth, labels, "majority"))


def ini_weight() -> None:
    methods: dict[str, tuple[Method, bool]] = {"random": (partial(kmodes, **RANDOM), True)}
    for init in ("cao", "wu", "khan-ahmad", "bai", "ini-weight"):
        methods[init] = partial(kmodes, init=init), False
    methods["ini-weight, best d"] = best_d, False
    compare("Ini-Weight", INI_WEIGHT_SETS, methods, "majority")


def wodkm() -> None:
    methods = {
        "K-modes": (partial(kmodes, **RANDOM), True),
        "WODKM": (partial(kmodes, **RANDOM, feature_weights="entropy"), True),
    }
    compare("WODKM", INI_WEIGHT_SETS, methods, "majority")


def kprototypes(data: PublicSet, seed: int, **parameters: Any) -> Any:
    """Huang's setting: numbers from 0 to 1 without gaps, and gamma half their mean deviation."""
    numeric, categorical = data.about["numeric"], data.about["categorical"]
    numbers = data.X[numeric].fillna(data.X[numeric].mean())
    gamma = (numbers.std(ddof=0) / (numbers.max() - numbers.min())).mean() / 2
    return fit(
        rc.KPrototypes,
        data._replace(X=data.X.assign(**numbers)),
        seed,
        scale="minmax",
        gamma=gamma,
        missing="level",
        numeric=numeric,
        categorical=categorical,
        **parameters,
    )


def ikp_odd() -> None:
    methods = {
        "random": (partial(kprototypes, **RANDOM), True),
        "huang": (partial(kprototypes, init="huang", n_init=1), True),
        "cao": (partial(kprototypes, init="cao"), False),
        "ikp-odd": (partial(kprototypes, init="ikp-odd"), False),
    }
    compare("IKP-ODD", IKP_ODD_SETS, methods, "one-to-one")


def with_random_gaps(model: type, data: PublicSet, seed: int, **parameters: Any) -> Any:
    """The MOFcentroids paper fills each gap with a random level of its column."""
    rng, X = np.random.default_rng(seed), data.X.copy()
    for name in X.columns[X.isna().any()]:
        gaps = X[name].isna()
        X.loc[gaps, name] = rng.choice(X[name].dropna().unique(), gaps.sum())
    return fit(model, data._replace(X=X), seed, **parameters)


def evolved_on_sample(model: type, data: PublicSet, seed: int) -> Any:
    share = 0.3 if data.about["name"] in MOF_SAMPLED_SETS else 1.0
    return with_random_gaps(
        model, data, seed, fuzziness=1.2, init="random", max_iter=40, sample_size=share
    )


def mofcentroids() -> None:
    modes = partial(with_random_gaps, rc.FuzzyKModes, **RANDOM, fuzziness=1.1, max_iter=100)
    methods: dict[str, Method] = {
        "fuzzy K-modes": modes,
        "Ng's fuzzy K-modes": partial(modes, variant="ng"),
        "fuzzy centroids": partial(
            with_random_gaps, rc.FuzzyCentroids, **RANDOM, fuzziness=1.2, max_iter=50
        ),
        "GAFcentroids": partial(evolved_on_sample, GAFCentroids),
        "NSGA-FMC": partial(
            with_random_gaps, NSGAFMC, fuzziness=1.2, init="random", max_iter=50, patience=50
        ),
        "MOFcentroids": partial(evolved_on_sample, MOFCentroids),
        "MOFCentroids, defaults": partial(fit, MOFCentroids),
    }
    compare("MOFcentroids", MOF_SETS, {k: (v, True) for k, v in methods.items()}, "majority")


PAPERS = {
    "ini-weight": ini_weight,
    "wodkm": wodkm,
    "ikp-odd": ikp_odd,
    "mofcentroids": mofcentroids,
    "ic2sacmd": bags.paper_comparison,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papers", nargs="*", help=f"any of {', '.join(PAPERS)}; all by default")
    chosen = parser.parse_args().papers or list(PAPERS)
    if unknown := [paper for paper in chosen if paper not in PAPERS]:
        parser.error(f"no paper is named {unknown[0]!r}")
    for paper in chosen:
        PAPERS[paper]()
