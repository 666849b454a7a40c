"""Column weights from rough sets."""

from roughclust._weighting.base import Weighting
from roughclust._weighting.entropy import EntropyWeighting
from roughclust._weighting.neighborhood import NeighborhoodWeighting

__all__ = ["EntropyWeighting", "NeighborhoodWeighting", "Weighting"]
