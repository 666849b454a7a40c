"""The classes that pickles and model files may name, by paths that outlive any move."""

from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)

# The names are part of the saved format.
PUBLIC: dict[str, type] = {}


def public(module: str = "roughclust") -> Callable[[Class], Class]:
    """Registers a class, under the documented module that exports it."""

    def register(cls: Class) -> Class:
        cls.__module__ = module
        PUBLIC[cls.__name__] = cls
        return cls

    return register
