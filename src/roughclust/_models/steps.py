"""Ordered levels in latent classes: shares that lean along the steps."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._columns.schema import Schema

_NEWTON_STEPS = 6
_MOST_SCORE = 4.0  # as far as scale="auto" lets a number go
_MOST_TILT = 1.0  # in one step, for each deviation


@dataclass(frozen=True)
class Steps:
    """The slots of the ordered columns' levels, how many each has, and those levels' scores.

    Scores have about mean 0 and variance 1 in the training table.
    """

    slots: Indices
    lengths: Indices
    scores: Floats  # [slot, 1]

    @classmethod
    def of(cls, schema: Schema, count: Callable[[], Floats]) -> "Steps | None":
        """`count` gives the table's counts, by slot."""
        lengths = schema.each_used(lambda c: 0 if c.kind.scores is None else len(c.kind.scores))
        if not len(columns := np.flatnonzero(lengths > 2)):
            return None
        lengths, kinds = lengths[columns], schema.each_used(attrgetter("kind"))[columns]
        shifts = schema.layout.starts[columns] - (np.cumsum(lengths) - lengths)
        slots = np.arange(lengths.sum()) + shifts.repeat(lengths)
        raw = cls(slots, lengths, np.concatenate(list(map(attrgetter("scores"), kinds)))[:, None])
        means, variances = raw.moments(count()[slots] + 1e-9)
        scores = (raw.scores - raw.spread(means)) / raw.spread(variances**0.5)
        return cls(slots, lengths, scores.clip(-_MOST_SCORE, _MOST_SCORE))

    def total(self, by_slot: Floats) -> Floats:
        return np.add.reduceat(by_slot, np.cumsum(self.lengths) - self.lengths, axis=0)

    def spread(self, by_column: Floats) -> Floats:
        return by_column.repeat(self.lengths, axis=0)

    def moments(self, amounts: Floats) -> tuple[Floats, Floats]:
        totals = np.maximum(self.total(amounts), 1e-200)
        means = self.total(amounts * self.scores) / totals
        return means, np.maximum(self.total(amounts * self.scores**2) / totals - means**2, 1e-9)

    def tilted(self, overall: Floats, means: Floats) -> Floats:
        """The shares overall · e^(θ · score) that have these means: adjacent-category logits."""
        tilts = np.zeros(means.shape)
        for _ in range(_NEWTON_STEPS):
            now, variances = self.moments(overall * np.exp(self.spread(tilts) * self.scores))
            tilts += np.clip((means - now) / variances, -_MOST_TILT, _MOST_TILT)
        amounts = overall * np.exp(self.spread(tilts) * self.scores)
        return amounts / self.spread(np.maximum(self.total(amounts), 1e-200))
