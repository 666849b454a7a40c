"""Fast clustering of categorical, mixed and multi-record tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from roughclust._version import __version__ as __version__

if TYPE_CHECKING:
    from roughclust import distributed, exceptions, metrics, multiobjective, rough, runtime
    from roughclust import plot as plot
    from roughclust import seeding as seeding
    from roughclust._columns.kinds.base import Column
    from roughclust._columns.kinds.shifts import Finding
    from roughclust._columns.schema import Schema
    from roughclust._core.simd import get_level as vector_level
    from roughclust._engine.centres import Solution
    from roughclust._fit.choosing.choice import Candidate, KChoice
    from roughclust._models.alternatives import alternatives
    from roughclust._models.audit import audit
    from roughclust._models.base import Clusterer
    from roughclust._models.choose_k import choose_k
    from roughclust._models.compare import compare
    from roughclust._models.fuzzy_centroids import FuzzyCentroids
    from roughclust._models.fuzzy_kmodes import FuzzyKModes
    from roughclust._models.kmodes import KModes
    from roughclust._models.kprototypes import KPrototypes
    from roughclust._models.krepresentatives import KRepresentatives
    from roughclust._models.latent_class import LatentClass
    from roughclust._models.loading import load
    from roughclust._models.matrix_kmodes import MatrixKModes
    from roughclust._models.mof_centroids import MOFCentroids
    from roughclust._models.short_form import short_form
    from roughclust._reports.alternatives import Alternatives
    from roughclust._reports.audit import Audit
    from roughclust._reports.description import Description
    from roughclust._reports.profile_records import Profile
    from roughclust._reports.rules import Rules
    from roughclust._reports.short_form import ShortForm
    from roughclust._reports.summary_records import FitSummary
    from roughclust._scoring.check import CheckReport
    from roughclust._scoring.explain import Explanation
    from roughclust._scoring.outliers import OutlierExplanation
    from roughclust._sources import read
    from roughclust._sources.row_weights import frequencies, survey_weights
    from roughclust._weighting import EntropyWeighting, NeighborhoodWeighting
    from roughclust.seeding import IKPODD, Bai, Cao, IniWeight, KhanAhmad, Wu

__all__ = [
    "IKPODD",
    "Alternatives",
    "Audit",
    "Bai",
    "Candidate",
    "Cao",
    "CheckReport",
    "Clusterer",
    "Column",
    "Description",
    "EntropyWeighting",
    "Explanation",
    "Finding",
    "FitSummary",
    "FuzzyCentroids",
    "FuzzyKModes",
    "IniWeight",
    "KChoice",
    "KModes",
    "KPrototypes",
    "KRepresentatives",
    "KhanAhmad",
    "LatentClass",
    "MOFCentroids",
    "MatrixKModes",
    "NeighborhoodWeighting",
    "OutlierExplanation",
    "Profile",
    "Rules",
    "Schema",
    "ShortForm",
    "Solution",
    "Wu",
    "alternatives",
    "audit",
    "choose_k",
    "compare",
    "distributed",
    "exceptions",
    "frequencies",
    "load",
    "metrics",
    "multiobjective",
    "read",
    "rough",
    "runtime",
    "short_form",
    "survey_weights",
    "vector_level",
]


# Each name is imported on first use. Otherwise any part of the package, even one that only scores,
# would bring in scikit-learn.
_MODULES = (
    "distributed",
    "exceptions",
    "metrics",
    "multiobjective",
    "plot",
    "rough",
    "runtime",
    "seeding",
)
_NAMES_BY_MODULE = {
    "_columns.kinds.base": ["Column"],
    "_columns.kinds.shifts": ["Finding"],
    "_columns.schema": ["Schema"],
    "_core.simd": ["vector_level"],
    "_engine.centres": ["Solution"],
    "_fit.choosing.choice": ["Candidate", "KChoice"],
    "_models.alternatives": ["alternatives"],
    "_models.audit": ["audit"],
    "_models.base": ["Clusterer"],
    "_models.choose_k": ["choose_k"],
    "_models.compare": ["compare"],
    "_models.fuzzy_centroids": ["FuzzyCentroids"],
    "_models.fuzzy_kmodes": ["FuzzyKModes"],
    "_models.kmodes": ["KModes"],
    "_models.kprototypes": ["KPrototypes"],
    "_models.krepresentatives": ["KRepresentatives"],
    "_models.latent_class": ["LatentClass"],
    "_models.loading": ["load"],
    "_models.matrix_kmodes": ["MatrixKModes"],
    "_models.mof_centroids": ["MOFCentroids"],
    "_models.short_form": ["short_form"],
    "_reports.alternatives": ["Alternatives"],
    "_reports.audit": ["Audit"],
    "_reports.description": ["Description"],
    "_reports.profile_records": ["Profile"],
    "_reports.rules": ["Rules"],
    "_reports.summary_records": ["FitSummary"],
    "_reports.short_form": ["ShortForm"],
    "_scoring.check": ["CheckReport"],
    "_scoring.explain": ["Explanation"],
    "_scoring.outliers": ["OutlierExplanation"],
    "_sources": ["read"],
    "_sources.row_weights": ["frequencies", "survey_weights"],
    "_weighting": ["EntropyWeighting", "NeighborhoodWeighting"],
    "seeding": ["IKPODD", "Bai", "Cao", "IniWeight", "KhanAhmad", "Wu"],
}


def _import_name(name: str) -> Any:
    """Import a public module or name on its first use. A name is then kept in `globals()`."""
    if name in _MODULES:
        return import_module(f"roughclust.{name}")
    for path, names in _NAMES_BY_MODULE.items():
        if name in names:
            module = import_module(f"roughclust.{path}")
            globals()[name] = getattr(module, "get_level" if name == "vector_level" else name)
            return globals()[name]
    raise AttributeError(f"module 'roughclust' has no attribute {name!r}")


if not TYPE_CHECKING:  # or else a checker would accept any name, even a misspelt one
    __getattr__ = _import_name


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
