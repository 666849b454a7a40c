"""Cluster names: those that the user gives, and those suggested by the clusters' traits.

A suggested name is up to three traits. Together they hold for most of the cluster's members, and
for each other cluster, one of them fails for most of its members. Where no trait tells two
clusters apart like that, the name says only what is commoner, as in "plan: more often Pro".
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices, Mask
from roughclust._engine.model import Model
from roughclust._reports.traits import Traits, find_traits

_MOST_TRAITS = 3
_BEAM = 3
_MOST_PAIRS = 200_000  # candidate traits × other clusters, summed over all clusters' searches
_FEWEST_CANDIDATES = 20
# A name's score is the share of its cluster that it holds for, less the mean share of the others.
# These are in the same unit. They were set by reading the names of the benchmark's tables.
_CONFUSION_COST = 0.5  # for each cluster that the name does not tell apart from its own
_CLUMSINESS_COST = 0.04
_CHARACTER_COST = 0.001
_THIRD_TRAIT_COST = 0.1
_SECOND_TRAIT_GAIN = 0.4  # times the weaker trait's score: two telling traits say more than one
# The largest share of its members that a name may fail for. It is below a half, since a number's
# shares are estimates.
_MOST_MISSED = 0.47
_LEAST_CONTRAST = 0.1  # a trait tells two clusters apart only if their shares differ by more
_LEAST_LEAN = 0.1  # in Cohen's h, for "more often": 55% against 50%, or 2.2% against 1%
_USUAL_LENGTH = 50  # characters of column names, past which a name gets only the traits it needs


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


def cluster_names(model: Model) -> list[str]:
    """Return each cluster's given name, or else one made of its traits. All differ."""
    given = [model.given_name(cluster) for cluster in range(model.n_clusters)]
    if all(given) or len(given) == 1:
        return [name or "all" for name in given]
    traits, has_rows = find_traits(model), model.statistics.sizes[model.order] > 0
    totals, has_objects = traits.shares.sum(axis=1), model.schema.layout.has_items
    names = [
        name or _Namer(traits, totals, cluster, has_rows, has_objects).name()
        for cluster, name in enumerate(given)
    ]
    counts, taken = Counter(names), set(given)
    for cluster, name in enumerate(names):
        if not given[cluster] and (not name or counts[name] > 1):
            names[cluster] = f"cluster {cluster}"
            while names[cluster] in taken:
                names[cluster] += " (unnamed)"
    return names


class _Draft(NamedTuple):
    """A candidate name. Its arrays have an entry for each other cluster."""

    score: float
    chosen: tuple[int, ...]  # the indices of its traits
    missed: float  # at most this share of the members fails one of them
    covered: Floats  # the share that meets all of them, if columns are independent in a cluster
    is_confused: Mask  # whether none of them tells that cluster from this one
    wording_score: float  # what its wording adds to the score


