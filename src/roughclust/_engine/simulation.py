"""Drawing tables from a fitted mixture."""

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._engine.centres import Centres
from roughclust._engine.families import CodedFamily
from roughclust._engine.priors import ClassShares
from roughclust._engine.rule import Rule
from roughclust._table.table import Table


def _draw_classes(shares: Floats, n_rows: int, rng: np.random.Generator) -> Indices:
    """Return a class for each row, drawn from the classes' shares."""
    return (rng.random((n_rows, 1)) >= np.cumsum(shares)[:-1]).sum(axis=1)


def draw_table(rule: Rule, centres: Centres, like: Table, rng: np.random.Generator) -> Table:
    """Return rows drawn from the mixture, with the weights and the skipped gaps of `like`."""
    layout, classes = like.layout, _draw_classes(centres.prior[ClassShares.key], like.n_rows, rng)
    table = Table.zeros(layout, like.n_rows, like.weights)
    # Numbers come first, since levels may depend on them.
    pairs = sorted(rule.with_parameters(centres), key=lambda pair: isinstance(pair[0], CodedFamily))
    for family, parameters in pairs:
        drawn = family.draw(parameters, classes, table, rng)
        for column, cells in zip(family.columns.tolist(), drawn, strict=True):
            table.column(column)[:] = cells
    narrow_gaps, wide_gaps = np.split(layout.skipped_codes[:, None], [layout.n_narrow])
    np.copyto(table.narrow, like.narrow, where=like.narrow == narrow_gaps)
    np.copyto(table.wide, like.wide, where=like.wide == wide_gaps)
    np.copyto(table.numbers, like.numbers, where=np.isnan(like.numbers))
    return table
