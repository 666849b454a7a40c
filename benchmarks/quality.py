"""Cluster quality at default settings against three peers: mean ARI over three seeds, true k.

Peers get their gaps filled and their numbers standardised. roughclust gets the table as it is.
The held-out sets get one seed. With --no-peers it takes a minute; with them, twenty.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import roughclust as rc
from benchmarks.quality_tables import FAMILIES, held_out_sets, labelled
from benchmarks.tables import PublicSet, descriptions, planted, public_set
from benchmarks.timing import print_table

SEEDS = (0, 1, 2)


def ours(model_type: type, data: PublicSet, seed: int) -> np.ndarray:
    about = data.about
    roles = {"categorical": about["categorical"], "numeric": about["numeric"]}
    return model_type(about["n_classes"], random_state=seed, **roles).fit(data.X).labels_


def cleaned(data: PublicSet) -> tuple[np.ndarray, np.ndarray]:
    """Codes with gaps as a level, and standardised numbers with gaps at the mean."""
    codes = [pd.factorize(data.X[c], use_na_sentinel=False)[0] for c in data.about["categorical"]]
    numbers = data.X[data.about["numeric"]].astype(float)
    numbers = numbers.loc[:, numbers.std() > 0]
    numbers = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    return np.array(codes, int).reshape(-1, len(data.X)).T, numbers.to_numpy()


def one_hot_kmeans(data: PublicSet, seed: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    codes, numbers = cleaned(data)
    matrix = np.hstack([numbers, *(np.eye(column.max() + 1)[column] for column in codes.T)])
    return KMeans(data.about["n_classes"], n_init=10, random_state=seed).fit_predict(matrix)


def stepmix(data: PublicSet, seed: int) -> np.ndarray:
    from benchmarks.peers.stepmix import fit_prepared

    return fit_prepared(*cleaned(data), data.about["n_classes"], 10, seed)


def kmodes(data: PublicSet, seed: int) -> np.ndarray:
    from kmodes.kmodes import KModes
    from kmodes.kprototypes import KPrototypes

    (codes, numbers), k = cleaned(data), data.about["n_classes"]
    if not numbers.size:
        return KModes(k, random_state=seed).fit_predict(codes)
    if not codes.size:  # KPrototypes insists on a categorical column
        codes = np.zeros((len(numbers), 1))
    model = KPrototypes(k, random_state=seed)
    return model.fit_predict(np.hstack([codes, numbers]), categorical=list(range(codes.shape[1])))


OURS = {
    "KModes / KPrototypes": partial(ours, rc.KPrototypes),  # the two agree without numbers
    "KRepresentatives": partial(ours, rc.KRepresentatives),
    "LatentClass": partial(ours, rc.LatentClass),
}
PEERS = {"kmodes": kmodes, "StepMix": stepmix, "one-hot KMeans": one_hot_kmeans}


def compare(tables: dict[str, list[PublicSet]], methods: dict) -> pd.DataFrame:
    """Each table comes as a version for each seed that it is run with."""

    def mean_ari(method: object, versions: list[PublicSet]) -> float:
        pairs = zip(versions, SEEDS, strict=False)
        return np.mean([adjusted_rand_score(d.truth, method(d, seed)) for d, seed in pairs])

    scores = {n: {m: mean_ari(f, v) for m, f in methods.items()} for n, v in tables.items()}
    return pd.DataFrame(scores).T


def report(title: str, scores: pd.DataFrame, means: dict[str, slice]) -> None:
    rows = [*scores.iterrows(), *((f"**{n}**", scores[part].mean()) for n, part in means.items())]
    print_table([title, *scores], [[name, *(f"{v:.3f}" for v in row)] for name, row in rows])


def recovery() -> None:
    """Of 20 planted tables, how many a default fit clusters as well as the planted centres do."""
    rows = []
    for k in (10, 50):
        models = {"KModes": 0, "KPrototypes": 10, "KRepresentatives": 0, "LatentClass": 0}
        models |= {"KRepresentatives, mixed": 10, "LatentClass, mixed": 10}
        hits = dict.fromkeys(models, 0)
        for seed in range(20):
            table = planted(20_000, k, n_numbers=10, seed=seed)
            matches = (table.codes[:, None] == table.modes).sum(axis=2)
            squares = ((table.numbers[:, None] - table.means) ** 2).sum(axis=2)
            # A kept cell is 16 times likelier than another, so this is the Bayes rule.
            ideal = {0: matches, 10: matches * np.log(16) - squares / 2}
            inputs = {0: table.strings(), 10: table.mixed()}
            for name, n_numbers in models.items():
                model = getattr(rc, name.split(",")[0])(k, random_state=seed)
                ari = adjusted_rand_score(table.truth, model.fit(inputs[n_numbers]).labels_)
                hits[name] += (
                    ari >= adjusted_rand_score(table.truth, ideal[n_numbers].argmax(1)) - 0.01
                )
        rows.append([f"k = {k}", *hits.values()])
    print_table(["recovered, of 20", *models], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true")
    methods = OURS if parser.parse_args().no_peers else OURS | PEERS
    warnings.simplefilter("ignore")

    names = [n for n, about in descriptions().items() if about["kind"] != "bags" and n != "adult"]
    scores = compare({name: [public_set(name)] * len(SEEDS) for name in names}, methods)
    report("set", scores, {"categorical": slice(10), "mixed": slice(10, 20), "all 20": slice(20)})
    held_out = {data.about["name"]: [data] for data in held_out_sets()}
    report("held-out set", compare(held_out, methods), {"mean": slice(None)})
    families = {n: [labelled(n, *make(seed)) for seed in SEEDS] for n, make in FAMILIES.items()}
    report("planted family", compare(families, methods), {"mean": slice(None)})
    recovery()


if __name__ == "__main__":
    main()
