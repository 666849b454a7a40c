"""Messages that carry their fix as data, so that the command can spell it with its own options."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Argument:
    """A keyword argument that a message names, such as `ignore=` or `gaps=[99]`.

    `value` is `...` where the message leaves it to the user.
    """

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return f"{self.name}={'' if self.value is ... else repr(self.value)}"


class Parameter(Argument):
    """A parameter that a sentence speaks of by its bare name, as in "Lower n_clusters"."""

    def __str__(self) -> str:
        return self.name


class ReadArgument(Argument):
    """An argument of `roughclust.read`, which is shown within that call."""

    def __str__(self) -> str:
        return f"rc.read(..., {self.name}={'...' if self.value is ... else repr(self.value)})"


class Message(str):
    """The text of an error, a warning or a hint, made of plain text and `Argument`s.

    It is the string that a Python user should read. `parts` keeps the pieces, so that another
    interface need not search that string, in which the user's own text could look like an argument.
    """

    parts: tuple[str | Argument, ...]

    def __new__(cls, *parts: str | Argument) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.parts  # an error on a Dask or Spark worker travels as a pickle

    def __str__(self) -> str:
        """Return the message itself, so that `str(error)` still has its parts."""
        return self


def spell(text: str | Argument, spell_argument: Callable[[Argument], str]) -> str:
    """Return the text with each of its arguments, if it has any, in another spelling."""
    if isinstance(text, Message):
        return "".join(spell(part, spell_argument) for part in text.parts)
    return spell_argument(text) if isinstance(text, Argument) else text


def joined(separator: str, parts: Iterable[str | Argument]) -> Message:
    """Return the parts with the separator between them, as `str.join` would."""
    return Message(*[piece for part in parts for piece in (separator, part)][1:])
