"""The evolutionary search of MOFcentroids and its rivals."""
