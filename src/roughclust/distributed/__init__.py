"""Scoring in Spark. Streamed batches and Dask need nothing from here: pass them to `fit`."""

from roughclust.distributed.spark import predict_spark

__all__ = ["predict_spark"]
