"""The methods that save, check and refit a fitted model."""

from roughclust.cluster.scoring import Scoring


class Lifecycle(Scoring):
    """The methods that save, check and refit a fitted model."""
