"""Random starts for bags, and `init="auto"`: several starts on a sample, mended by swaps."""

from dataclasses import replace

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust.bags.driver import Run, TooFewObjectsError, cheapest, refine
from roughclust.bags.ic2sacmd import choose_sets
from roughclust.bags.items import with_rare_items_raised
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
    """The best run on a sample, carried on to all bags."""
    sample, size = with_rare_items_raised(space), sample_size(n_clusters)
    if len(space.bags) > size:
        drawn = np.sort(rng.choice(len(space.bags), size, replace=False, shuffle=False))
        sample = replace(sample, bags=space.bags.take(drawn))
    try:
        best = _best_start(sample, n_clusters, n_init, max_iter, rng)
        best = _mend(sample, best, max_iter, rng)
    except TooFewObjectsError:
        return refine(space, greedy_centres(space, n_clusters, rng), max_iter)
    if sample is space:
        return best
    return refine(space, space.filled(best.centres), max_iter, shows_progress=True)


def _best_start(
    space: Space, n_clusters: int, n_init: int | None, max_iter: int, rng: np.random.Generator
) -> Run:
    def run(start: int) -> Run:
        if start == 1:
            centres = space.centres_of(choose_sets(space.bags, 0, n_clusters, space.workers))
        else:
            centres = greedy_centres(space, n_clusters, rng)
        return refine(space, centres, max_iter)

    return cheapest(map(run, space.workers.track(range(n_init or STARTS), "starts")))


def _mend(space: Space, best: Run, max_iter: int, rng: np.random.Generator) -> Run:
    """Move the centre that would be missed least to where it is needed most, while that helps."""
    n_clusters, failures = len(best.centres), 0
    for _ in range(_FAILED_SWAPS * (n_clusters - 1)):
        second = space.runners_up(best.centres)
        losses = np.bincount(best.labels, second - best.least)
        weakest = np.argsort(losses, kind="stable")[failures % n_clusters]
        least = np.where(best.labels == weakest, second, best.least)
        centres = best.centres.copy()
        centres[weakest] = space.centres_at(greedy_bags(space, least, 1, rng))[0]
        swapped = refine(space, centres, max_iter)
        best, failures = (swapped, 0) if swapped.beats(best) else (best, failures + 1)
        if failures == _FAILED_SWAPS:
            break
    return best
