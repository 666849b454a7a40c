import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import roughclust as rc
from benchmarks.tables import planted
from roughclust.distributed import predict_spark


def test_spark_rows_get_the_in_memory_labels(spark, tmp_path):
    X = planted(2000, 3, 6, 2).mixed()
    X["day"] = (pd.Timestamp("2025-01-01") + pd.to_timedelta((X["x0"] * 90).round(), "D")).dt.date
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1).assign(row=np.arange(2000))
    X.iloc[5, :-1] = None
    model = rc.LatentClass(3, ignore=["row"]).fit(X)
    pq.write_table(pa.table(X), tmp_path / "rows.parquet")
    frame = spark.read.parquet(str(tmp_path / "rows.parquet")).repartition(3)

    labelled = predict_spark(model, frame)
    assert labelled.columns == [*X, "cluster"]
    assert [row.cluster for row in labelled.orderBy("row").collect()] == model.labels_.tolist()
    assert model.labels_[5] == -1
    with pytest.raises(ValueError, match="'c2'"):
        predict_spark(model, frame.drop("c2"))
    with pytest.raises(ValueError, match="already has a column 'cluster'"):
        predict_spark(model, labelled)
