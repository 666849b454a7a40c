"""The estimators, one a file. Each turns its parameters into a `FitPlan`, and holds a `Model`.

All are imported here, so that a model file or the command can name any of them.
"""

from roughclust._models import (
    fuzzy_centroids,
    fuzzy_kmodes,
    gaf_centroids,
    kmodes,
    kprototypes,
    krepresentatives,
    latent_class,
    matrix_kmodes,
    mof_centroids,
    nsga_fmc,
)

__all__ = [
    "fuzzy_centroids",
    "fuzzy_kmodes",
    "gaf_centroids",
    "kmodes",
    "kprototypes",
    "krepresentatives",
    "latent_class",
    "matrix_kmodes",
    "mof_centroids",
    "nsga_fmc",
]
