"""The densities against which outlier scores measure a row, for a model of any family.

They are estimated afresh from the counts and moments that every model keeps. A saved model must
score as before, so a change to any constant here needs a migration.
"""

from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats
from roughclust._engine.centres import Centres, Parameters
from roughclust._engine.families.correlated import CorrelatedGaussian
from roughclust._engine.families.gaussian import LEAST_VARIANCE, Gaussian
from roughclust._engine.families.items import ItemMultinomial
from roughclust._engine.families.joint import JointCategorical
from roughclust._engine.families.levels import Categorical
from roughclust._engine.memberships import Posterior
from roughclust._engine.model import Model
from roughclust._engine.priors import ClassShares
from roughclust._engine.rule import ObjectRule, Rule
from roughclust._engine.statistics import Statistics

# A cluster is left out, so that its own rows count as odd, if it has less than the first share of
# the table and less than the second of an average cluster's size.
_SMALL, _SMALL_OF_EVEN = 0.05, 0.5
_PULL = 0.005  # This share of the table is added to each cluster, so that no cell is impossible.
_LEAST_SHARE_OF_VARIANCE = 0.1  # the floor under a cluster's variance, relative to the table's
_KEPT_CORRELATION = 0.99  # Fitted dependence is shrunk towards independence by this factor.
_SIZE_POWER = 3  # a row in a cluster of half the size is as odd as one that is eight times rarer
OVERALL_WEIGHT = 0.75  # of surprise in the whole table; that in the row's own cluster weighs 1
UNSEEN_ROWS = 0.5  # the pseudo-count that is added to each level


class Yardstick(NamedTuple):
    """A mixture of some clusters. A row's surprise is its cost in the one that suits it best."""

    rule: Rule
    centres: Centres
    usual: Floats  # by column: the mean surprise of the training rows' cells
    weight: float  # of that surprise in the row's score


def yardsticks(model: Model) -> list[Yardstick]:
    """Return the yardstick of the model's clusters, and that of the whole table as one."""
    statistics = model.statistics_in_rows
    whole, shares = statistics.pooled(), statistics.sizes / statistics.sizes.sum()
    whole.counts[:] += UNSEEN_ROWS
    large = np.flatnonzero(shares >= min(_SMALL, _SMALL_OF_EVEN / len(shares)))
    clusters = statistics.take(large) + whole * (_PULL + 1 / model.n_rows)
    # A column that is mostly one value has little variance, and any other would be wildly odd.
    assumed = np.array([column.kind.variance for column in model.schema.numeric])[:, None]
    overall = np.maximum(_variances(whole), assumed)
    within = np.maximum(_variances(clusters), _LEAST_SHARE_OF_VARIANCE * overall)
    pairs = model.rule.with_parameters(model.centres.take(large))
    correlated = next((pair for pair in pairs if isinstance(pair[0], CorrelatedGaussian)), None)
    joint = pooled_joint = None
    for family, fitted in model.rule.with_parameters(model.centres):
        if isinstance(family, JointCategorical):
            joint = family, fitted["joint_shares"][:, large]
            pooled_joint = family, (fitted["joint_shares"] * shares).sum(axis=1, keepdims=True)
    return [
        _yardstick(model, clusters, shares[large], within, correlated, joint, 1.0),
        _yardstick(model, whole, np.ones(1), overall, None, pooled_joint, OVERALL_WEIGHT),
    ]


def _variances(statistics: Statistics) -> Floats:
    """Return the variances of the counted clusters, as [number, cluster]."""
    squares = statistics.squared_errors(statistics.means())
    return np.maximum(squares / np.maximum(statistics.moments.seen, 1e-9), LEAST_VARIANCE)


def _yardstick(
    model: Model,
    statistics: Statistics,
    sizes: Floats,
    variances: Floats,
    correlated: tuple[CorrelatedGaussian, Parameters] | None,
    joint: tuple[JointCategorical, Floats] | None,
    weight: float,
) -> Yardstick:
    """Build a yardstick in which levels are categorical and numbers are Gaussian.

    Args:
        model: The model whose column weights apply.
        statistics: The counts and moments of the yardstick's clusters.
        sizes: Each cluster's share of the training rows.
        variances: The variances to use, as [number, cluster].
        correlated: The model's family of covariance blocks and its parameters, if they apply.
        joint: The model's family of joint tables and its [joint code, cluster] shares, if any.
        weight: The yardstick's weight in a score.
    """
    layout, weights = statistics.layout, model.rule.weights
    coded, numeric = np.split(np.arange(len(weights)), [layout.n_columns])
    levels = (ItemMultinomial if layout.has_items else Categorical)(layout, coded)
    shares, means = statistics.shares(), statistics.means()

    def moments(family: Gaussian) -> Parameters:
        return {"means": means[family.numbers], "variances": variances[family.numbers]}

    independent = Gaussian(
        layout,
        np.setdiff1d(numeric, correlated[0].columns if correlated else [], assume_unique=True),
    )
    pairs: list[tuple[Any, Parameters]] = [(levels, {"shares": shares})]
    pairs.append((independent, moments(independent)))
    # What a cell that is drawn from a cluster costs there on average, as [column, cluster].
    level_entropies = layout.per_column(shares * levels.level_costs({"shares": shares}))
    entropies = np.concatenate([level_entropies, (1 + np.log(2 * np.pi * variances)) / 2])
    if joint:
        dependent, joint_shares = joint
        if_independent = dependent.independent(shares[dependent.slots])
        blend = {
            "joint_shares": if_independent + _KEPT_CORRELATION * (joint_shares - if_independent)
        }
        others = Categorical(layout, np.setdiff1d(coded, dependent.columns, assume_unique=True))
        pairs[:1] = [(others, {"shares": shares[others.slots]}), (dependent, blend)]
        for group in dependent.joints(blend):
            entropies[group.grid.coded] = group.entropies()
    entropies *= weights[:, None]
    if correlated:
        family, fitted = correlated
        damped = {**moments(family), "correlations": _KEPT_CORRELATION * fitted["correlations"]}
        pairs.append((family, damped))
        for block in family.covariance_blocks(damped):
            entropies[layout.n_columns + block.numbers] = block.entropies()

    families, parameters = zip(*(pair for pair in pairs if len(pair[0].columns)), strict=True)
    rule_type = ObjectRule if layout.has_items else Rule
    rule = rule_type(layout, weights, families, membership=Posterior(), prior=ClassShares())
    # An object's surprise is only that of one average record, which the sizes would outweigh.
    priors = sizes ** (0 if layout.has_items else _SIZE_POWER)
    # This scale makes the training rows' mean cost of their clusters' sizes 0.
    priors /= np.exp(np.average(np.log(priors), weights=sizes))
    usual = np.average(entropies, axis=1, weights=sizes)
    return Yardstick(rule, Centres(parameters, ClassShares.parameters(priors)), usual, weight)
