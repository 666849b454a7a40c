"""An estimator's parameters in a model file."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from roughclust._checks import make_generator
from roughclust.persistence.fields import Fields, read_value, write_value
from roughclust.seeding import IKPODD, Bai, Cao, IniWeight, KhanAhmad, Wu
from roughclust.weighting import EntropyWeighting, NeighborhoodWeighting, Weighting

Built = TypeVar("Built")

# The only objects that a file can ask for as the value of a parameter.
_METHODS: dict[str, type] = {
    "Bai": Bai,
    "Cao": Cao,
    "KhanAhmad": KhanAhmad,
    "Wu": Wu,
    "IKPODD": IKPODD,
    "IniWeight": IniWeight,
    "EntropyWeighting": EntropyWeighting,
    "NeighborhoodWeighting": NeighborhoodWeighting,
}
_METHOD_NAMES = {kind: name for name, kind in _METHODS.items()}


def write_parameters(estimator: Any) -> dict[str, Any]:
    parameters = estimator.get_params(deep=False)
    init, weights = parameters.get("init", ""), parameters.get("feature_weights")
    # Given centres are often training rows, and a seeder of the user's own is code.
    if not isinstance(init, str) and type(init) not in _METHOD_NAMES:
        parameters["init"] = "auto"
    if isinstance(weights, Weighting) and type(weights) not in _METHOD_NAMES:
        parameters["feature_weights"] = estimator.feature_weights_
    elif hasattr(weights, "to_dict"):  # a pandas Series
        parameters["feature_weights"] = dict(weights)
    return {name: _write(value) for name, value in parameters.items()}


def _write(value: Any) -> Any:
    if type(value) in _METHOD_NAMES:
        return {"method": _METHOD_NAMES[type(value)], "parameters": write_parameters(value)}
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return int(make_generator(value).integers(2**31))
    if isinstance(value, Mapping):
        return {"mapping": [[write_value(key), _write(item)] for key, item in value.items()]}
    if isinstance(value, Iterable) and not isinstance(value, str | tuple):
        return [write_value(item) for item in value]
    return write_value(value)


def build(kind: type[Built], parameters: Fields) -> Built:
    """An unfitted estimator. A parameter that the file lacks has its default."""
    for name in parameters.entries.keys() - inspect.signature(kind).parameters.keys():
        raise ValueError(f"{kind.__name__} has no parameter {name[:50]!r}")
    return kind(**{name: _read(parameters, name) for name in parameters.entries})


def _read(parameters: Fields, name: str) -> Any:
    match parameters.entries[name]:
        case {"method": _}:
            method = parameters.child(name)
            return build(_METHODS[method.choice("method", _METHODS)], method.child("parameters"))
        case {"mapping": list(pairs)}:
            are_pairs = all(type(pair) is list and len(pair) == 2 for pair in pairs)
            parameters.require(are_pairs, name, "pairs of a name and a value")
            return {read_value(key): read_value(item) for key, item in pairs}
        case list(items):
            return [read_value(item) for item in items]
        case value:
            return read_value(value)
