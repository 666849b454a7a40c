"""Fast clustering of categorical, mixed and multi-record tables."""

from roughclust import exceptions, metrics, multiobjective, rough
from roughclust._core.simd import get_level as vector_level
from roughclust.bags import MatrixKModes
from roughclust.cluster import (
    FuzzyCentroids,
    FuzzyKModes,
    KModes,
    KPrototypes,
    KRepresentatives,
    LatentClass,
)
from roughclust.multiobjective import MOFCentroids
from roughclust.seeding import IKPODD, Bai, Cao, IniWeight, KhanAhmad, Wu
from roughclust.selection import choose_k
from roughclust.weighting import EntropyWeighting, NeighborhoodWeighting

__version__ = "0.1.0"

__all__ = [
    "IKPODD",
    "Bai",
    "Cao",
    "EntropyWeighting",
    "FuzzyCentroids",
    "FuzzyKModes",
    "IniWeight",
    "KModes",
    "KPrototypes",
    "KRepresentatives",
    "KhanAhmad",
    "LatentClass",
    "MOFCentroids",
    "MatrixKModes",
    "NeighborhoodWeighting",
    "Wu",
    "choose_k",
    "exceptions",
    "metrics",
    "multiobjective",
    "rough",
    "vector_level",
]
