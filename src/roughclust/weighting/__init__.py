"""Column weights from rough sets."""

from roughclust.weighting.base import Weighting
from roughclust.weighting.entropy import EntropyWeighting
from roughclust.weighting.neighborhood import NeighborhoodWeighting

__all__ = ["EntropyWeighting", "NeighborhoodWeighting", "Weighting"]
