"""The parts of NSGA-II, against textbook versions."""

import naive_fuzzy as textbook
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import roughclust as rc
from benchmarks.tables import planted
from roughclust._core.populations import count_population
from roughclust._core.rows import BLOCK
from roughclust._engine.centres import Centres
from roughclust._engine.families.distances import Centroids
from roughclust._engine.memberships import Fuzzy
from roughclust._engine.rule import Rule
from roughclust._fit.evolution import nsga as evolution
from roughclust._fit.evolution.population import Operators, draw_mutations
from roughclust._fit.evolution.sample import add_rare_levels, draw_sample
from roughclust._table.table import Layout, Table
from roughclust._workers import Workers
from roughclust.multiobjective import NSGAFMC, MOFCentroids

F = 1.2
LAYOUT = Layout([textbook.LEVELS] * 7, 0, skip_missing=True)
RULE = Rule.of_distance(LAYOUT, np.ones(7), Centroids, membership=Fuzzy(F))


def encoded(codes, weights=None):
    table = Table.zeros(LAYOUT, len(codes), weights)
    table.narrow[:, : len(codes)] = np.where(codes < 0, textbook.LEVELS, codes).T
    return table


def random_centres(n_clusters, rng):
    omega = rng.dirichlet(np.ones(textbook.LEVELS), (n_clusters, 7))
    shares = np.pad(omega, [(0, 0), (0, 0), (0, 1)]).reshape(n_clusters, -1).T
    return omega, Centres(({"modes": omega.argmax(2).T.astype(np.int32), "shares": shares},), {})


@pytest.mark.parametrize(
    ("size", "k", "n_rows"), [(1, 1, 5), (5, 2, 256), (3, 3, 600), (2, 9, 257)]
)
def test_the_kernel_counts_mutated_votes(vector_level, size, k, n_rows):
    rng, codes = np.random.default_rng(k), textbook.table(k, n_rows)
    weights, (omega, centres) = rng.random(n_rows), random_centres(size * k, rng)
    n_blocks, width = -(-n_rows // BLOCK), -(-size * k // 8) * 8
    cells, new_votes = draw_mutations(n_blocks * size * BLOCK, 0.3, k, F, rng)
    counts, masses = np.zeros((LAYOUT.n_slots, width)), np.zeros(size * k)
    rows = encoded(codes, weights).rows()
    count_population(rows, RULE.costs(centres), k, F, cells, new_votes, counts, masses)

    costs = textbook.costs("centroids", codes, omega).reshape(-1, k)
    u = textbook.memberships(costs, F).reshape(n_rows, size, k)
    votes = np.pad(u**F, [(0, n_blocks * BLOCK - n_rows), (0, 0), (0, 0)])
    blocks, solutions, offsets = np.unravel_index(cells, (n_blocks, size, BLOCK))
    votes[blocks * BLOCK + offsets, solutions] = new_votes.T
    expected = np.einsum("i,isc,ijv->jvsc", weights, votes[:n_rows], textbook.one_hot(codes))
    found = counts.reshape(7, 5, width)[:, :4, : size * k]
    np.testing.assert_allclose(found, expected.reshape(7, 4, -1), rtol=1e-4)
    np.testing.assert_allclose(masses, np.einsum("i,isc->sc", weights, u).ravel(), rtol=1e-4)


def test_mutation_redraws_a_tenth_of_the_rows():
    cells, votes = draw_mutations(100_001, 0.1, 3, F, np.random.default_rng(0))
    assert len(cells) == pytest.approx(10_000, abs=300)
    assert (np.diff(cells) > 0).all()
    np.testing.assert_allclose((votes ** (1 / F)).sum(axis=0), 1, rtol=1e-5)
    np.testing.assert_allclose((votes ** (1 / F)).mean(axis=1), 1 / 3, atol=0.01)


def test_without_mutation_a_child_is_one_or_two_steps_on(monkeypatch):
    monkeypatch.setattr("roughclust._fit.evolution.population.MUTATION", 0.0)
    rng, codes = np.random.default_rng(0), textbook.table(0, 60)
    omega, centres = random_centres(3, rng)
    operators = Operators(encoded(codes), RULE, 3, rng, Workers())
    children = operators.breed(operators.evaluate(centres).take(np.zeros(400, int)))
    found = RULE.shares(children.centres).T.reshape(400, 3, 7, 5)[..., :4]
    shares = []
    for _ in range(2):
        u = textbook.memberships(textbook.costs("centroids", codes, omega), F)
        omega = textbook.shares(codes, u**F)
        shares.append((np.abs(found - omega).max(axis=(1, 2, 3)) < 1e-4).mean())
    assert sum(shares) == pytest.approx(1)
    assert shares[1] == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("k", [2, 4, 7])
def test_objectives_match_the_textbook(k):
    rng, codes = np.random.default_rng(k), textbook.table(k, 80)
    omegas, centres = random_centres(12 * k, rng)
    modes_rule = Rule.of_distance(LAYOUT, np.ones(7), membership=Fuzzy(F))
    found = [
        model._method().objectives(
            rule, Operators(encoded(codes), rule, k, rng, Workers(), True).evaluate(c)
        )
        for model, rule, c in [
            (MOFCentroids(), RULE, centres),
            (NSGAFMC(), modes_rule, modes_rule.start(RULE.typical(centres))),
        ]
    ]
    for omega, mof, fmc in zip(omegas.reshape(12, k, 7, -1), *found, strict=True):
        costs = textbook.costs("centroids", codes, omega)
        cost = (textbook.memberships(costs, F) ** F * costs).sum()
        assert mof == pytest.approx([cost, cost / textbook.separation(omega)], rel=1e-4)

        costs = textbook.costs("huang", codes, omega)
        u = textbook.memberships(costs, F)
        between = textbook.costs("huang", omega.argmax(axis=2), omega)
        between = between[~np.eye(k, dtype=bool)].reshape(k, k - 1)
        separation = (textbook.memberships(between, F) ** F * between).sum()
        compactness = ((u**F * costs).sum(axis=0) / u.sum(axis=0)).sum()
        assert fmc == pytest.approx([compactness, 1 / separation], rel=1e-4)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=25))
