"""What the user's parameters say about each column."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from roughclust._checks import check_choice, check_count
from roughclust._messages import Argument, Message
from roughclust._sources.cells import Level
from roughclust._sources.notation import PLAIN, Hints, Notation, gap_values
from roughclust._sources.selectors import Selector, find_columns
from roughclust._text import Request

ROLES = ("categorical", "numeric", "ordered", "multi", "ignore")
AS_WEIGHTS = "named in sample_weight="


class Given(NamedTuple):
    """A role that is settled before the cells are looked at, by the parameter that asks for it."""

    parameter: str
    why: str
    argument: Any = None  # the order of levels, or the separator of answers
    is_stated: bool = True  # and not just kept from an earlier fit


class Earlier(NamedTuple):
    """What a refit keeps of a column."""

    role: Given | None
    notation: Notation


@dataclass(frozen=True)
class Reading:
    """How a table is to be read. Unless it is `mixed`, numbers become levels or bins."""

    mixed: bool
    categorical: Selector = None
    numeric: Selector = None
    ignore: Selector = None
    ordered: Any = None
    multi: Any = None
    gaps: Any = None
    missing: Any = "skip"
    scale: str | None = "minmax"
    n_bins: int = 10
    group: Hashable = None
    weight: Hashable = None  # the column of row weights
    orders_levels: bool = False  # whether the model can use the order of levels
    shares_votes: bool = False  # among columns that say the same
    caps_quantities: bool = False  # of records, if some are wild
    keeps_levels: bool = True  # as they were read, which the papers' steps and samples need
    earlier: tuple[Earlier, ...] = ()  # by position

    @classmethod
    def of_parameters(cls, parameters: Mapping[str, Any]) -> "Reading":
        """A model that takes a `scale` keeps numbers as numbers, unless they are of objects."""
        if (scale := parameters.get("scale")) is not None:
            scale = check_choice("scale", scale, ["auto", "minmax", "standard"])
        by_column: dict[str, Any] = {
            p: parameters.get(p) for p in (*ROLES, "gaps", "missing", "group")
        }
        return cls(
            mixed="scale" in parameters and parameters.get("group") is None,
            scale=scale,
            n_bins=check_count("n_bins", parameters.get("n_bins", cls.n_bins), least=2),
            **by_column,
        )

    def given_roles(self, names: Sequence[Hashable]) -> dict[int, Given]:
        """By position. The group column is ignored, whatever else names it."""
        roles: dict[int, Given] = {}
        for parameter in ROLES:
            for position, argument in self._named(parameter, names):
                given = Given(parameter, f"named in {parameter}=", argument)
                if (other := roles.setdefault(position, given).parameter) != parameter:
                    raise ValueError(
                        Message(
                            f"Column {names[position]!r} is in both ",
                            Argument(other),
                            " and ",
                            Argument(parameter),
                            ". Keep it in one.",
                        )
                    )
        for position, (kept, _) in enumerate(self.earlier):
            if kept and (position not in roles or kept.parameter == "ignore"):
                roles[position] = kept
        if self.weight is not None and self.weight in names:  # a refit may have dropped it
            roles[names.index(self.weight)] = Given("ignore", AS_WEIGHTS)
        if (group := self.find_group(names)) is not None:
            roles[group] = Given("ignore", "named in group=")
        return roles

    def requests(
        self, names: Sequence[Hashable], given: dict[int, Given], hints: Hints
    ) -> dict[int, Request]:
        """For the columns of which anything is known, by position."""
        gaps, requests = self.stated_gaps(names), {}
        for position in gaps.keys() | given.keys() | set(range(len(self.earlier))):
            parameter = given[position].parameter if position in given else None
            notation = PLAIN._replace(case="keep") if parameter == "categorical" else PLAIN
            if self.earlier:
                old = self.earlier[position].notation
                case: Any = "fold" if old.case == "fold" else "keep"
                notation = Notation(old.decimal, old.dates, old.gaps, case=case)
            notation = notation.under(hints._replace(gaps=hints.gaps + gaps.get(position, ())))
            if position in gaps or (parameter == "categorical" and given[position].is_stated):
                notation = notation._replace(keeps_codes=True)
            requests[position] = Request(parameter, notation, gaps.get(position) == ())
        return requests

    def stated_gaps(self, names: Sequence[Hashable]) -> dict[int, tuple[Level, ...]]:
        if self.gaps is None:
            return {}
        if not isinstance(self.gaps, Mapping):
            return dict.fromkeys(range(len(names)), gap_values(self.gaps))
        return {position: gap_values(gaps) for position, gaps in self._named("gaps", names)}

    def gap_levels(self, names: Sequence[Hashable]) -> dict[int, bool]:
        """Whether a column's gaps are a level, where that is settled."""

        def is_level(choice: Any) -> bool:
            return check_choice("missing", choice, ["skip", "level"]) == "level"

        if isinstance(self.missing, Mapping):
            return {p: is_level(choice) for p, choice in self._named("missing", names)}
        return dict.fromkeys(range(len(names)), True) if is_level(self.missing) else {}

    def find_group(self, names: Sequence[Hashable]) -> int | None:
        return None if self.group is None else find_columns("group", [self.group], names)[0]

    def _named(self, parameter: str, names: Sequence[Hashable]) -> Iterator[tuple[int, Any]]:
        """The columns that a parameter names, each with what it maps it to."""
        value = getattr(self, parameter)
        if isinstance(value, Mapping):
            return zip(find_columns(parameter, list(value), names), value.values(), strict=True)
        return ((position, None) for position in find_columns(parameter, value, names))


def positions_to_read(
    n_columns: int, given: dict[int, Given], skipped: Iterable[int] = ()
) -> list[int]:
    ignored = (p for p, role in given.items() if role.parameter == "ignore")
    return sorted(set(range(n_columns)).difference(ignored, skipped))
