"""From the trials to the numbers of clusters that the evidence supports, the best first."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from roughclust._fit.choosing.trials import Trial

# How close to the best a rival must be. Those of BIC and AIC are the customary ones.
_CLOSE_BIC, _CLOSE_AIC, _CLOSE_SILHOUETTE, _CLOSE_MERIT = 6.0, 2.0, 0.02, 0.9
# A gain must grow faster than these powers of k. Distances keep falling where a likelihood, which
# also pays for its parameters, no longer does.
_DISTANCE_POWER, _LATENT_POWER = 0.8, 0.2
_SHARP = 3.0  # times any later gain
_PEAK = 1.2
_LEAST_SEGMENT = 0.015  # a smaller latent class is mostly one of extreme values


def by_auto(trials: Sequence[Trial]) -> list[int]:
    """`trials` starts at k = 1."""
    first, others = trials[0], trials[1:]
    if not any(trial.candidate.beats_shuffled for trial in others):
        return [1]
    merits = {trial.candidate.k: _merit(trial, first) for trial in others}
    ks = _near(merits, (1 - _CLOSE_MERIT) * abs(max(merits.values())))
    if (sharp := max(_last_knee(trials), _peak(others))) >= ks[0]:
        ks = [sharp]
    if first.candidate.bic is not None:
        ks += by_bic(trials)[:1]
    return list(dict.fromkeys(ks))


def by_bic(trials: Sequence[Trial]) -> list[int]:
    return _near({t.candidate.k: -(t.candidate.bic or 0) for t in trials}, _CLOSE_BIC)


def by_aic(trials: Sequence[Trial]) -> list[int]:
    return _near({t.candidate.k: -(t.candidate.aic or 0) for t in trials}, _CLOSE_AIC)


def by_silhouette(trials: Sequence[Trial]) -> list[int]:
    return _near(
        {t.candidate.k: t.candidate.silhouette for t in trials[1:] or trials}, _CLOSE_SILHOUETTE
    )


CRITERIA: dict[str, Callable[[Sequence[Trial]], list[int]]] = {
    "auto": by_auto,
    "bic": by_bic,
    "aic": by_aic,
    "silhouette": by_silhouette,
}


def _near(scores: dict[int, float], margin: float) -> list[int]:
    ranked = sorted(scores, key=lambda k: -scores[k])
    return [k for k in ranked if scores[k] >= scores[ranked[0]] - margin]


def _merit(trial: Trial, first: Trial) -> float:
    gain, k = first.misfit - trial.misfit, trial.candidate.k
    if not trial.n_parameters:
        return float(gain / k**_DISTANCE_POWER)
    gain -= trial.n_parameters - first.n_parameters
    return float(
        gain * max(trial.candidate.silhouette, 0.01) / k**_LATENT_POWER if gain > 0 else gain
    )


def _peak(trials: Sequence[Trial]) -> int:
    """The k of the widest silhouette if all larger ones fall far short of it, or else 0."""
    widths = [trial.candidate.silhouette for trial in trials]
    i = widths.index(max(widths))
    if widths[i] <= _PEAK * max(widths[i + 1 :], default=1):
        return 0
    return trials[i].candidate.k if trials[i].candidate.smallest >= _LEAST_SEGMENT else 0


def _last_knee(trials: Sequence[Trial]) -> int:
    """The largest k that gains far more than any of at least two larger ones, or else 0.

    A small cluster adds little to the whole gain, but shows so.
    """
    gains, least = [], trials[0].misfit
    for before, trial in pairwise(trials):
        gains.append(max(least - trial.misfit, 0) / (trial.candidate.k - before.candidate.k))
        least = min(least, trial.misfit)
    for i in reversed(range(len(gains) - 2)):
        fewer, own = trials[i].candidate, trials[i + 1].candidate
        # By chance alone, each parameter gains a half.
        chance = (trials[i + 1].n_parameters - trials[i].n_parameters) / (own.k - fewer.k) / 2
        is_class = own.bic is None or (
            own.bic < (fewer.bic or 0) and own.smallest >= _LEAST_SEGMENT
        )
        if is_class and gains[i] > _SHARP * max(chance, *gains[i + 1 :]):
            return own.k
    return 0
