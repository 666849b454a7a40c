"""Columns that no longer go with the others, though their own distribution may be as it was.

A column helps to choose its row's label, so it keeps part of its link to the clusters even when it
is joined to the wrong rows. A weaker link therefore only makes it a suspect. A second pass labels
the rows without each suspect, and measures the link that is left: what the other columns still say
about it. Good batches seldom have a suspect, and then need no second pass.
"""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats
from roughclust._columns.kinds.shifts import Finding, ShiftTest
from roughclust._engine.model import Model
from roughclust._engine.passes import passes_over
from roughclust._reading.encoding import encode_records, find_groups, gather
from roughclust._scoring.check.links import Link, links_between_columns, links_to_clusters
from roughclust._scoring.check.sums import Sums, capped_weights
from roughclust._sources import Frame, Input
from roughclust._workers import Workers

# In real flights, the seasons took up to two thirds of a link, and wrong joins took all of it.
_SUSPECT_DROP = 0.2  # A column that loses this share of its link is a suspect.
_LEAST_LOSS = 0.75  # It is a problem if it loses this share of what the others say about it.
_REVERSED_LOSS = 1.5  # halfway from a link that is gone to one that is the opposite
_MOST_SUSPECTS = 32  # each of which costs a pass over the encoded rows
_RAREST_LEVEL = 0.01  # A level with a smaller share has no link of its own, at any tolerance.


class _Loss(NamedTuple):
    """How much of its link a column, or one of its levels, has lost."""

    column: int  # in the encoded table
    level: int | None
    link: Link
    share: float  # above 1 if the link is reversed


def compare_dependence(
    model: Model,
    source: Input,
    sample_weight: Any,
    sums: Sums,
    tests: Mapping[Hashable, ShiftTest],
    workers: Workers,
) -> list[Finding]:
    """Return a finding for each column that has lost its link to the others.

    Only the columns in `tests` are examined.
    """
    assert sums.statistics is not None
    old, new = model.statistics_in_rows.take(model.order), sums.statistics * sums.unit
    used = model.schema.used
    by_index = {index: tests[c.name] for index, c in enumerate(used) if c.name in tests}

    def links(index: int, counts: Floats) -> dict[int | None, Link]:
        # The loss of a level's link moves at most twice its share of the rows.
        least_share = max(by_index[index].tolerance / 2, _RAREST_LEVEL)
        return links_to_clusters(model, index, old.of_column(index), counts, least_share)

    direct = links_between_columns(model, [pairs * sums.unit for pairs in sums.pairs])
    losses = [
        _Loss(index, None, link, 1 - link.observed / link.expected)
        for index, link in direct.items()
        if index in by_index and _is_weakened(link, by_index[index])
    ]
    weakened = [
        _Loss(index, level, link, link.drop / link.expected)
        for index, test in by_index.items()
        for level, link in links(index, new.of_column(index)).items()
        if _is_weakened(link, test)
    ]
    weakened.sort(key=lambda loss: -loss.share)
    if suspects := list(dict.fromkeys(loss.column for loss in weakened))[:_MOST_SUSPECTS]:
        counts = source.fold(partial(_count_without, model, sample_weight, suspects), _add, workers)
        blind_links = {i: links(i, c * sums.unit) for i, c in zip(suspects, counts, strict=True)}
        for loss in (loss for loss in weakened if loss.column in blind_links):
            # At fit, the other columns said about as much as remains, plus what has been lost.
            remaining = blind_links[loss.column][loss.level].observed
            losses.append(loss._replace(share=1 - remaining / (max(remaining, 0) + loss.link.drop)))
    # A column keeps only its last problem in this order, so the whole column's wins over a level's.
    losses.sort(key=lambda loss: (loss.level is None, loss.share))
    findings = (_finding(model, loss, by_index[loss.column]) for loss in losses)
    return list({finding.column: finding for finding in findings if finding.is_problem}.values())


def _is_weakened(link: Link, test: ShiftTest) -> bool:
    """Say whether a link that is strong enough to matter is weaker beyond chance."""
    is_large = link.drop > _SUSPECT_DROP * link.expected > 0 and link.strength > test.tolerance
    return bool(is_large and test.is_real(link.surprise))


def _finding(model: Model, loss: _Loss, test: ShiftTest) -> Finding:
    """Describe a loss. It is a problem only if it is above the limit."""
    column, level = model.schema.used[loss.column], loss.level
    subject = "It"
    if level is not None:
        subject = f"Its level {column.quoted_level(column.kind.level_at(level))}"
    if loss.share > _REVERSED_LOSS:
        change = "goes with the other columns the opposite way"
    else:
        change = f"has lost {min(loss.share, 1):.0%} of its link to the other columns"
    message = f"{subject} {change}. Look for swapped codes, or a join to the wrong rows."
    limit = max(_LEAST_LOSS, test.tolerance / loss.link.strength)  # a weak link moves few rows
    return Finding("dependence", column.name, message, bool(loss.share > limit), loss.share, limit)


def _count_without(
    model: Model, sample_weight: Any, suspects: list[int], _: int, frame: Frame, workers: Workers
) -> list[Floats]:
    """Return each suspect's statistics in one part, by the labels that the other columns give.

    Each result is [entry, cluster]. A suspect is hidden by turning its cells into gaps for a
    moment.
    """
    schema, layout, k = model.schema, model.schema.layout, model.n_clusters
    if not frame.n_rows:
        return [np.zeros_like(model.statistics.of_column(index)) for index in suspects]
    weights = capped_weights(model, frame, sample_weight, workers)
    records = encode_records(schema, frame, workers).table.with_weights(weights)
    groups = find_groups(schema, frame, workers)
    passes, counts = passes_over(gather(schema, records, groups, workers), workers), []
    for index in suspects:
        parts = np.flatnonzero(schema.sources == schema.sources[index]).tolist()
        originals = [records.column(part).copy() for part in parts]
        column_weights = model.rule.weights.copy()
        for part in parts:
            is_coded = part < layout.n_columns
            records.column(part)[:] = layout.missing_codes[part] if is_coded else np.nan
            if is_coded and not layout.skip_missing[part] and np.count_nonzero(column_weights) > 1:
                column_weights[part] = 0  # since its gaps have a cost
        blind = replace(model, rule=replace(model.rule, weights=column_weights))
        labels = blind.labels(gather(schema, records, groups, workers), workers)
        for part, cells in zip(parts, originals, strict=True):
            records.column(part)[:] = cells
        counts.append(passes.count(labels, k).of_column(index).copy())
    return counts


def _add(first: list[Floats], second: list[Floats]) -> list[Floats]:
    return list(map(np.add, first, second))
