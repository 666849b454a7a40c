"""The registry of the classes that files may name, and the completion of their docstrings."""

import re
from collections.abc import Callable
from inspect import cleandoc, signature
from typing import TypeVar

Class = TypeVar("Class", bound=type)

# The public classes by name. The names are part of the saved format.
PUBLIC: dict[str, type] = {}


def public(module: str = "roughclust") -> Callable[[Class], Class]:
    """Return a class decorator that adds the class to `PUBLIC` and completes its docstring.

    `module` is the documented module that exports the class. It becomes the class's `__module__`,
    so that pickles do not depend on where the source lies.
    """

    def register(cls: Class) -> Class:
        cls.__module__ = module
        cls.__doc__ = _with_inherited_sections(cls)
        PUBLIC[cls.__name__] = cls
        return cls

    return register


def _with_inherited_sections(cls: type) -> str:
    """Return the class's docstring, with the Args, Attributes and Example of its bases merged in.

    Where several classes describe one name, or have an example, the nearest to `cls` wins. Args
    lists only the parameters that `cls` takes, in the order of its signature.
    """
    sections: dict[str, dict[str, str]] = {"Args": {}, "Attributes": {}, "Example": {}}
    path = f"{cls.__module__}.{cls.__name__}".replace("roughclust", "rc")
    bases = [base for base in reversed(cls.__mro__) if base.__module__.startswith("roughclust")]
    for base in bases:  # `cls` comes last, so its summary is the one that remains
        summary, *parts = re.split(r"\n\n(\w+):\n", cleandoc(base.__doc__ or ""))
        for title, text in zip(parts[::2], parts[1::2], strict=True):
            if title == "Example":
                example = text.strip()
                if base is not cls:  # make the example's first call construct this class
                    example = re.sub(r"rc\.\w+\(", f"{path}(", example, count=1)
                sections[title] = {"": example}
                continue
            for entry in re.split(r"\n    (?=\w+: )", text.strip()):
                sections[title][entry.partition(":")[0]] = entry
    described = sections["Args"]
    sections["Args"] = {n: described[n] for n in signature(cls).parameters if n in described}
    blocks = (
        "\n    ".join([f"{title}:", *entries.values()])
        for title, entries in sections.items()
        if entries
    )
    return "\n\n".join([summary, *blocks])
