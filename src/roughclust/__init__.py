"""Fast clustering of categorical, mixed and multi-record tables."""

from roughclust import exceptions, metrics, rough
from roughclust._core.simd import get_level as vector_level
from roughclust.cluster import (
    FuzzyCentroids,
    FuzzyKModes,
    KModes,
    KPrototypes,
    KRepresentatives,
    LatentClass,
)
from roughclust.seeding import IKPODD, Cao, IniWeight
from roughclust.weighting import EntropyWeighting, NeighborhoodWeighting

__version__ = "0.1.0"

__all__ = [
    "IKPODD",
    "Cao",
    "EntropyWeighting",
    "FuzzyCentroids",
    "FuzzyKModes",
    "IniWeight",
    "KModes",
    "KPrototypes",
    "KRepresentatives",
    "LatentClass",
    "NeighborhoodWeighting",
    "exceptions",
    "metrics",
    "rough",
    "vector_level",
]
