import numpy as np
import pytest
from encoded import cases, make_case
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

from roughclust._core import passes as kernels
from roughclust._core.centre_selection import removal_losses
from roughclust._core.costs import Costs
from roughclust._engine.centres import Seeds
from roughclust._engine.memberships import Fuzzy, Posterior
from roughclust._engine.passes import TablePasses
from roughclust._engine.rule import Rule
from roughclust._workers import Workers

pytestmark = pytest.mark.usefixtures("vector_level")


def passes(case):
    return TablePasses(case.table, Workers())


def mode_costs(case, uniform):
    """Kernel costs at random modes, and the same as a naive [row, cluster] matrix."""
    layout, rng = case.table.layout, case.rng
    weights = np.ones(case.table.width) if uniform else rng.random(case.table.width) * 3
    top = (layout.missing_codes - layout.skip_missing)[:, None]
    modes = np.maximum(top - rng.integers(2, size=(layout.n_columns, case.k)), 0).astype(np.int32)
    means = rng.normal(size=(layout.n_numbers, case.k))
    rule = Rule.of_distance(layout, weights, gamma=0.75)
    differs = case.codes[:, :, None] != modes
    differs &= ((case.codes != layout.missing_codes) | ~layout.skip_missing)[:, :, None]
    squares = np.nan_to_num((case.numbers[:, :, None] - means) ** 2)
    naive = np.einsum("j,ijc->ic", weights, np.hstack([0.75 * differs, squares]))
    return rule.costs(rule.start(Seeds(modes, means))), naive / rule.unit


def table_costs(case):
    layout, rng = case.table.layout, case.rng
    levels, base = rng.random((layout.n_slots, case.k)), rng.random(case.k, np.float32)
    planes = rng.random((3, case.k, layout.n_numbers), np.float32)
    means, precisions, offsets = planes
    numbers = np.nansum(precisions * (case.numbers[:, None] - means) ** 2 + offsets, axis=2)
    naive = base + levels[layout.starts[:-1] + case.codes].sum(axis=1) + numbers
    return Costs.of_table(levels, base, planes), naive


def assert_counts(statistics, case, votes):
    """`votes` is what each row counts in each cluster, before its weight."""
    votes, layout = votes * case.weights[:, None], case.table.layout
    counts = np.zeros(statistics.counts.shape)
    for slots in (layout.starts[:-1] + case.codes).T:
        np.add.at(counts, slots, votes)
    close = {"rtol": 2e-4, "atol": 2e-4} if statistics.mass.any() else {"atol": 1e-9}
    assert_allclose(statistics.sizes, votes.sum(axis=0), **close)
    assert_allclose(statistics.counts, counts, **close)
    for power, moment in enumerate(statistics.moments):
        terms = np.where(np.isnan(case.numbers), 0, case.numbers**power)
        assert_allclose(moment, terms.T @ votes, **close)


@given(cases(), st.sampled_from(["uniform", "weighted", "table"]))
def test_costs_labels_and_statistics(case, kind):
    costs, naive = table_costs(case) if kind == "table" else mode_costs(case, kind == "uniform")
    distances = passes(case).distances(costs)
    assert_allclose(distances, naive, rtol=1e-5, atol=1e-6)
    labels = np.full(case.table.n_rows, -1, np.int32)
    statistics = passes(case).relabel(costs, labels)
    assert_array_equal(labels, distances.argmin(axis=1))
    assert_array_equal(passes(case).least_costs(costs), distances.min(axis=1))
    assert_counts(statistics, case, np.eye(case.k)[labels])
    if case.k > 1:
        gaps = np.diff(np.sort(distances)[:, :2])[:, 0] * case.weights
        losses = removal_losses(case.table.rows(), costs, 0, case.table.n_rows)
        assert_allclose(losses, np.bincount(labels, gaps, case.k), rtol=1e-5)


@given(cases())
def test_recounting_the_moved_rows_equals_counting_all(case):
    labels = case.rng.integers(-1, case.k, case.table.n_rows).astype(np.int32)
    before = passes(case).count(labels, case.k)
    assert_counts(before, case, np.eye(case.k + 1)[labels, :-1])
    change = passes(case).relabel(table_costs(case)[0], labels)
    assert_counts(before + change, case, np.eye(case.k)[labels])


@pytest.mark.parametrize("n_columns", [254, 255, 256, 511])
def test_more_matches_than_a_byte_holds(n_columns):
    case = make_case(300, [1] * n_columns, 0, 2, skip_missing=False)
    case.table.narrow[:, :10], case.codes[:10] = 0, 0
    modes = np.array([[0, 1]] * n_columns, np.int32)
    rule = Rule.of_distance(case.table.layout, np.ones(n_columns))
    costs = rule.costs(rule.start(Seeds(modes, np.zeros((0, 2)))))
    naive = (case.codes[:, :, None] != modes).sum(axis=1)
    assert_array_equal(passes(case).distances(costs), naive)


