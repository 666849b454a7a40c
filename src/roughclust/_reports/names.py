"""Cluster names: those that the user gives, and those suggested by the clusters' traits.

A trait is a short phrase for what sets a cluster apart, such as "high income" or "plan: Pro".
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, time, timedelta
from numbers import Integral
from typing import Any

from roughclust._columns.display import DisplayNames
from roughclust._columns.kinds.levels import Without
from roughclust._engine.model import Model

_LONGEST_PART = 24  # characters of a column's name or of a level, within a trait
_USUAL_TRAITS, _MOST_TRAITS = 2, 3


def with_names(model: Model, names: Any) -> Model:
    """Return the model with these cluster names, after checking them.

    `names` is a list with one for each cluster, or a mapping by cluster number that changes only
    some. None removes one given name, or all of them.
    """
    k = model.n_clusters
    if names is None:
        return replace(model, names=())
    if isinstance(names, Mapping) or hasattr(names, "to_dict"):  # or a pandas Series
        by_cluster = dict(names)
        for cluster in by_cluster:
            if not (isinstance(cluster, Integral) and 0 <= int(cluster) < k):
                raise ValueError(f"There is no cluster {cluster!r}. They are 0 to {k - 1}.")
        names = [by_cluster.get(c, model.given_name(c)) for c in range(k)]
    elif isinstance(names, str | set | frozenset) or not isinstance(names, Iterable):
        raise ValueError(f"names must be a list, or a mapping by cluster number, not {names!r}.")
    names = list(names)
    if len(names) != k:
        raise ValueError(f"There are {k} clusters, but {len(names)} names.")
    for name in names:
        if name is not None and not (isinstance(name, str) and name.strip()):
            raise ValueError(f"A cluster's name must be text that is not blank, not {name!r}.")
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise ValueError(f"{count} clusters would be named {name!r}. Give each its own name.")
    return replace(model, names=tuple(name and str(name) for name in names))


def level_trait(column: Hashable, level: Any, display: DisplayNames) -> str:
    """Return the trait of a cluster in which this level is common, such as "plan: Pro"."""
    name = _column_phrase(column, display)
    if isinstance(level, bool):
        return name if level else f"not {name}"
    if level is None:
        return f"no {name}"
    if isinstance(level, Without):
        return f"{name}: not {display(column, level.answer, _LONGEST_PART)}"
    return f"{name}: {display(column, level, _LONGEST_PART)}"


def number_trait(column: Hashable, typical: Any, is_above: bool, display: DisplayNames) -> str:
    """Return a trait such as "high income". The type of `typical` chooses the adjective."""
    if isinstance(typical, timedelta):
        below, above = "short", "long"
    elif isinstance(typical, date | time):
        below, above = "early", "late"
    else:
        below, above = "low", "high"
    return f"{above if is_above else below} {_column_phrase(column, display)}"


def _column_phrase(column: Hashable, display: DisplayNames) -> str:
    name = display(column, longest=_LONGEST_PART)
    return name if isinstance(column, str) or display.has_label(column) else f"column {name}"


def suggest(given: Sequence[str | None], traits: Sequence[Sequence[str]]) -> list[str]:
    """Return each cluster's given name, or else one made of its traits, the most telling first.

    Clusters that would share a name get a further trait, and then their numbers if they still do.
    """
    if len(given) == 1:
        return [given[0] or "all"]
    names = [
        name or ", ".join(cluster_traits[:_USUAL_TRAITS]) or "average"
        for name, cluster_traits in zip(given, traits, strict=True)
    ]
    for adds_number in False, True:
        counts = Counter(names)
        for cluster, cluster_traits in enumerate(traits):
            if counts[names[cluster]] > 1 and not given[cluster]:
                longer = ", ".join(cluster_traits[:_MOST_TRAITS]) or names[cluster]
                names[cluster] = f"{longer} #{cluster}" if adds_number else longer
    return names
