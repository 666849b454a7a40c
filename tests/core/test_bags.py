from fractions import Fraction

import naive_bags as naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roughclust._core import bags as kernels
from roughclust._core import bags_packing
from roughclust._engine.centres import Centres
from roughclust._engine.object_passes import ObjectPasses
from roughclust._engine.rule import ObjectRule
from roughclust._table import bags as sparse
from roughclust._workers import Workers
from roughclust.seeding import ic2sacmd


def bag_centres(shares):
    return Centres(({"shares": shares.T},), {})


def rule_for(bags, weights=None, **settings):
    weights = np.ones(bags.layout.n_columns) if weights is None else np.array(weights, float)
    return ObjectRule.of_modes(bags.layout, weights, **settings)


def centres_of(bags, sets, **settings):
    return rule_for(bags, **settings).family.centres(ObjectPasses(bags, Workers()).count_sets(sets))


@given(naive.objects(), st.booleans(), st.sampled_from([1, 2**16]))
def test_packing_gives_each_objects_shares(case, skips, bucket_cells):
    objects, n_levels = case
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse, "_BUCKET_CELLS", bucket_cells)
        bags = naive.packed(objects, n_levels, skips)
    expected = naive.dense([naive.shares(o, skips and n_levels) for o in objects], bags.layout)
    assert np.array_equal(bags.dense(np.arange(bags.n_rows)), expected)
    assert np.array_equal(bags.slots, np.nonzero(expected)[1])


@given(naive.objects(), st.integers(1, 11), st.randoms(use_true_random=True))
def test_distances_and_labels(case, k, random):
    objects, n_levels = case
    weights = [random.choice([0, 1, 1, 3]) for _ in n_levels]
    exact = [naive.shares(records, n_levels) for records in objects]
    centres = [naive.shares(random.choice(objects)[:5]) for _ in range(k)]
    bags = naive.packed(objects, n_levels, True)
    expected = [[naive.distance(bag, centre, weights) for centre in centres] for bag in exact]
    costs = rule_for(bags, weights).costs(bag_centres(naive.dense(centres, bags.layout)))
    passes = ObjectPasses(bags, Workers())
    labels, least = passes.nearest(costs)
    np.testing.assert_allclose(passes.distances(costs), np.array(expected, float), atol=1e-12)
    np.testing.assert_allclose(least, [float(min(row)) for row in expected], atol=1e-12)
    seconds = [float(sorted([*row, np.inf])[1]) for row in expected]
    np.testing.assert_allclose(passes.second_nearest(costs), seconds, atol=1e-12)
    assert labels.tolist() == [row.index(min(row)) for row in expected]


@given(naive.objects(), st.sampled_from([0, Fraction(1, 2), Fraction(9, 10), 1]))
def test_centres_keep_the_heaviest_values_and_the_first_of_equals(case, coverage):
    objects, n_levels = case
    bags, members = naive.packed(objects, n_levels, True), np.arange(0, len(objects), 2)
    expected = naive.centre([naive.shares(objects[i], n_levels) for i in members], coverage)
    found = centres_of(bags, [members], coverage=float(coverage))[0]
    np.testing.assert_allclose(found, naive.dense([expected], bags.layout)[0])


@given(naive.objects())
def test_modes(case):
    objects, n_levels = case
    bags = naive.packed(objects, n_levels, True)
    expected = [
        [
            max(sorted(column), key=column.get, default=missing)
            for column, missing in zip(naive.shares(records, n_levels), n_levels, strict=True)
        ]
        for records in objects
    ]
    assert kernels.modes(bags.entries, bags.layout.starts).T.tolist() == expected


@given(naive.objects(), st.integers(1, 3))
def test_ic2sacmd_chooses_the_centres_of_its_definition(case, k):
    objects, n_levels = [records[:6] for records in case[0]], case[1]
    bags, k = naive.packed(objects, n_levels), min(k, len(objects))
    found = centres_of(bags, ic2sacmd.choose_sets(bags, 0, k, Workers()))
    expected = naive.ic2sacmd(list(map(naive.shares, objects)), k)
    np.testing.assert_allclose(found, naive.dense(expected, bags.layout))


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 3)), min_size=1), st.integers(1, 7))
def test_count_shared(records, enough):
    codes, owners = np.array(records, np.int32).T.copy()
    shared = sum(len(set(owners[codes == code])) > 1 for code in range(1, 7))
    for cells in (codes, codes.astype(np.uint8)):
        assert bags_packing.count_shared(cells, owners, 6, enough) == min(shared, enough)


@given(st.lists(st.integers(0, 8)))
def test_sort_records_is_stable(owners):
    starts, records = bags_packing.sort_records(np.array(owners, np.int32), 9)
    assert records.tolist() == sorted(range(len(owners)), key=owners.__getitem__)
    assert np.diff(starts).tolist() == [owners.count(owner) for owner in range(9)]


def test_kernels_refuse_indices_out_of_range():
    bags = naive.packed([[[0]], [[1]]], [2])
    with pytest.raises(ValueError, match="members among the bags"):
        bags.tally(np.array([2]))
    with pytest.raises(ValueError, match="slots in range"):
        kernels.Entries(bags.starts, bags.slots, bags.shares, 1)
    with pytest.raises(ValueError, match="an entry for each slot"):
        ObjectPasses(bags, Workers()).nearest(rule_for(bags).costs(bag_centres(np.zeros((2, 1)))))
    with pytest.raises(ValueError, match="an object for each record"):
        bags_packing.sort_records(np.array([3], np.int32), 3)


def test_the_worked_example():
    cells = np.array(
        [
            [(42, -198, -109), (42, -191, -142), (42, -191, -142), (42, -198, -110)],
            [(42, -198, -102), (42, -191, -142), (42, -190, -142), (42, -199, -102)],
            [(40, -173, -142), (42, -159, -63), (42, -191, -142), (42, -191, -142)],
        ]
    )
    bags = naive.packed(list(cells + 200), [255] * 3)
    densities = ic2sacmd.densities(bags, ic2sacmd.value_weights(bags))
    assert densities == pytest.approx([7 / 3, 5 / 2, 9 / 4])
    costs = rule_for(bags).costs(bag_centres(bags.dense(np.arange(3))))
    distances = ObjectPasses(bags, Workers()).distances(costs)
    assert distances.tolist() == [[0, 1, 5 / 4], [1, 0, 3 / 2], [5 / 4, 3 / 2, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_sparse_products_equal_dense_ones(seed):
    rng = np.random.default_rng(seed)
    dense = rng.random((30, 12)) * (rng.random((30, 12)) < 0.3)
    owners, slots = np.nonzero(dense)
    starts = np.searchsorted(owners, np.arange(31)).astype(np.int64)
    entries = kernels.Entries(starts, slots.astype(np.int32), dense[owners, slots], 12)
    table, memberships = rng.random((12, seed + 1)), rng.random((20, seed + 1))
    np.testing.assert_allclose(kernels.times_table(entries, table, 5, 25), dense[5:25] @ table)
    np.testing.assert_allclose(
        kernels.soft_tally(entries, memberships, 5), dense[5:25].T @ memberships
    )
    with pytest.raises(ValueError, match="A kernel needs"):
        kernels.soft_tally(entries, memberships, 11)
