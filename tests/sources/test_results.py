"""The tables that go back to the user hold every level exactly."""

import pytest

import roughclust as rc


@pytest.mark.parametrize("level", [2**53 + 1, -(2**53) - 1])
def test_the_first_integers_that_a_float_would_round_stay_exact(level):
    rows = [[level, 1.5], [level, 1.5], [3, 2.5], [3, 1.5], [level, 2.5]]
    model = rc.KModes(1, categorical=[0, 1]).fit(rows)
    assert model.cluster_centers_.tolist() == [[level, 1.5]]
