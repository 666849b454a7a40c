"""From a training table to its best run. One search serves every model."""
