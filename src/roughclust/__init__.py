"""Fast clustering of categorical, mixed and multi-record tables."""

from importlib import import_module
from types import ModuleType

from roughclust import distributed, exceptions, metrics, multiobjective, rough
from roughclust._core.simd import get_level as vector_level
from roughclust._version import __version__ as __version__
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
from roughclust.persistence import load
from roughclust.seeding import IKPODD, Bai, Cao, IniWeight, KhanAhmad, Wu
from roughclust.selection import choose_k
from roughclust.weighting import EntropyWeighting, NeighborhoodWeighting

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
    "distributed",
    "exceptions",
    "load",
    "metrics",
    "multiobjective",
    "rough",
    "vector_level",
]


def __getattr__(name: str) -> ModuleType:
    if name == "plot":  # imported on first use, because it needs matplotlib
        return import_module("roughclust.plot")
    raise AttributeError(f"module 'roughclust' has no attribute {name!r}")
