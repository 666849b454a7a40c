"""k-mw-modes and IC2SACMD in exact fractions, straight from their definitions.

A bag is a list with a `{code: share}` for each column.
"""

from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from roughclust._reading.information import table_of_codes
from roughclust._table.bags import Bags
from roughclust._table.table import Layout
from roughclust._workers import Workers


def shares(records, skipped=None):
    bag = []
    for j, cells in enumerate(zip(*records, strict=True)):
        counts = Counter(cell for cell in cells if not skipped or cell != skipped[j])
        bag.append({code: Fraction(n, counts.total()) for code, n in counts.items()})
    return bag


def distance(bag, other, weights=None):
    return sum(
        w * sum(abs(p.get(v, 0) - q.get(v, 0)) for v in p | q) / 2
        for w, p, q in zip(weights or [1] * len(bag), bag, other, strict=True)
        if p
    )


def centre(bags, coverage=0):
    columns = []
    for column in zip(*bags, strict=True):
        present = [p for p in column if p]
        totals = sum(map(Counter, present), Counter())
        ranked = sorted(totals, key=lambda code: (-totals[code], code))
        kept = int(Fraction(sum(map(len, present)), len(present) or 1) + Fraction(1, 2))
        while sum(totals[code] for code in ranked[:kept]) < coverage * len(present):
            kept += 1
        columns.append(
            {v: totals[v] / sum(totals[u] for u in ranked[:kept]) for v in ranked[:kept]}
        )
    return columns


def density(bag, bags):
    return sum(other[j].get(v, 0) for j, p in enumerate(bag) for v in p for other in bags) / len(
        bags
    )


def ic2sacmd(bags, k):
    densest = max(bags, key=lambda bag: density(bag, bags))
    centres, unused = [], list(range(len(bags)))

    def gap(bag):
        return min(distance(bag, other) for other in centres or [densest])

    for _ in range(k):
        chosen = max(unused, key=lambda i: density(bags[i], bags) * gap(bags[i]))
        unused.remove(chosen)
        exemplar = bags[chosen]
        candidates = [
            centre([bag for bag in bags if distance(bag, exemplar) <= radius])
            for radius in range(1, len(exemplar) + 1)
        ]
        centres.append(
            max(
                (candidate for candidate in candidates if candidate not in centres),
                key=lambda c, e=exemplar: density(c, bags) + gap(c) - distance(c, e),
                default=exemplar,
            )
        )
    return centres


def dense(bags, layout):
    out = np.zeros((len(bags), layout.n_slots))
    for row, bag in zip(out, bags, strict=True):
        for start, column in zip(layout.starts, bag, strict=False):
            for code, share in column.items():
                row[start + code] = share
    return out


def packed(objects, n_levels, skip_missing=False, seed=0):
    """The product's bags of lists of records, which are shuffled first."""
    owners = np.repeat(np.arange(len(objects), dtype=np.int32), list(map(len, objects)))
    order = np.random.default_rng(seed).permutation(len(owners))
    columns = np.concatenate(objects)[order].T
    table = table_of_codes(list(zip(columns, n_levels, strict=True)), len(owners), None)
    table = replace(table, layout=Layout(n_levels, 0, skip_missing, has_items=True))
    return Bags.of_records(table, owners[order], len(objects), Workers())


@st.composite
def objects(draw):
    """Lists of records, and each column's missing code. Columns of a byte come first."""
    n_levels = sorted(draw(st.lists(st.sampled_from([1, 2, 4, 255, 300]), min_size=1, max_size=4)))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    lengths = draw(st.lists(st.sampled_from([1, 2, 3, 6, 70]), min_size=1, max_size=9))
    return [
        rng.integers(np.add(n_levels, 1), size=(n, len(n_levels))).tolist() for n in lengths
    ], n_levels
