"""The `init` and `n_init` parameters of `MatrixKModes`: from bags to their best run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._checks import check_choice
from roughclust._core import bags as kernels
from roughclust._table.information import InformationTable, table_of_codes
from roughclust.bags.driver import Run, cheapest, refine
from roughclust.bags.ic2sacmd import choose_sets
from roughclust.bags.readable import encode_centres
from roughclust.bags.search import STARTS, greedy_centres, random_centres, search
from roughclust.bags.space import Space
from roughclust.bags.training import Training
from roughclust.seeding import SEEDERS, Seeder

_DRAWS = {"random": random_centres, "greedy": greedy_centres}


def resolve_init(init: Any) -> str | Seeder | Sequence[Mapping[Any, Any]]:
    if isinstance(init, str):
        name = check_choice("init", init, ["auto", "ic2sacmd", *_DRAWS, *SEEDERS])
        return SEEDERS[name]() if name in SEEDERS else name
    if isinstance(init, Seeder) or (
        isinstance(init, Sequence) and all(isinstance(centre, Mapping) for centre in init)
    ):
        return init
    raise ValueError(
        "init must be a name, a seeder, or a list of centres like cluster_centers_, not "
        f"{type(init).__name__}."
    )


def best_run(
    training: Training,
    space: Space,
    n_clusters: int,
    init: str | Seeder | Sequence[Mapping[Any, Any]],
    n_init: int | None,
    max_iter: int,
    rng: np.random.Generator,
) -> Run:
    if init == "auto":
        return search(space, n_clusters, n_init, max_iter, rng)
    if isinstance(init, str) and init in _DRAWS:
        starts = space.workers.track(range(n_init or STARTS), "starts")
        runs = (refine(space, _DRAWS[init](space, n_clusters, rng), max_iter) for _ in starts)
        return cheapest(runs)
    centres: Floats
    if isinstance(init, str):
        bags = training.bags_with_gaps()
        centres = space.centres_of(
            choose_sets(bags, training.n_constant, n_clusters, space.workers)
        )
    elif isinstance(init, Seeder):
        centres = space.centres_of(_sets_by_modes(init, training, n_clusters))
    elif len(init) == n_clusters:
        centres = space.filled(encode_centres(training.dataset.schema, init, space.workers))
    else:
        raise ValueError(f"init has {len(init)} centres, but n_clusters={n_clusters}.")
    return refine(space, centres, max_iter, shows_progress=True)


def _sets_by_modes(seeder: Seeder, training: Training, n_clusters: int) -> list[Indices]:
    """What a seeder of rows chooses when each bag is reduced to its modes."""
    bags = training.bags_with_gaps()
    modes = kernels.modes(bags.entries, bags.layout.starts)
    columns = list(zip(modes, bags.layout.missing_codes.tolist(), strict=True))
    columns += [(np.zeros(len(bags), np.int32), 1)] * training.n_constant
    codes = table_of_codes(columns, len(bags), None)
    sets = seeder.choose_groups(InformationTable.of_table(codes), n_clusters, training.workers)
    # Modes can hide differences between bags. The first pass moves repeated seeds apart.
    return [np.asarray(sets[c % len(sets)], np.int64) for c in range(n_clusters)]
