"""Writes and reads an estimator's parameters in a model file."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from roughclust._checks import make_generator
from roughclust._engine.together import check_together
from roughclust._fields import Fields, read_value, write_value
from roughclust._public import PUBLIC


def _is_method(value: Any) -> bool:
    """Return whether it is one of our seeders or weightings, and not the user's own."""
    return PUBLIC.get(type(value).__name__) is type(value) and hasattr(value, "get_params")


def write_parameters(parameters: dict[str, Any], column_weights: Any) -> dict[str, Any]:
    """Return the parameters as JSON values, replacing any that hold code or training rows.

    Such an `init` becomes "auto". A weighting of the user's own becomes the `column_weights` that
    it gave.
    """
    init, weights = parameters["init"], parameters["feature_weights"]
    # Given centres are often training rows, and a seeder or weighting of the user's own is code.
    if not isinstance(init, str) and not _is_method(init):
        parameters = parameters | {"init": "auto"}
    if hasattr(weights, "get_params") and not _is_method(weights):
        parameters = parameters | {"feature_weights": column_weights}
    elif hasattr(weights, "to_dict"):  # a pandas Series
        parameters = parameters | {"feature_weights": dict(weights)}
    if parameters.get("together") is not None:  # whose groups may be lists, sets or arrays
        parameters = parameters | {"together": list(check_together(parameters["together"]))}
    return {name: _write(value) for name, value in parameters.items()}


def _write(value: Any) -> Any:
    """Return one parameter as a JSON value. A random generator becomes a seed."""
    if _is_method(value):
        its_parameters = {name: _write(item) for name, item in value.get_params(deep=False).items()}
        return {"method": type(value).__name__, "parameters": its_parameters}
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return int(make_generator(value).integers(2**31))
    if isinstance(value, Mapping):
        return {"mapping": [[write_value(key), _write(item)] for key, item in value.items()]}
    if isinstance(value, Iterable) and not isinstance(value, str | tuple):
        return [write_value(item) for item in value]
    return write_value(value)


def build(fields: Fields, key: str, base: type, method_base: type) -> Any:
    """Return the unfitted estimator whose class `key` names, with its saved parameters.

    Absent parameters have their defaults. The class must be a public subclass of `base`. A seeder
    or weighting among its parameters must be a public subclass of `method_base`.
    """
    cls = PUBLIC[fields.choice(key, [name for name, c in PUBLIC.items() if issubclass(c, base)])]
    parameters = fields.child("parameters")
    for name in parameters.entries.keys() - inspect.signature(cls).parameters.keys():
        raise ValueError(f"{cls.__name__} has no parameter {name[:50]!r}")
    arguments = {name: _read(parameters, name, method_base) for name in parameters.entries}
    check_together(arguments.get("together"))  # which `summary` reads
    return cls(**arguments)


def _read(parameters: Fields, name: str, method_base: type) -> Any:
    """Return the value of one parameter that `_write` saved."""
    match parameters.entries[name]:
        case {"method": _}:
            return build(parameters.child(name), "method", method_base, method_base)
        case {"mapping": list(pairs)}:
            are_pairs = all(type(pair) is list and len(pair) == 2 for pair in pairs)
            parameters.require(are_pairs, name, "pairs of a name and a value")
            return {read_value(key): _read_plain(item) for key, item in pairs}
        case value:
            return _read_plain(value)


def _read_plain(value: Any) -> Any:
    return list(map(read_value, value)) if isinstance(value, list) else read_value(value)
