"""Writes and reads a rule's prior, such as class shares or a regression, in a model file."""

from collections.abc import Sequence

import numpy as np

from roughclust._columns.schema import Schema
from roughclust._engine.centres import Parameters
from roughclust._engine.families.base import SAVED_SHARES
from roughclust._engine.priors import ClassShares, Prior
from roughclust._engine.regression import Regression, entries_of_column, find_repeated_gaps
from roughclust._engine.statistics import Statistics
from roughclust._fields import Fields
from roughclust._format.columns import Entries, entries_of, fields_of
from roughclust._format.statistics import MOST_COUNT, read_statistics, write_statistics

_MOST_EFFECT = 1e18  # its product with any scaled number still fits in a float32


def write_prior(
    prior: Prior, parameters: Parameters, schema: Schema, columns: Sequence[Entries]
) -> Entries:
    """Return the prior's fields of "clusters", and add those of any covariates to their entries."""
    if not isinstance(prior, Regression):
        return dict(parameters)
    assert schema.covariates
    effects = parameters[prior.effects_key]
    write_statistics(prior.whole, schema.covariates, columns)
    for index, column in enumerate(schema.covariates.used):
        of_column = effects[entries_of_column(prior.layout, index)]
        entries_of(columns, column)[prior.effects_key] = of_column.T
    regression = {
        "intercepts": effects[0],
        "precision": prior.precision,
        "size": float(prior.whole.sizes[0]),
    }
    return {prior.key: parameters[prior.key], "regression": regression}


def read_prior(clusters: Fields, columns: Sequence[Fields], schema: Schema) -> Prior:
    """Return the saved prior without its parameters, which `read_parameters` gives."""
    is_mixture = clusters.has(ClassShares.key)
    if not schema.covariates:
        clusters.require(not clusters.has("regression"), "regression", "on some covariates")
        return ClassShares() if is_mixture else Prior()
    clusters.require(is_mixture and schema.group is None, "regression", "of latent classes of rows")
    fields, whole = clusters.child("regression"), Statistics.zeros(schema.covariates.layout, 1)
    whole.sizes[:] = fields.number("size", 1e-300, MOST_COUNT)
    read_statistics(whole, fields, columns, schema.covariates)
    fields.require(whole.layout.per_column(whole.counts).all(), "size", "among counted levels")
    repeated_gaps = find_repeated_gaps(column.part for column in schema.covariates.used)
    return Regression(whole, fields.number("precision", 1e-300, MOST_COUNT), repeated_gaps)


def read_parameters(
    prior: Prior, k: int, clusters: Fields, columns: Sequence[Fields], schema: Schema
) -> Parameters:
    """Return the prior's parameters for k clusters, in the file's order."""
    if not isinstance(prior, ClassShares):
        return {}
    shares = prior.parameters(clusters.numbers(prior.key, (k,), 0, SAVED_SHARES.high))
    if not isinstance(prior, Regression):
        return shares
    assert schema.covariates
    bounds = -_MOST_EFFECT, _MOST_EFFECT
    effects = [clusters.child("regression").numbers("intercepts", (k,), *bounds)]
    for index, column in enumerate(schema.covariates.used):
        shape = k, len(prior.counts(index))
        effects.append(fields_of(columns, column).numbers(prior.effects_key, shape, *bounds).T)
    return {**shares, prior.effects_key: np.vstack(effects)}
