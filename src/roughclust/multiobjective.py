"""Fuzzy clustering by evolution: MOFcentroids, and the two rivals that share its operators."""

from roughclust._engine.centres import Solution
from roughclust._models.gaf_centroids import GAFCentroids
from roughclust._models.mof_centroids import MOFCentroids
from roughclust._models.nsga_fmc import NSGAFMC

__all__ = ["NSGAFMC", "GAFCentroids", "MOFCentroids", "Solution"]
