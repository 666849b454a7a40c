"""Fuzzy clustering by evolution: MOFcentroids, and the two rivals that share its operators."""

from roughclust.multiobjective.base import Solution
from roughclust.multiobjective.gaf_centroids import GAFCentroids
from roughclust.multiobjective.mof_centroids import MOFCentroids
from roughclust.multiobjective.nsga_fmc import NSGAFMC

__all__ = ["NSGAFMC", "GAFCentroids", "MOFCentroids", "Solution"]
