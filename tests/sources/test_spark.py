"""A Spark DataFrame is fitted and scored as the same rows are in memory."""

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


def test_naive_times_stand_in_the_session_s_zone(spark):
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    try:
        frame = spark.range(240).selectExpr("timestamp_seconds(1710050000 + id * 360) AS t")
        model = rc.KPrototypes(3).fit(frame.toPandas())
        assert predict_spark(model, frame).toPandas()["cluster"].tolist() == model.labels_.tolist()
    finally:
        spark.conf.set("spark.sql.session.timeZone", before)


def test_new_kinds_are_fitted_and_scored_across_many_partitions(spark, monkeypatch):
    monkeypatch.setattr("roughclust._sources.spark_frames._FAN_IN_BITS", 1)
    rng = np.random.default_rng(0)
    side = np.arange(600) % 3 // 2
    X = pd.DataFrame(
        {
            "tools": np.where(
                side, rng.choice(["a;b", "b;c", "c;a"], 600), rng.choice(["d;e", "e;a", "d"], 600)
            ),
            "price": [f"${x:,.2f}" for x in rng.normal(1000 + 900 * side, 50)],
            "box": np.where(side, "x", ""),
            "rating": rng.integers(1, 4, 600) + 2 * side,
        }
    )
    frame = spark.createDataFrame(X).repartition(5)
    model = rc.LatentClass(2).fit(frame)
    assert [c.role for c in model.schema_.values()] == ["answers", "numeric", "tick box", "ordered"]
    assert np.array_equal(model.predict(X), side)
    scored = model.predict_proba(frame).toPandas()
    assert scored.filter(like="probability").to_numpy() == pytest.approx(
        model.predict_proba(scored)
    )
    with pytest.raises(ValueError, match="'absent', which is not a column"):
        rc.KModes(2).fit(frame, sample_weight="absent")
