"""The estimators."""

from roughclust.cluster.kmodes import KModes
from roughclust.cluster.kprototypes import KPrototypes

__all__ = ["KModes", "KPrototypes"]
