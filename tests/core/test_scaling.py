"""The kernels that scale numbers, against the formulas in `Scale`'s docstring."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from roughclust._columns.kinds.scales import Percentiles, Scale, fit_scale
from roughclust._core.scaling import bent_moments, number_range, scale_numbers
from roughclust._sources.values import Numbers

pytestmark = pytest.mark.usefixtures("vector_level")


def naive_bend(x, scale):
    t = (x - scale.origin) / scale.unit
    if scale.skew:
        sign, s = np.sign(scale.skew), abs(scale.skew)
        ratio = (1 + s) / (1 - s)
        slope, u = (ratio - 1) / (1 + s), sign * t
        curve = np.log(1 + slope * (np.maximum(u, -1) + s)) + slope * ratio * np.minimum(u + 1, 0)
        t = sign * curve / np.log(ratio)
    past = np.maximum(np.abs(t) - scale.knee, 0)
    return np.where(
        past > 0, np.sign(t) * (scale.knee + scale.tail * past / (scale.tail + past)), t
    )


@given(st.integers(1, 70), st.sampled_from([0, 0.3, -0.8]), st.booleans(), st.integers(0, 2**32))
def test_range_moments_and_scaled_values(n, skew, is_weighted, seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_cauchy(n)
    x[1:][rng.random(n - 1) < 0.2] = np.nan
    weights = rng.random(n) if is_weighted else None
    scale = Scale(0.3, 1.7, knee=3, tail=1, mean=0.1, spread=0.8, skew=skew)
    assert number_range(x) == (np.nanmin(x), np.nanmax(x), np.isnan(x).sum())
    t, w = naive_bend(x, scale), np.ones(n) if weights is None else weights
    moments = [w[~np.isnan(x)].sum(), np.nansum(w * t), np.nansum(w * t * t)]
    assert_allclose(bent_moments(x, weights, scale), moments, rtol=1e-5, atol=1e-5)
    out = np.empty(n, np.float32)
    scale_numbers(x, scale, out)
    assert_allclose(out, (t - 0.1) / 0.8, atol=1e-5)
    assert_allclose(scale.restore((t - 0.1) / 0.8), np.nan_to_num(x), rtol=1e-6)


def test_only_a_long_tail_gets_a_logarithm():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=5000)

    def skew(x):
        return fit_scale(Numbers("x", x), None, "auto").skew

    assert skew(np.exp(normal)) == pytest.approx(-skew(-np.exp(normal)), 0.01)
    assert skew(np.exp(normal)) > 0.5
    for share in (0, 0.03, 0.15, 0.4):
        assert skew(normal + 12 * (rng.random(5000) < share)) == 0


@pytest.mark.parametrize("kind", ["random", "sorted", "ties", "periodic", "periodic gaps"])
def test_percentiles_of_a_long_column_are_exact(kind):
    x = np.random.default_rng(0).normal(size=40_000)
    x = {"sorted": np.sort(x), "ties": x.round()}.get(kind, x)
    x[::4] += {"periodic": 100, "periodic gaps": np.nan}.get(kind, 0)
    ordered, percentiles = np.sort(x[~np.isnan(x)]), Percentiles(x, None)
    for percent in (1, 10):
        cut = len(ordered) * percent // 100
        assert (percentiles[percent], percentiles[100 - percent]) == (ordered[cut], ordered[~cut])
