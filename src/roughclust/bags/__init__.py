"""Clustering of objects that have many records each, such as customers and their purchases."""

from roughclust.bags.matrix_kmodes import MatrixKModes

__all__ = ["MatrixKModes"]