def test_ranks_and_crowding_match_the_textbook(points):
    left, ranks, distances = set(range(len(points))), {}, np.zeros(len(points))
    while left:
        front = [
            i
            for i in sorted(left)
            if not any(
                points[j] != points[i] and np.less_equal(points[j], points[i]).all() for j in left
            )
        ]
        ranks |= dict.fromkeys(front, max(ranks.values(), default=-1) + 1)
        left -= set(front)
        for values in np.transpose(points):
            order = sorted(front, key=values.__getitem__)
            span = values[order[-1]] - values[order[0]] or 1
            distances[order[1:-1]] += (values[order[2:]] - values[order[:-2]]) / span
            distances[[order[0], order[-1]]] = np.inf
    expected = sorted(range(len(points)), key=lambda i: (ranks[i], -distances[i]))
    objectives = np.array(points, float)
    assert evolution.pareto_ranks(objectives).tolist() == [ranks[i] for i in range(len(points))]
    assert evolution.best_first(objectives).tolist() == expected


def test_infinite_objectives_rank_last():
    objectives = np.array([[2, np.inf], [2, np.inf], [1, 3], [2, np.inf]])
    assert evolution.best_first(objectives)[0] == 2


@pytest.mark.parametrize(
    ("select", "odds"),
    [(evolution.tournament, [7, 5, 3, 1]), (evolution.roulette, 0.9 ** np.arange(4))],
)
def test_selection_favours_the_best(select, odds):
    rng = np.random.default_rng(0)
    parents = np.concatenate([select(4, rng) for _ in range(3000)])
    np.testing.assert_allclose(np.bincount(parents) / 12000, odds / np.sum(odds), atol=0.012)


def test_a_missed_level_takes_the_least_share_scaled_by_counts():
    layout = Layout([3, 2], 0, skip_missing=True)
    shares = np.array([[0.8, 0.2, 0, 0, 0.5, 0.5, 0], [0.1, 0.9, 0, 0, 1, 0, 0]]).T
    sampled, counts = np.array([6, 4, 0, 0, 7, 3, 0.0]), np.array([60, 40, 6, 0, 70, 36, 0.0])
    found = add_rare_levels(shares, layout, sampled, counts)
    np.testing.assert_allclose(found[:3, 0], np.array([0.8, 0.2, 0.2 * 6 / 40]) / 1.03)
    np.testing.assert_allclose(found[:3, 1], np.array([0.1, 0.9, 0.1 * 6 / 60]) / 1.01)
    np.testing.assert_array_equal(found[3:], shares[3:])


@pytest.mark.parametrize(
    ("size", "rows"), [("auto", 10_000), (0.3, 3_600), (50, 50), (1.0, 12_000)]
)
def test_the_sample_has_the_size_asked(size, rows):
    table = encoded(textbook.table(0, 12_000))
    sample = draw_sample(table, size, 3, np.random.default_rng(0))
    assert sample.total_weight == rows
    assert np.unique(sample.codes(slice(None)), axis=1).shape[1] == sample.n_rows


@pytest.mark.parametrize("seed", range(3))
def test_a_refit_does_not_leave_for_another_division_of_the_same_rows(seed):
    X = planted(800, 6, 8, n_levels=3, keep=0.7, seed=seed).strings()  # six groups in three
    model = rc.MOFCentroids(3, random_state=seed).fit(X)
    assert rc.compare(model, model.refit(X), X).same_number > 0.9
