"""Cluster names: the user's own, and those that the clusters' traits suggest."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, time, timedelta
from numbers import Integral
from typing import Any

from roughclust._columns.kinds.levels import Without
from roughclust._engine.model import Model
from roughclust._render import show

_LONGEST_PART = 24
_USUAL_TRAITS, _MOST_TRAITS = 2, 3


def with_names(model: Model, names: Any) -> Model:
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
    if len(names := list(names)) != k:
        raise ValueError(f"There are {k} clusters, but {len(names)} names.")
    for name in (name for name in names if name is not None):
        if not (isinstance(name, str) and name.strip()):
            raise ValueError(f"A cluster's name must be text that is not blank, not {name!r}.")
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise ValueError(f"{count} clusters would be named {name!r}. Give each its own name.")
    return replace(model, names=tuple(name and str(name) for name in names))


def level_trait(column: Hashable, level: Any) -> str:
    name = _subject(column)
    if isinstance(level, bool):
        return name if level else f"not {name}"
    if level is None:
        return f"no {name}"
    shown = (
        f"not {show(level.answer, _LONGEST_PART)}"
        if isinstance(level, Without)
        else show(level, _LONGEST_PART)
    )
    return f"{name}: {shown}"


def number_trait(column: Hashable, typical: Any, is_above: bool) -> str:
    words = "low", "high"
    if isinstance(typical, date | time | timedelta):
        words = ("short", "long") if isinstance(typical, timedelta) else ("early", "late")
    return f"{words[is_above]} {_subject(column)}"


def _subject(column: Hashable) -> str:
    return show(column, _LONGEST_PART) if isinstance(column, str) else f"column {show(column)}"


def suggest(given: Sequence[str | None], traits: Sequence[Sequence[str]]) -> list[str]:
    """From each cluster's traits, the most telling first. Clusters that are alike get more."""
    if len(given) == 1:
        return [given[0] or "all"]
    names = [
        name or ", ".join(own[:_USUAL_TRAITS]) or "average"
        for name, own in zip(given, traits, strict=True)
    ]
    for is_last in False, True:
        counts = Counter(names)
        for cluster, own in enumerate(traits):
            if counts[names[cluster]] > 1 and not given[cluster]:
                longer = ", ".join(own[:_MOST_TRAITS]) or names[cluster]
                names[cluster] = f"{longer} #{cluster}" if is_last else longer
    return names
