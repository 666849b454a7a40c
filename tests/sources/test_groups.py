"""The ids of objects come back sorted, as the user's own values, from any container."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import roughclust as rc
from roughclust import MatrixKModes

LIBRARIES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas categories": lambda columns: pd.DataFrame(columns).astype("category"),
    "pandas arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "rows": lambda columns: [
        dict(zip(columns, r, strict=True)) for r in zip(*columns.values(), strict=True)
    ],
}
IDS = {
    "text": ["007", "7", "é"],
    "large integers": [-5, 2**62, 2**62 + 1],
    "floats": [0.1, 1.0, 2.5],
    "decimals": [Decimal("1.10"), Decimal("2.00"), Decimal("10.25")],
    "dates": [date(1969, 1, 1), date(2024, 1, 2), date(2024, 1, 3)],
    "moments": [datetime(2024, 1, 1, microsecond=i) for i in range(3)],
    "zoned": [datetime(2024, 1, 1, i, tzinfo=ZoneInfo("Asia/Tokyo")) for i in range(3)],
    "durations": [timedelta(seconds=i) for i in range(3)],
    "bytes": [b"a", b"b\xfe", b"b\xff"],
}
OWNERS, ITEMS = [2, 0, 1, 2, 1, 0], list("baabaa")


def fit(make, ids):
    X = make({"id": [ids[owner] for owner in OWNERS], "item": ITEMS})
    model = MatrixKModes(2, group="id").fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, 1]
    assert np.array_equal(model.groups(X), model.groups_)
    return model


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("kind", IDS)
def test_ids_come_back_sorted_as_the_users_values(library, kind):
    groups = fit(LIBRARIES[library], IDS[kind]).groups_
    is_time = groups.dtype.kind in "mM"  # NumPy's nanoseconds never equal Python's times
    assert list(groups) == list(np.array(IDS[kind], groups.dtype) if is_time else IDS[kind])
    if kind == "zoned" and (library != "polars" or pl.Series([IDS[kind][0]])[0].hour == 0):
        assert [moment.hour for moment in groups] == [0, 1, 2]


@pytest.mark.parametrize(
    "ids",
    [
        [UUID(int=i) for i in range(3)],
        [2**70, 2**70 + 1, 2**71],
        [2**63, 2**63 + 1, 2**64 - 1],
        [1234, "01234", "x"],
        list(pd.to_datetime(1_700_000_000 * 10**9 + np.arange(3))),
        list(pd.to_datetime(1_700_000_000 * 10**9 + np.arange(3), utc=True)),
    ],
)
def test_ids_that_a_float_or_text_would_change(ids):
    assert list(fit(pd.DataFrame, ids).groups_) == ids


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("kind", ["text", "large integers", "floats", "dates", "zoned"])
def test_a_missing_id_raises_by_name(library, kind):
    make = LIBRARIES[library]
    X = make({"id": [*IDS[kind], None], "item": list("abab")})
    for call in (MatrixKModes(2, group="id").fit, fit(make, IDS[kind]).predict):
        with pytest.raises(ValueError, match=r"column 'id' has no id in 1 of 4 rows.*row 3"):
            call(X)


def test_an_array_has_its_group_by_position():
    X = np.column_stack([[ord(item) for item in ITEMS], OWNERS])
    model = MatrixKModes(2, group=-1).fit(X)
    assert (model.groups_.tolist(), model.predict(X).tolist()) == ([0, 1, 2], [0, 0, 1])


@pytest.mark.parametrize(
    ("group", "message"),
    [(None, "needs group="), ("ids", "Did you mean 'id'"), (["id", "item"], "one column")],
)
def test_a_bad_group_says_how_to_mend_it(group, message):
    with pytest.raises(ValueError, match=message):
        MatrixKModes(2, group=group).fit(pd.DataFrame({"id": OWNERS, "item": ITEMS}))


def test_a_report_leaves_the_ids_of_many_objects_as_they_were(tmp_path):
    ids = [f"c{i:03}" for i in reversed(range(300))]  # too many for codes of one byte
    table = pd.DataFrame({"who": ids * 2, "item": ["tea", "glue", "nails"] * 200})
    model = rc.MatrixKModes(3, group="who").fit(table)
    model.report(tmp_path / "segments.html", table)
    assert "300 objects" in (tmp_path / "segments.html").read_text("utf-8")
