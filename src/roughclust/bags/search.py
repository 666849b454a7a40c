"""Random starts for bags, and `init="auto"`: several starts on a sample, mended by swaps."""

from dataclasses import replace

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust.bags.driver import Run, TooFewObjectsError, refine
from roughclust.bags.ic2sacmd import choose_sets
from roughclust.bags.space import Space
from roughclust.seeding.search import sample_size

STARTS = 10
_TRIALS = 8  # candidates for each greedy seed
_FAILED_SWAPS = 3


def random_centres(space: Space, n_clusters: int, rng: np.random.Generator) -> Floats:
    """Random bags. If two are equal, the first pass moves one."""
    return space.centres_at(rng.choice(len(space.bags), n_clusters, replace=False))


def greedy_bags(space: Space, least: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Each time, of a few bags drawn by their distance `least`, the one that lowers it most."""
    chosen = np.zeros(count, np.int64)
    for i in range(count):
        trials = rng.choice(len(least), _TRIALS, p=least / least.sum() if least.any() else None)
        lowered = np.minimum(space.distances(space.centres_at(trials)), least[:, None])
        best = lowered.sum(axis=0).argmin()
        chosen[i], least = trials[best], lowered[:, best]
    return chosen


def greedy_centres(space: Space, n_clusters: int, rng: np.random.Generator) -> Floats:
    first = random_centres(space, 1, rng)
    others = greedy_bags(space, space.assign(first)[1], n_clusters - 1, rng)
    return np.vstack([first, space.centres_at(others)])


def search(
    space: Space, n_clusters: int, n_init: int | None, max_iter: int, rng: np.random.Generator
) -> Run:
    size = sample_size(n_clusters)
    if len(space.bags) <= size:
        return _search(space, n_clusters, n_init, max_iter, rng)
    drawn = np.sort(rng.choice(len(space.bags), size, replace=False, shuffle=False))
    try:
        sample = replace(space, bags=space.bags.take(drawn))
        centres = space.filled(_search(sample, n_clusters, n_init, max_iter, rng).centres)
    except TooFewObjectsError:
        centres = greedy_centres(space, n_clusters, rng)
    return refine(space, centres, max_iter, shows_progress=True)


def _search(
    space: Space, n_clusters: int, n_init: int | None, max_iter: int, rng: np.random.Generator
) -> Run:
    best = refine(space, greedy_centres(space, n_clusters, rng), max_iter)
    for start in space.workers.track(range(1, n_init or STARTS), "starts"):
        if start == 1:
            centres = space.centres_of(choose_sets(space.bags, 0, n_clusters, space.workers))
        else:
            centres = greedy_centres(space, n_clusters, rng)
        run = refine(space, centres, max_iter)
        best = run if run.beats(best) else best
    return best
