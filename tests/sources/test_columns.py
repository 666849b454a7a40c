"""A column in any NumPy or Arrow layout is encoded so that it decodes to the same cells."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roughclust._sources import open_input
from roughclust._sources.arrow_columns import read_arrow
from roughclust._sources.numpy_columns import read_array
from roughclust._sources.values import Numbers, as_factor, factorize, objects
from roughclust._workers import Workers

SIZES = st.sampled_from([1, 255, 256, 257, 2600])  # the last is long enough for a memo
DISTINCT = st.sampled_from([1, 2, 17, 254, 255, 256, 900])
SEEDS = st.integers(0, 2**32)
# Around the 8, 12 and 16 bytes at which strings change representation, with shared prefixes.
PREFIXES = st.sampled_from(
    ["", "é", "1234567", "abcdefghijk", "p" * 15, "p" * 16, "🙂" * 9, "q" * 126]
)


def assert_decodes_to(values, cells):
    factor = as_factor(values)
    levels = [None, *factor.levels]
    assert [levels[code] for code in factor.codes.tolist()] == cells
    assert len(levels) == len({*cells, None})
    assert factor.codes.dtype == (np.uint8 if len(factor.levels) <= 255 else np.int32)


def draw(pool, n_rows, rng):
    picks = rng.permutation(np.resize(np.arange(len(pool)), n_rows))
    return [None if rng.random() < 0.05 else pool[i] for i in picks]


@given(SIZES, DISTINCT, st.sampled_from("bBhHiIqQ"), st.sampled_from("CF"), SEEDS)
def test_integer_arrays_in_either_order(n_rows, n_distinct, dtype, order, seed):
    rng, bounds = np.random.default_rng(seed), np.iinfo(dtype)
    pool = rng.integers(bounds.min, bounds.max, n_distinct, dtype, endpoint=True)
    pool[:2] = [bounds.min, bounds.max][:n_distinct]
    matrix = np.asarray(pool[rng.integers(n_distinct, size=(n_rows, 35))], order=order)
    matrix[:, 3] = 1  # stays narrow while its neighbours widen
    columns = [Numbers(j, column) for j, column in enumerate(matrix[::-1].T)]
    for column, factor in zip(columns, factorize(columns, Workers()), strict=True):
        assert_decodes_to(factor, column.cells.tolist())


@given(SIZES, DISTINCT, PREFIXES, st.lists(st.text(max_size=20), max_size=5), SEEDS)
def test_strings_in_every_layout(n_rows, n_distinct, prefix, odd, seed):
    rng = np.random.default_rng(seed)
    cells = draw([*odd, *(f"{prefix}{i}" for i in range(n_distinct))], n_rows, rng)
    cut = int(rng.integers(n_rows))
    for kind in (pa.string(), pa.large_string(), pa.string_view()):
        whole = pa.array(["skipped"] * 3 + cells, kind)
        chunks = pa.chunked_array([whole[3 : 3 + cut], whole[:0], whole[3 + cut :]])
        assert_decodes_to(read_arrow("a", chunks), cells)
    halves = [
        pa.array(part, pa.string()).dictionary_encode() for part in (cells[:cut], cells[cut:])
    ]
    assert_decodes_to(read_arrow("a", pa.chunked_array(halves)), cells)
    for dtype in (pl.String, pl.Categorical):
        frame = open_input(pl.Series("a", ["skipped", *cells], dtype)[1:].to_frame()).frame
        assert_decodes_to(frame.read([0], Workers())[0], cells)
    assert_decodes_to(read_array("a", objects(cells)), cells)
    padded = np.array([cell or "" for cell in cells])
    assert_decodes_to(read_array("a", padded), padded.tolist())


@given(DISTINCT, st.sampled_from("bBhiq"), SEEDS)
def test_small_integers_with_gaps_and_a_late_large_one(n_distinct, dtype, seed):
    rng = np.random.default_rng(seed)
    cells, missing = rng.integers(n_distinct, size=3000).astype(dtype), rng.random(3000) < 0.1
    cells[2000] = np.iinfo(dtype).max
    assert_decodes_to(Numbers("a", cells, missing), np.where(missing, None, cells).tolist())


@pytest.mark.parametrize("length", [3, 7, 20, 40, 100])
def test_strings_that_differ_in_any_one_byte(length, vector_level):
    pool = ["x" * i + "y" + "x" * (length - 1 - i) for i in range(length)] + ["x" * length, "x", ""]
    cells = draw(pool, 4000, np.random.default_rng(0))
    assert_decodes_to(read_arrow("a", pa.chunked_array([cells])), cells)


def test_long_strings_that_differ_only_late_or_in_length():
    cells = ["x" * 40 + "a", "x" * 40 + "b", "x" * 40, "x" * 20 + "y" + "x" * 19, "\0", "\0\0", ""]
    assert_decodes_to(read_arrow("a", pa.chunked_array([cells * 2])), cells * 2)


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "g"])
def test_floats_are_levels_by_value(dtype):
    cells = np.array([0.0, -0.0, np.nan, -np.nan, 2.0, 0.5], dtype)
    assert_decodes_to(read_array("a", cells), [0, 0, None, None, 2, 0.5])