def test_equal_weights_in_other_columns_tie_exactly():
    case = make_case(1, [2] * 6, 0, 2)
    case.table.narrow[:, 0] = 0
    modes = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]], np.int32).T
    for weights in np.random.default_rng(0).random((50, 3)):
        rule = Rule.of_distance(case.table.layout, np.concatenate([weights, weights[::-1]]))
        costs = passes(case).distances(rule.costs(rule.start(Seeds(modes, np.zeros((0, 2))))))
        assert costs[0, 0] == costs[0, 1]


@given(cases(), st.sampled_from([1.01, 1.2, 2.0, 30.0]), st.booleans())
def test_fuzzy_memberships(case, fuzziness, use_modes):
    costs, _ = mode_costs(case, uniform=True) if use_modes else table_costs(case)
    distances = passes(case).distances(costs)
    naive = softmax(-np.log(np.maximum(distances, 1e-300)) / (fuzziness - 1), axis=1)
    at_zero = (distances == 0).any(axis=1)
    naive[at_zero] = (distances[at_zero] == 0) / (distances[at_zero] == 0).sum(axis=1)[:, None]
    assert_allclose(passes(case).memberships(costs, Fuzzy(fuzziness)), naive, atol=2e-5)
    statistics = passes(case).soft_count(costs, Fuzzy(fuzziness))
    assert_counts(statistics, case, naive**fuzziness)
    assert_allclose(statistics.mass, case.weights @ naive, rtol=1e-4, atol=1e-4)
    assert statistics.confidence.sum() == pytest.approx(case.weights @ naive.max(axis=1), 1e-4)


@given(cases())
def test_posteriors(case):
    costs, naive = table_costs(case)
    posteriors, likelihoods = softmax(-naive, axis=1), logsumexp(-naive, axis=1)
    assert_allclose(passes(case).memberships(costs, Posterior()), posteriors, atol=1e-5)
    assert_allclose(passes(case).log_likelihoods(costs), likelihoods, atol=1e-4)
    statistics = passes(case).soft_count(costs, Posterior())
    assert_counts(statistics, case, posteriors)
    assert statistics.loss.sum() == pytest.approx(-case.weights @ likelihoods, rel=1e-5, abs=1e-3)


@pytest.mark.parametrize("n_columns", [24, 25, 33, 70])
def test_soft_counts_of_more_columns_than_one_panel(n_columns):
    case = make_case(600, [3] * n_columns, 1, 19, weighing="fractions")
    costs, naive = table_costs(case)
    assert_counts(passes(case).soft_count(costs, Posterior()), case, softmax(-naive, axis=1))


@pytest.mark.parametrize("unit", [1e-30, 1, 1e18])
def test_a_tight_cluster_far_out_keeps_its_variance_under_any_weights(unit):
    case = make_case(5000, [], 1, 1)
    numbers = case.table.column(0)
    numbers[:] = 1000 + case.rng.normal(0, 0.01, 5000)
    planes = np.array([1000, 1, 0], np.float32).reshape(3, 1, 1)
    costs = Costs.of_table(np.zeros((0, 1)), np.zeros(1, np.float32), planes)
    weighted = TablePasses(case.table.with_weights(np.full(5000, float(unit))), Workers())
    seen, sums, squares = (x.item() for x in weighted.soft_count(costs, Posterior()).moments)
    assert squares / seen - (sums / seen) ** 2 == pytest.approx(numbers.var(dtype=float), rel=1e-3)


@given(cases(least_columns=1))
def test_a_tied_mode_is_the_first_level(case):
    labels = case.rng.integers(case.k, size=case.table.n_rows).astype(np.int32)
    statistics, layout = passes(case).count(labels, case.k), case.table.layout
    modes, largest, totals = statistics.mode_counts
    for j, counts in enumerate(np.split(statistics.counts, layout.starts[1:-1])):
        counts = counts[:-1] if layout.skip_missing[j] else counts
        assert_array_equal(modes[j], counts.argmax(axis=0))
        assert_allclose([largest[j], totals[j]], [counts.max(axis=0), counts.sum(axis=0)])


def test_kernels_refuse_arrays_of_the_wrong_shape():
    case, other = make_case(300, [3, 3], 1, 2), make_case(300, [3], 1, 2)
    rows, costs, labels = case.table.rows(), table_costs(case)[0], np.zeros(300, np.int32)
    for arguments in (
        (table_costs(other)[0], labels, None, None, 0, 300),
        (costs, labels[:299], None, None, 0, 300),
        (costs, labels, None, np.zeros((3, 2)), 0, 300),
        (costs, labels, None, None, 1, 300),
        (costs, labels, None, None, 0, 301),
    ):
        with pytest.raises(ValueError, match="A kernel needs"):
            kernels.assign(rows, *arguments)