class _Namer:
    """The beam search for one cluster's name.

    `totals` [trait] sums each trait's shares over the clusters. The cluster's **rivals** are the
    other clusters that have rows.
    """

    def __init__(
        self, traits: Traits, totals: Floats, cluster: int, has_rows: Mask, has_objects: bool
    ) -> None:
        self.traits, self.shares = traits, traits.shares[:, cluster]
        self.answered = traits.answered[:, cluster]
        self.rivals = np.flatnonzero(has_rows & (np.arange(len(has_rows)) != cluster))
        self.rivals_mean = (totals - self.shares) / max(len(self.rivals), 1)
        # Of objects, only the mean share of their records is known. If a trait misses a share m of
        # those, at most 2m of the objects miss it in most of theirs (Markov's inequality).
        self.misses = (1 - self.shares * self.answered) * (1 + has_objects)
        self.has_objects = has_objects

    def name(self) -> str:
        """Return the name, which is empty if nothing sets the cluster apart."""
        if not len(self.rivals):
            return "all"
        draft = self._best_draft()
        phrases = [str(self.traits.wordings[trait]()) for trait in draft.chosen]
        commoner: dict[str, list[str]] = {}
        for trait in self._commoner_traits(draft):
            subject, predicate, _ = self.traits.wordings[trait]()
            commoner.setdefault(subject, []).append(predicate)
        phrases += (
            f"{s}: more often {' and '.join(predicates)}" for s, predicates in commoner.items()
        )
        are_clauses = any(", " in phrase or len(phrase) > _USUAL_LENGTH for phrase in phrases)
        return ("; " if are_clauses else ", ").join(phrases)

    def _best_draft(self) -> _Draft:
        """Return the name of the highest score that the search finds. It may have no traits."""
        n_rivals = len(self.rivals)
        candidates = np.flatnonzero(self.misses < _MOST_MISSED)
        contrasts = (1 - self.misses - self.rivals_mean)[candidates]
        count = max(_MOST_PAIRS // n_rivals**2, _FEWEST_CANDIDATES)
        kept = np.argsort(-contrasts.round(6), kind="stable")[:count]
        candidates, contrasts = candidates[kept], contrasts[kept]
        others = self.traits.shares[candidates][:, self.rivals]
        tells_apart = (others < 0.5) & (others < self.shares[candidates, None] - _LEAST_CONTRAST)
        best = _Draft(-np.inf, (), 0.0, np.ones(n_rivals), np.ones(n_rivals, bool), 0.0)
        beam = [best]
        for _ in range(_MOST_TRAITS):
            longer = (
                self._extend(draft, candidates, others, contrasts, tells_apart) for draft in beam
            )
            drafts = [draft for drafts in longer for draft in drafts]
            beam = sorted(drafts, key=lambda draft: -draft.score)[:_BEAM]
            best = max([best, *beam], key=lambda draft: draft.score)
        return best

    def _extend(
        self,
        draft: _Draft,
        candidates: Indices,
        others: Floats,
        contrasts: Floats,
        tells_apart: Mask,
    ) -> list[_Draft]:
        """Return the best drafts that add one of the `candidates` to this draft.

        `others` [candidate, rival] has the rivals' shares, and `tells_apart` whether the trait
        tells that rival from this cluster. `contrasts` [candidate] is the share of this cluster
        that has the trait, less the rivals' mean share.
        """
        traits, chosen = self.traits, list(draft.chosen)
        missed, lengths = draft.missed + self.misses[candidates], traits.lengths[candidates]
        covered, is_confused = draft.covered * others, draft.is_confused & ~tells_apart
        wording_score = draft.wording_score - _CLUMSINESS_COST * traits.clumsiness[candidates]
        wording_score -= _CHARACTER_COST * lengths + _THIRD_TRAIT_COST * (len(chosen) == 2)
        if len(chosen) == 1:
            is_plain = lengths + traits.lengths[chosen[0]] <= _USUAL_LENGTH
            is_plain &= traits.clumsiness[candidates] <= 1
            first = contrasts[candidates == chosen[0]]
            wording_score += _SECOND_TRAIT_GAIN * np.minimum(contrasts, first) * is_plain
        scores = 1 - missed - covered.mean(axis=1) + wording_score
        scores = (scores - _CONFUSION_COST * is_confused.sum(axis=1)).round(6)
        is_new = (traits.columns[candidates, None] != traits.columns[chosen]).all(axis=1)
        allowed = np.flatnonzero(is_new & (missed < _MOST_MISSED) & tells_apart.any(axis=1))
        return [
            _Draft(
                scores[i],
                (*chosen, candidates[i]),
                missed[i],
                covered[i],
                is_confused[i],
                wording_score[i],
            )
            for i in allowed[np.argsort(-scores[allowed], kind="stable")[:_BEAM]].tolist()
        ]

    def _commoner_traits(self, draft: _Draft) -> list[int]:
        """Return the traits to word as "more often", against the rivals that are still confused.

        Objects get such traits even if no rival is confused, since a single item seldom makes up
        most of an object's records.
        """
        traits, is_confused = self.traits, draft.is_confused
        if not (len(self.shares) and (is_confused.any() or self.has_objects)):
            return []
        # A reader also takes "more often" to compare with all other clusters, so that must hold.
        confused = traits.shares[:, self.rivals[is_confused]]
        others = np.maximum(self.rivals_mean, confused.max(axis=1, initial=0))
        # This is Cohen's h, by which 20% against 5% is more than 65% against 50%.
        leads = 2 * np.subtract(*np.arcsin(np.sqrt(np.clip([self.shares, others], 0, 1))))
        leads *= self.answered * (traits.clumsiness >= 0) / (1 + np.abs(traits.clumsiness))
        leads[(traits.columns[:, None] == traits.columns[list(draft.chosen)]).any(axis=1)] = 0
        picked: list[int] = []
        for _ in range(max(2 + self.has_objects - len(draft.chosen), 1)):
            if leads[trait := int(leads.round(6).argmax())] < _LEAST_LEAN:
                break
            picked.append(trait)
            # An object may have several levels of one column, but a row has only one.
            is_item = self.has_objects & traits.is_level & traits.is_level[trait]
            leads[(traits.columns == traits.columns[trait]) & ~is_item] = leads[trait] = 0
        return picked
