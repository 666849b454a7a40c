"""All free parameters of a latent class model, as a list of blocks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._engine.centres import Parameters
from roughclust._engine.families.correlated import CorrelatedGaussian
from roughclust._engine.families.gaussian import Gaussian
from roughclust._engine.families.items import ItemMultinomial
from roughclust._engine.families.joint import JointCategorical
from roughclust._engine.families.levels import Categorical
from roughclust._engine.families.ordinal import Ordinal
from roughclust._engine.model import Model
from roughclust._engine.priors import ClassShares
from roughclust._engine.regression import Regression
from roughclust._engine.statistics import Statistics
from roughclust._inference import level_blocks, number_blocks
from roughclust._inference.blocks import Block, ClassSharesBlock, Derivatives, Smoothing
from roughclust._inference.regression import regression_blocks
from roughclust._table.bags import AnyTable


def _class_shares_blocks(
    prior: ClassShares, parameters: Parameters, whole: Statistics, weights: Floats
) -> list[Block]:
    return [ClassSharesBlock(parameters[prior.key])]


# The function that makes the blocks of each prior or family. The exact type is the key, since a
# subclass has other parameters. Each function takes that object, its parameters, the statistics of
# the whole table as one class, and the column weights.
BLOCKS: dict[type, Callable[[Any, Parameters, Statistics, Floats], list[Block]]] = {
    ClassShares: _class_shares_blocks,
    Regression: regression_blocks,
    Categorical: level_blocks.categorical_blocks,
    Ordinal: level_blocks.ordinal_blocks,
    JointCategorical: level_blocks.joint_blocks,
    ItemMultinomial: level_blocks.item_blocks,
    Gaussian: number_blocks.gaussian_blocks,
    CorrelatedGaussian: number_blocks.correlated_blocks,
}


class UnavailableError(Exception):
    """There are no standard errors. The message is a clause that says why."""


class ParameterBlocks(NamedTuple):
    """All blocks of a model, the prior's first, and their places in one vector of parameters."""

    blocks: list[Block]
    positions: list[Indices]  # for each block, the positions [class, term] in that vector
    n_parameters: int

    @classmethod
    def of(cls, model: Model) -> "ParameterBlocks":
        """Return the blocks of a model, with its classes in the order of its centres."""
        rule, whole = model.rule, model.statistics.pooled()
        blocks: list[Block] = []
        for part, parameters in (
            (rule.prior, model.centres.prior),
            *rule.with_parameters(model.centres),
        ):
            if type(part) not in BLOCKS:
                raise UnavailableError(f"the derivatives of {type(part).__name__} are not known")
            blocks += BLOCKS[type(part)](part, parameters, whole, rule.weights)
        k = model.n_clusters
        starts = np.cumsum([0, *(block.n_parameters(k) for block in blocks)]).tolist()
        positions = [start + b.positions(k) for start, b in zip(starts, blocks, strict=False)]
        return cls(blocks, positions, starts[-1])

    @property
    def all_positions(self) -> Indices:
        """The position of each [class, term], with the terms of all blocks side by side."""
        return np.hstack(self.positions)

    def derivatives(self, table: AnyTable, masses: Floats) -> Derivatives:
        """Return the gradients [class, row, term] and the curvature [parameter, parameter]."""
        gradients, curvature = [], np.zeros((self.n_parameters, self.n_parameters))
        for block, positions in self.with_positions():
            by_row, curvatures = block.derivatives(table, masses)
            gradients.append(by_row if block.weight == 1 else block.weight * by_row)
            _add_by_class(curvature, positions, block.weight * curvatures)
        return Derivatives(np.concatenate(gradients, axis=2), curvature)

    def smoothing(self) -> Smoothing:
        """Return the sums of all blocks and classes, as [parameter] and [parameter, parameter]."""
        n = self.n_parameters
        sums = Smoothing(np.zeros(n), np.zeros((n, n)), np.zeros((n, n)))
        for block, positions in self.with_positions():
            if (added := block.smoothing()) is None:
                continue
            gradients, products, curvatures = added
            np.add.at(sums.gradients, positions, block.weight * gradients)
            _add_by_class(sums.products, positions, block.weight**2 * products)
            _add_by_class(sums.curvatures, positions, block.weight * curvatures)
        return sums

    def scores(self, gradients: Floats, posteriors: Floats) -> Floats:
        """Return each row's score as [row, parameter]: the posterior mean of its gradients."""
        scores = np.zeros((self.n_parameters, gradients.shape[1]))
        for positions, of_class, chances in zip(
            self.all_positions, gradients, posteriors, strict=True
        ):
            scores[positions] += of_class.T * chances
        return scores.T

    def with_positions(self) -> Iterator[tuple[Block, Indices]]:
        return zip(self.blocks, self.positions, strict=True)


def _add_by_class(matrix: Floats, positions: Indices, by_class: Floats) -> None:
    """Add each class's [term, term] matrix into `matrix`, at the `positions` [class, term]."""
    np.add.at(matrix, (positions[:, :, None], positions[:, None]), by_class)


def with_smoothing(model: Model, of_levels: float, of_numbers: float) -> Model:
    """Return the model with this many rows of smoothing in its coded and its numeric families.

    A model file does not keep its families' smoothing, so it is set again here.
    """
    families = tuple(
        replace(family, smoothing=of_levels if isinstance(family, Categorical) else of_numbers)
        if isinstance(family, Categorical | Gaussian)
        else family
        for family in model.rule.families
    )
    return replace(model, rule=replace(model.rule, families=families))
