"""The criteria of `choose_k`.

Each takes the trials in ascending order from k = 1. It returns the chosen k, followed by any rivals
that the evidence supports nearly as well. A trial's gain is the fall in its `misfit`.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from sklearn.metrics import adjusted_rand_score

from roughclust._fit.choosing.bootstrap import LEVEL
from roughclust._fit.choosing.choice import STABLE
from roughclust._fit.choosing.trials import Trial

# How close to the best a rival must be. Those of BIC and AIC are the customary ones.
_CLOSE_BIC, _CLOSE_AIC, _CLOSE_SILHOUETTE, _CLOSE_MERIT = 6.0, 2.0, 0.02, 0.1
_CLOSE_LEVELS = 0.01, 0.1  # the other customary levels of a test, whose choices are rivals
# What each added parameter must gain. In one correlated cloud, the search finds about 1 by chance.
_PRICE = 1.5
_POWER = 0.8  # a k's merit is its gain over one cluster, divided by this power of k
# At a knee, the added gain or the silhouette is over this many times any later one.
_SHARP_GAIN, _SHARP_WIDTH = 3.0, 1.2
_NEGLIGIBLE = 0.01  # a share of the whole gain, or of the rows, that counts as nothing


def by_auto(trials: Sequence[Trial]) -> list[int]:
    """Rank the k that improve on one cluster by their merit, gain / k^0.8.

    A knee at that best k or a larger one wins outright. For latent classes, BIC's choice is a
    rival.
    """
    first = trials[0]
    merits = {
        trial.k: (first.misfit - trial.misfit) / trial.k**_POWER
        for trial in trials
        if _improves(trial, first)
    }
    if not merits:
        return [1]
    ks = _near(merits, _CLOSE_MERIT * max(merits.values()))
    ks = [k for k in _knees(trials) if k in merits and k >= ks[0]][-1:] or ks
    if first.candidate.bic is not None:
        ks += [k for k in by_bic(trials)[:1] if k in merits and k not in ks]
    return ks


def by_bic(trials: Sequence[Trial]) -> list[int]:
    return _near({t.k: -(t.candidate.bic or 0) for t in trials}, _CLOSE_BIC)


def by_aic(trials: Sequence[Trial]) -> list[int]:
    return _near({t.k: -(t.candidate.aic or 0) for t in trials}, _CLOSE_AIC)


def by_bootstrap(trials: Sequence[Trial]) -> list[int]:
    """Add classes for as long as the test rejects the number before."""

    def choice_at(level: float) -> int:
        for fewer, more in pairwise(trials):
            if (more.candidate.p_value or 1) > level:
                return fewer.k
        return trials[-1].k

    return list(dict.fromkeys(map(choice_at, (LEVEL, *_CLOSE_LEVELS))))


def by_silhouette(trials: Sequence[Trial]) -> list[int]:
    return _near({t.k: t.candidate.silhouette for t in trials[1:] or trials}, _CLOSE_SILHOUETTE)


CRITERIA: dict[str, Callable[[Sequence[Trial]], list[int]]] = {
    "auto": by_auto,
    "bic": by_bic,
    "aic": by_aic,
    "bootstrap": by_bootstrap,
    "silhouette": by_silhouette,
}


def stable_finer(trials: Sequence[Trial], chosen: Trial) -> list[int]:
    """Return the k above the chosen one that each add stable segments to the last k listed.

    If a fit only splits noise, the fits to halves of the sample still agree with it on the coarser
    clusters. So its stability must be at least halfway from its agreement with the coarser fit to
    1.
    """
    kept = [chosen]
    for trial in trials:
        if trial.k > chosen.k > 1 and _improves(trial, kept[-1]):
            halfway = (1 + adjusted_rand_score(kept[-1].labels, trial.labels)) / 2
            if _is_stable(trial) and trial.candidate.stability >= halfway:
                kept.append(trial)
    return [trial.k for trial in kept[1:]]


def _near(scores: dict[int, float], margin: float) -> list[int]:
    """Return the k whose scores are within the margin of the highest, the best first."""
    ranked = sorted(scores, key=lambda k: -scores[k])
    return [k for k in ranked if scores[k] >= scores[ranked[0]] - margin]


def _is_stable(trial: Trial) -> bool:
    """Return whether the halves agree, and no cluster is a mere handful of extreme rows."""
    return trial.candidate.stability >= STABLE and trial.candidate.smallest > _NEGLIGIBLE


def _improves(trial: Trial, coarser: Trial) -> bool:
    """Return whether a fit beats the shuffles, and gains the price of its further parameters."""
    price = _PRICE * max(trial.n_parameters - coarser.n_parameters, 0)
    return trial.candidate.beats_shuffled and coarser.misfit - trial.misfit > price


def _knees(trials: Sequence[Trial]) -> list[int]:
    """Return the stable k after which the added gain, or the widest silhouette, falls sharply.

    A small cluster adds little to the whole gain, but it does make such a knee.
    """
    ks, misfits = [t.k for t in trials], np.minimum.accumulate([t.misfit for t in trials])
    gains = np.append(0, -np.diff(misfits) / np.diff(ks))  # of each k, over the one before
    least = _NEGLIGIBLE * (misfits[0] - misfits[-1])
    widths = [t.candidate.silhouette for t in trials]

    def is_knee(i: int) -> bool:
        is_peak = widths[i] == max(widths) > _SHARP_WIDTH * max(widths[i + 1 :])
        return bool(is_peak or gains[i] > _SHARP_GAIN * max(least, *gains[i + 1 :]))

    return [trial.k for i, trial in enumerate(trials[:-1]) if _is_stable(trial) and is_knee(i)]
