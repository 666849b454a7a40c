"""The estimators that label rows."""

from roughclust.cluster.fuzzy_centroids import FuzzyCentroids
from roughclust.cluster.fuzzy_kmodes import FuzzyKModes
from roughclust.cluster.kmodes import KModes
from roughclust.cluster.kprototypes import KPrototypes
from roughclust.cluster.krepresentatives import KRepresentatives
from roughclust.cluster.latent_class import LatentClass

__all__ = [
    "FuzzyCentroids",
    "FuzzyKModes",
    "KModes",
    "KPrototypes",
    "KRepresentatives",
    "LatentClass",
]
