"""Reports on a fitted model. Each prints in a terminal or a notebook, and holds plain data."""

from roughclust.reporting.description import Description
from roughclust.reporting.explanation import Explanation

__all__ = ["Description", "Explanation"]
