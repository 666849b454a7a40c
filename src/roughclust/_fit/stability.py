"""How stable each cluster is: whether new fits to halves of a sample find it again.

This is Hennig's cluster-wise assessment by subsetting. Its cost does not grow with the table.
"""

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._fit.choosing import samples
from roughclust._fit.fit import search_model
from roughclust._fit.labels import cross_table
from roughclust._fit.plan import FitPlan
from roughclust._fit.starts import gives_centres
from roughclust._fit.training import Training, read_training
from roughclust._reading.encoding import gather
from roughclust._reports.report.records import Stability
from roughclust._reports.segments import Segments
from roughclust._reports.separation import ratio
from roughclust.exceptions import RoughclustWarning, TooFewRowsError

_SAMPLE_ROWS, _ROWS_A_CLUSTER = 4_000, 200  # the sample has whichever is more
_SPLITS = 2  # of the sample, each into two halves
_FEWEST_MEMBERS = 10  # a cluster with fewer rows in the sample gets NaN


def stability(plan: FitPlan, segments: Segments) -> Stability:
    """Fit the plan to halves of a sample, and return how well each cluster is found again.

    A cluster's figure is its Jaccard index with its best match, averaged over those fits.
    """
    model, k = segments.model, segments.model.n_clusters
    init = "auto" if gives_centres(plan.init) else plan.init
    plan = replace(plan, n_clusters=k, init=init, n_init=1, is_trial=True, random_state=0)
    rng, overlaps = np.random.default_rng(0), []
    # Half a sample may lack a level or a cluster. That is what is being measured.
    with warnings.catch_warnings(action="ignore", category=RoughclustWarning):
        sample = samples.draw(_read(plan, segments), max(_SAMPLE_ROWS, _ROWS_A_CLUSTER * k), rng)
        typed, table, workers = sample.typed, sample.table, sample.workers
        records = typed.encode_under(model.schema, workers)
        labels = model.labels(gather(model.schema, records, typed.groups, workers), workers)
        for _ in range(_SPLITS):
            for half in filter(len, np.array_split(rng.permutation(table.n_rows), 2)):
                with suppress(TooFewRowsError):
                    training = samples.take(sample, np.sort(half))
                    other = search_model(plan, training, model.column_weights)
                    overlaps.append(
                        _overlaps(labels, other.labels(table, workers), table.weights, k)
                    )
    is_judged = np.bincount(labels + 1, minlength=k + 1)[1:] >= _FEWEST_MEMBERS
    means = np.mean(overlaps, axis=0) if overlaps else np.nan
    return Stability(np.where(is_judged, means, np.nan), len(overlaps), table.n_rows)


def _read(plan: FitPlan, segments: Segments) -> Training:
    """Read the segments' rows as a refit would."""
    (frame, weights), reading = segments.rows, replace(plan.reading, shares_votes=False)
    return read_training(frame, reading, weights, 1, segments.workers, fitted=segments.model.schema)


def _overlaps(labels: Codes, others: Codes, weights: Floats | None, k: int) -> Floats:
    """Return each cluster's Jaccard index with the most similar cluster of the other labels."""
    shared = cross_table(labels, others, weights, k)[1:, 1:]
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return ratio(shared, either).max(axis=1)
