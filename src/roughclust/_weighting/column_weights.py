"""Turning any form of the `feature_weights` parameter into a weight for each column."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._checks import check_choice
from roughclust._reading.typed_frame import TypedFrame
from roughclust._sources.selectors import find_columns
from roughclust._weighting.base import Weighting
from roughclust._weighting.entropy import EntropyWeighting
from roughclust._weighting.neighborhood import NeighborhoodWeighting
from roughclust._workers import Workers

WEIGHTINGS: dict[str, type[Weighting]] = {
    "entropy": EntropyWeighting,
    "neighborhood": NeighborhoodWeighting,
    "neighbourhood": NeighborhoodWeighting,
}
_MOST_WEIGHT = 1e12


def resolve_weights(parameter: Any, frame: TypedFrame, workers: Workers) -> Floats:
    """Return a weight for each of the user's columns, which is 0 for those left out."""
    if isinstance(parameter, str):
        name = check_choice("feature_weights", parameter, ["equal", *WEIGHTINGS])
        parameter = None if name == "equal" else WEIGHTINGS[name]()
    if isinstance(parameter, Weighting):
        return parameter.weigh_frame(frame, workers).weights

    schema = frame.schema
    weights = schema.each(lambda column: float(column.vote))
    if isinstance(parameter, Mapping) or hasattr(parameter, "to_dict"):  # or a pandas Series
        by_column = dict(parameter)
        positions = find_columns("feature_weights", list(by_column), list(schema))
        weights[positions] = list(by_column.values())
    elif parameter is not None:
        if np.shape(parameter) != weights.shape:
            raise ValueError(
                "feature_weights must be a name, a weighting, a mapping by column, or "
                f"{len(weights)} numbers, not {parameter!r}."
            )
        weights[:] = parameter
    for position in np.flatnonzero(~((weights >= 0) & (weights <= _MOST_WEIGHT))):
        raise ValueError(
            f"feature_weights gives column {schema.columns[position].name!r} the weight "
            f"{weights[position]}. Use a number from 0 to {_MOST_WEIGHT:g}."
        )
    weights[schema.each(lambda column: column.kind.is_left_out)] = 0
    if not weights[schema.used_positions].any():
        raise ValueError("feature_weights is 0 for every column in use. Raise one.")
    return weights
