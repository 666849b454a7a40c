"""The distributions and distances that a cluster can have. Each has a line in `FAMILIES`."""

import numpy as np

from roughclust._engine.families.base import CodedFamily, Family, FitContext, NumericFamily
from roughclust._engine.families.correlated import CorrelatedGaussian
from roughclust._engine.families.distances import Centroids, Means, Modes, NgModes, Representatives
from roughclust._engine.families.gaussian import Gaussian
from roughclust._engine.families.items import ItemModes, ItemMultinomial
from roughclust._engine.families.joint import JointCategorical
from roughclust._engine.families.levels import Categorical
from roughclust._engine.families.ordinal import Ordinal

__all__ = ["FAMILIES", "CodedFamily", "Family", "FitContext", "NumericFamily", "choose_families"]

# A model file may name any of these. `LatentClass` gives a column the first that takes it, so the
# joint and correlated families, which serve `together=`, come before the others of their kind.
FAMILIES: list[type[Family]] = [
    JointCategorical,
    Ordinal,
    Categorical,
    CorrelatedGaussian,
    Gaussian,
    ItemMultinomial,
    Modes,
    Representatives,
    Centroids,
    NgModes,
    Means,
    ItemModes,
]


def choose_families(context: FitContext) -> tuple[Family, ...]:
    """Return the families of a latent class model, which between them cover every column."""
    families, is_free = [], np.ones(context.table.width, bool)
    for family in FAMILIES:
        if not is_free.any():
            break
        columns = np.flatnonzero(is_free & context.schema.each_used(family.suits))
        if len(columns):
            columns = columns[family.accepts(columns, context)]
        if len(columns):
            families.append(family.for_fit(columns, context))
            is_free[columns] = False
    return tuple(families)
