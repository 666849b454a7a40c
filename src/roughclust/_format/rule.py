"""Writes and reads a rule and its centres in a model file. Each family lists what it saves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._columns.schema import Schema
from roughclust._engine.centres import Centres, Parameters
from roughclust._engine.families import FAMILIES, CodedFamily, Family
from roughclust._engine.families.distances import LevelDistance
from roughclust._engine.families.items import ItemFamily
from roughclust._engine.memberships import HARD, Fuzzy, Membership, Posterior
from roughclust._engine.priors import ClassShares
from roughclust._engine.rule import ObjectRule, Rule
from roughclust._fields import Fields
from roughclust._format.columns import Entries, entries_of, fields_of, read_array, write_array
from roughclust._format.priors import read_parameters, read_prior, write_prior


def write_rule(rule: Rule, centres: Centres, schema: Schema, columns: Sequence[Entries]) -> Entries:
    """Return the rule's fields of "clusters", and add those of the columns to their entries."""
    families = []
    for family, parameters in rule.with_parameters(centres):
        entries = [entries_of(columns, schema.used[j]) for j in family.columns]
        for column_entries in entries:
            column_entries["family"] = family.name
        joint = {
            key: parameters[key].T for key, saved in family.saved.items() if saved.per == "family"
        }
        families.append({"name": family.name, **family.write(entries), **joint})
    write_centres(rule, centres, schema, columns)
    fuzziness = rule.fuzziness if isinstance(rule.membership, Fuzzy) else None
    prior = write_prior(rule.prior, centres.prior, schema, columns)
    return {"families": families, "gamma": rule.gamma, "fuzziness": fuzziness, **prior}


def write_centres(rule: Rule, centres: Centres, schema: Schema, columns: Sequence[Entries]) -> None:
    """Add each column's own parameters to its entries."""
    for family, parameters in rule.with_parameters(centres):
        members = [schema.used[j] for j in family.columns]
        entries = [entries_of(columns, column) for column in members]
        for key, saved in family.saved.items():
            if saved.per != "family":
                write_array(key, saved, parameters[key], members, entries)


def read_rule(clusters: Fields, columns: Sequence[Fields], schema: Schema, weights: Floats) -> Rule:
    """Return the saved rule, if its families cover every column and fit together."""
    types = {family.name: family for family in FAMILIES}
    listed = clusters.children("families")
    names = [fields.choice("name", types) for fields in listed]
    by_column = [fields_of(columns, column) for column in schema.used]
    choices = np.array([names.index(fields.choice("family", names)) for fields in by_column])
    families = []
    for i, (name, fields) in enumerate(zip(names, listed, strict=True)):
        members = np.flatnonzero(choices == i)
        fields.require(_may_cover(types[name], members, schema), "name", "fit for its columns")
        member_fields = [by_column[j] for j in members]
        families.append(types[name].read(schema.layout, members, fields, member_fields))

    is_mixture = clusters.has(ClassShares.key)
    are_alike = all(family.is_density == is_mixture for family in families)
    clusters.require(
        are_alike, "families", "densities if there are priors, and otherwise distances"
    )
    membership: Membership = Posterior() if is_mixture else HARD
    if clusters.has("fuzziness"):
        are_levels = all(isinstance(family, LevelDistance) for family in families)
        clusters.require(are_levels, "fuzziness", "set only for distances between levels")
        membership = Fuzzy(clusters.number("fuzziness", np.nextafter(1, 2), 50))
    rule_type = ObjectRule if schema.layout.has_items else Rule
    gamma, prior = clusters.number("gamma", 0, 1e25), read_prior(clusters, columns, schema)
    return rule_type(schema.layout, weights, tuple(families), gamma, membership, prior)


def _may_cover(family: type[Family], columns: Any, schema: Schema) -> bool:
    """Say whether a family of this type may have these columns, as indices into `schema.used`."""
    layout = schema.layout
    if not len(columns) or issubclass(family, ItemFamily) != layout.has_items:
        return False
    if issubclass(family, LevelDistance | ItemFamily) and len(columns) != layout.n_columns:
        return False
    return bool(((columns < layout.n_columns) == issubclass(family, CodedFamily)).all())


def read_centres(
    rule: Rule, k: int, clusters: Fields, columns: Sequence[Fields], schema: Schema
) -> Centres:
    """Return the centres of k clusters, in the file's order."""

    def parameters(family: Family, entry: Fields) -> Parameters:
        members = [schema.used[j] for j in family.columns]
        fields = [fields_of(columns, column) for column in members]
        return {
            key: entry.numbers(key, (k, saved.length), saved.low, saved.high).T
            if saved.per == "family"
            else read_array(key, saved, k, members, fields)
            for key, saved in family.saved.items()
        }

    prior = read_parameters(rule.prior, k, clusters, columns, schema)
    return Centres(tuple(map(parameters, rule.families, clusters.children("families"))), prior)
