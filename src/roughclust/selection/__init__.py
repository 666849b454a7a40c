"""Choosing the number of clusters."""

from roughclust.selection.choice import Candidate, KChoice
from roughclust.selection.choose import choose_k

__all__ = ["Candidate", "KChoice", "choose_k"]
