"""Checks of parameters, and warnings that point at the caller's line."""

import copy
import inspect
import math
import warnings
from collections.abc import Collection
from importlib.util import find_spec
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from roughclust._messages import Message, Parameter

# In quotes, or else scoring would import numpy.random, which is slow.
RandomState: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"


def check_count(name: str, value: Any, least: int = 1) -> int:
    """Return the parameter `name` as an int of at least `least`, or raise a ValueError."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        problem = f" must be a whole number of at least {least}, not {value!r}."
        raise ValueError(Message(Parameter(name), problem))
    return int(value)


def check_number(
    name: str, value: Any, low: float = 0.0, high: float = math.inf, *, strict: bool = False
) -> float:
    """Return the parameter `name` as a finite float, or raise a ValueError.

    It must lie from `low` to `high`, or strictly between them if `strict`.
    """
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and (low < number < high if strict else low <= number <= high)):
        bounds = f"above {low:.4g}" if strict else f"of at least {low:.4g}"
        if high < math.inf:
            bounds += f" and below {high:.4g}" if strict else f" and at most {high:.4g}"
        raise ValueError(f"{name} must be a number {bounds}, not {value!r}.")
    return number


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Return the choice that `value` spells, in any letter case and with any word separator."""
    if isinstance(value, str):
        spelling = value.lower().replace("_", "-").replace(" ", "-")
        for choice in choices:
            if spelling in (choice, choice.replace("-", "")):
                return choice
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_extra(module: str, extra: str, what: str) -> None:
    """Raise an error with the install command, unless an optional module is installed.

    `extra` is the pip extra that brings the module, and `what` names the feature, as in "A report".
    """
    if not find_spec(module):
        raise ModuleNotFoundError(
            f"{what} needs {module}. Run: pip install 'roughclust[{extra}]'", name=module
        )


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value.lower() == "auto"


def make_generator(random_state: RandomState) -> "np.random.Generator":
    """Return a new generator, so that a fit never advances the caller's."""
    if isinstance(random_state, np.random.RandomState):
        random_state = copy.deepcopy(random_state).randint(2**31 - 1)
    elif isinstance(random_state, np.random.Generator):
        return copy.deepcopy(random_state)
    elif random_state is not None:
        check_count("random_state", random_state, least=0)
    return np.random.default_rng(random_state)


def warn(message: str | Warning, category: type[Warning] | None = None) -> None:
    """Issue a warning at the first calling line outside roughclust and scikit-learn."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("roughclust.", "sklearn.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
