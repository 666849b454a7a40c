"""Scoring for the models whose rows belong to every cluster in part."""

from typing import Any

from roughclust._arrays import Floats
from roughclust._engine.model import Model
from roughclust.cluster.scoring import Scoring


class SoftScoring(Scoring):
    def predict_proba(self, X: Any) -> Floats:
        """Each row's membership of each cluster. A row's memberships sum to 1."""
        return self._scorer(Model.memberships)(X)
