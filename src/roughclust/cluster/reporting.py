"""The methods that explain a fitted model."""

from roughclust.cluster.scoring import Scoring


class Reporting(Scoring):
    """The methods that explain a fitted model."""
