"""A pyarrow dataset means what its `to_table()` does."""

from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import roughclust as rc
from roughclust._core.arrow import read_chunks

TABLE = pa.table({"a": ["x", "y"] * 50, "b": np.arange(100) % 7 + 0.5})


def assert_read_as_its_table(dataset):
    streamed, expected = (rc.KPrototypes(2).fit(source) for source in (dataset, dataset.to_table()))
    assert streamed.cluster_centers_ == expected.cluster_centers_
    assert np.array_equal(expected.predict(dataset), expected.labels_)


@pytest.mark.parametrize("as_dictionary", [False, True])
def test_a_partition_key_overrides_a_stored_column(tmp_path, as_dictionary):
    for year in 2023, 2024:
        (tmp_path / f"year={year}").mkdir()
        table = (
            TABLE if as_dictionary else TABLE.append_column("year", pa.array([1] * 100, pa.int32()))
        )
        pq.write_table(table, tmp_path / f"year={year}" / "0.parquet", row_group_size=30)
    keys = ds.HivePartitioning.discover(infer_dictionary=as_dictionary)
    assert_read_as_its_table(ds.dataset(tmp_path, partitioning=keys))


def test_the_unit_of_legacy_times_is_the_dataset_s(tmp_path):
    times = pa.array([datetime(9000 + i % 2 * 500, 1, 1 + i % 28) for i in range(100)])
    pq.write_table(
        TABLE.append_column("t", times),
        tmp_path / "0.parquet",
        use_deprecated_int96_timestamps=True,
    )
    options = ds.ParquetReadOptions(coerce_int96_timestamp_unit="ms")
    assert_read_as_its_table(ds.dataset(tmp_path, format=ds.ParquetFileFormat(options)))


def test_a_corrupt_page_is_refused_if_the_dataset_checks_pages(tmp_path):
    pq.write_table(
        TABLE, path := tmp_path / "0.parquet", compression=None, write_page_checksum=True
    )
    path.write_bytes(
        path.read_bytes().replace(np.float64(2.5).tobytes(), np.float64(99).tobytes(), 1)
    )
    options = ds.ParquetFragmentScanOptions(page_checksum_verification=True)
    dataset = ds.dataset(path, format=ds.ParquetFileFormat(default_fragment_scan_options=options))
    with pytest.raises(OSError, match="CRC"):
        rc.KPrototypes(2).fit(dataset)


def test_a_filter_applies(tmp_path):
    pq.write_table(TABLE, tmp_path / "0.parquet")
    assert_read_as_its_table(ds.dataset(tmp_path).filter(ds.field("b") > 2))


def test_arrow_s_own_reason_is_passed_on():
    def batches():
        yield from ()
        raise RuntimeError("the disk is gone")

    with pytest.raises(OSError, match="the disk is gone"):
        read_chunks(pa.RecordBatchReader.from_batches(TABLE.schema, batches()))
