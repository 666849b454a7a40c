"""Fast clustering of categorical, mixed and multi-record tables."""

from importlib import import_module
from types import ModuleType

from roughclust import distributed, exceptions, metrics, multiobjective, rough
from roughclust._core.simd import get_level as vector_level
from roughclust._models.audit import audit
from roughclust._models.base import load
from roughclust._models.choose_k import choose_k
from roughclust._models.fuzzy_centroids import FuzzyCentroids
from roughclust._models.fuzzy_kmodes import FuzzyKModes
from roughclust._models.kmodes import KModes
from roughclust._models.kprototypes import KPrototypes
from roughclust._models.krepresentatives import KRepresentatives
from roughclust._models.latent_class import LatentClass
from roughclust._models.matrix_kmodes import MatrixKModes
from roughclust._models.mof_centroids import MOFCentroids
from roughclust._sources import read
from roughclust._version import __version__ as __version__
from roughclust._weighting import EntropyWeighting, NeighborhoodWeighting
from roughclust.seeding import IKPODD, Bai, Cao, IniWeight, KhanAhmad, Wu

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
    "audit",
    "choose_k",
    "distributed",
    "exceptions",
    "load",
    "metrics",
    "multiobjective",
    "read",
    "rough",
    "vector_level",
]


def __getattr__(name: str) -> ModuleType:
    if name == "plot":  # imported on first use, because it needs matplotlib
        return import_module("roughclust.plot")
    raise AttributeError(f"module 'roughclust' has no attribute {name!r}")
