"""What the user's parameters say about each column."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from roughclust._checks import check_choice, check_count
from roughclust._messages import Argument, Message
from roughclust._sources import Frame, grammar
from roughclust._sources.cells import Level
from roughclust._sources.declared import UNDECLARED, Declared
from roughclust._sources.notation import PLAIN, Hints, Notation, gap_values
from roughclust._sources.row_weights import RowWeights
from roughclust._sources.selectors import Selector, find_columns
from roughclust._text.labels import Recoding, find_recoding, labels_to_codes

ROLES = ("categorical", "numeric", "ordered", "multi", "ignore")


class Given(NamedTuple):
    """A column's role, where that is settled before its cells are looked at.

    The user may have stated it, an earlier fit may have chosen it, or a rule about the whole table
    may set it before the column's own rules run.
    """

    parameter: str  # the one of `ROLES` that asks for such a role
    why: str
    argument: Any = None  # the order of levels, the separator of answers, or "coerce"
    is_stated: bool = True  # by the user in this call, and not just kept from an earlier fit
    stated_by: str | None = None  # the parameter in which the user named the column, at any time
    outside: "Given | None" = None  # the role in which reports show an ignored column

    @classmethod
    def named_in(cls, stated_by: str, parameter: str, argument: Any = None) -> "Given":
        """Return the role of a column that the user has named in the parameter `stated_by`."""
        return cls(parameter, f"named in {stated_by}=", argument, True, stated_by)


class Settled(NamedTuple):
    """What a fitted model has settled about a column, for a refit or a report to keep."""

    role: Given | None
    notation: Notation = PLAIN
    declared: Declared = UNDECLARED
    has_words: bool = False  # whether its levels were text
    levels: tuple[Level, ...] = ()


class Instructions(NamedTuple):
    """All that the parameters and the source say about how to read one column."""

    given: Given | None
    gap_is_level: bool | None  # None leaves it to the column's kind
    notation: Notation
    keeps_gap_words: bool = False  # whether words such as NA are levels
    is_optional: bool = False  # whether an error leaves the column out, and is not raised
    recoding: Recoding = ()  # from the codes of the source to those of an earlier fit
    declared: Declared | None = None  # from an earlier fit, in place of what the source declares
    fitted_levels: tuple[Level, ...] = ()  # an earlier fit's levels, which never become gap codes
    is_covariate: bool = False

    @property
    def parameter(self) -> str | None:
        return self.given.parameter if self.given else None

    @property
    def is_ignored(self) -> bool:
        return self.given is not None and self.given.parameter == "ignore"


@dataclass(frozen=True)
class Reading:
    """An estimator's settings for how to read a table.

    The fields from `categorical` to `group` are the user's parameters of the same names.
    """

    mixed: bool  # whether the model takes numbers; if not, they become levels or bins
    categorical: Selector = None
    numeric: Selector = None
    ignore: Selector = None
    use: Selector = None
    covariates: Selector = None
    ordered: Any = None
    multi: Any = None
    gaps: Any = None
    missing: Any = "skip"
    scale: str | None = "minmax"
    n_bins: int = 10
    group: Hashable = None
    weight: Hashable = None  # the column of row weights, as a name or as `RowWeights`
    orders_levels: bool = False  # whether the model can use the order of levels
    bands_heaps: bool = False  # whether numbers that are heaped on one value become bands
    shares_votes: bool = False  # whether columns that say the same thing count as one
    weighted: Selector = None  # the columns whose weights the user gives by name
    caps_quantities: bool = False  # whether extreme weights of records are capped, under `group`
    keeps_levels: bool = True  # whether columns of levels stay in memory once they are encoded
    settled: Mapping[Hashable, Settled] = field(default_factory=dict)  # by name
    skips_unreadable: bool = False  # whether an error in a column without a role leaves it out
    reads_bookkeeping: bool = False  # whether a survey platform's own columns are like any other

    @classmethod
    def of_parameters(cls, parameters: Mapping[str, Any]) -> "Reading":
        """Return the reading that an estimator's parameters ask for.

        A model that takes a `scale` keeps numbers as numbers, unless they are in records of
        objects.
        """
        if (scale := parameters.get("scale")) is not None:
            scale = check_choice("scale", scale, ["auto", "minmax", "standard"])
        by_column: dict[str, Any] = {
            p: parameters.get(p) for p in (*ROLES, "use", "covariates", "gaps", "missing", "group")
        }
        return cls(
            mixed="scale" in parameters and parameters.get("group") is None,
            scale=scale,
            n_bins=check_count("n_bins", parameters.get("n_bins", cls.n_bins), least=2),
            **by_column,
        )

    def given_roles(self, names: Sequence[Hashable]) -> dict[int, Given]:
        """Return the roles that are known before any cell is read, by position.

        The columns of weights and of the objects' ids are ignored, whatever else names them.
        Any other column that is left out keeps its stated role for the reports.
        """
        roles: dict[int, Given] = {}
        for parameter in ROLES:
            if parameter == "ignore":  # a column may be ignored and have a role too
                continue
            for position, argument in self._named(parameter, names):
                given = Given.named_in(parameter, parameter, argument)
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
        left_out = dict.fromkeys(
            self._unused(names), Given("ignore", "not in use=", stated_by="use")
        )
        left_out |= {p: Given.named_in("ignore", "ignore") for p, _ in self._named("ignore", names)}
        roles |= {p: given._replace(outside=roles.get(p)) for p, given in left_out.items()}
        for position, (kept, *_) in self._settled_by_position(names).items():
            if kept and (position not in roles or kept.parameter == "ignore"):
                roles[position] = kept
        weights = RowWeights.of(self.weight)
        if self.weight is not None and weights.source in names:  # a refit may have dropped it
            given = Given.named_in("sample_weight", "ignore")
            roles[names.index(weights.source)] = given._replace(stated_by=weights.meaning)
        if (group := self.find_group(names)) is not None:
            roles[group] = Given.named_in("group", "ignore")
        return roles

    def _unused(self, names: Sequence[Hashable]) -> set[int]:
        """Return the positions of the columns that `use` leaves out."""
        if self.use is None:
            return set()
        if not (used := find_columns("use", self.use, names)):
            raise ValueError(Message(Argument("use"), " must name at least one column."))
        return set(range(len(names))) - set(used) - self._covariates(names)

    def _covariates(self, names: Sequence[Hashable]) -> set[int]:
        return set(find_columns("covariates", self.covariates, names))

    def usual_instructions(self, hints: Hints) -> Instructions:
        """Return the instructions for a column of which nothing in particular is said."""
        notation = Notation(grammar=grammar.CURRENT).under(hints)
        return Instructions(None, None, notation, is_optional=self.skips_unreadable)

    def instructions(self, frame: Frame) -> dict[int, Instructions]:
        """Return the instructions by position, for the columns that need other than the usual."""
        names = frame.names
        roles, gaps = self.given_roles(names), self.stated_gaps(names)
        gap_levels, settled = self.gap_levels(names), self._settled_by_position(names)
        covariates = self._covariates(names)
        for position in sorted(covariates):
            given = roles.get(position)
            if given and given.parameter == "ignore" and given.is_stated:
                raise ValueError(
                    Message(
                        f"Column {names[position]!r} is in ",
                        Argument("covariates"),
                        f", but is also left out ({given.why}). Keep it in one.",
                    )
                )
        if not (self.reads_bookkeeping or self.use is not None):
            for position, declared in frame.declared.items():
                if declared.bookkeeping_of and position not in roles and position not in covariates:
                    why = f"bookkeeping of {declared.bookkeeping_of}"
                    roles[position] = Given("ignore", why, is_stated=False)
        return {
            p: self._for_column(
                roles.get(p), gaps.get(p), gap_levels.get(p), settled.get(p), frame.hints_at(p)
            )._replace(is_covariate=p in covariates)
            for p in {*roles, *covariates, *gaps, *gap_levels, *settled, *frame.declared}
        }

    def _for_column(
        self,
        given: Given | None,
        gaps: tuple[Level, ...] | None,
        gap_is_level: bool | None,
        settled: Settled | None,
        hints: Hints,
    ) -> Instructions:
        """Return one column's instructions, given all that is said about it.

        `gaps` is None unless the user has listed them. `settled` comes from an earlier fit, whose
        notation and codes the column then keeps. `hints` are the source's for this column.
        """
        notation = Notation(labels=hints.labels, grammar=grammar.CURRENT)
        is_categorical = given is not None and given.parameter == "categorical"
        recoding: Recoding = ()
        declared = None
        if settled:
            old = settled.notation
            if recoding := find_recoding(hints.labels, hints.gaps, old.labels, settled.has_words):
                hints = hints._replace(gaps=(), labels=())
            if recoding or (any(settled.declared) and not hints.labels):
                declared = settled.declared
            notation = notation._replace(
                decimal=old.decimal,
                dates=old.dates,
                gaps=old.gaps,
                coerces=old.coerces,
                case=old.case,
                first_short_year=old.first_short_year,
                labels=tuple(dict.fromkeys(old.labels + hints.labels)),
            )
        elif is_categorical:
            notation = notation._replace(case="keep")
        if given and given.is_stated and given.parameter == "numeric" and given.argument:
            check_choice("numeric", given.argument, ["coerce"])
            notation = notation._replace(coerces=True)
        listed = hints.gaps + (gaps or ())
        if notation.labels:
            listed = tuple(labels_to_codes(listed, notation.labels))
        notation = notation.under(hints._replace(gaps=listed))
        if gaps is not None or (given and is_categorical and given.is_stated):
            notation = notation._replace(keeps_codes=True)
        is_optional = self.skips_unreadable and not given
        levels = settled.levels if settled and is_categorical else ()
        keeps_gap_words = gaps == ()
        return Instructions(
            given, gap_is_level, notation, keeps_gap_words, is_optional, recoding, declared, levels
        )

    def _settled_by_position(self, names: Sequence[Hashable]) -> dict[int, Settled]:
        if not self.settled:
            return {}
        return {p: self.settled[name] for p, name in enumerate(names) if name in self.settled}

    def stated_gaps(self, names: Sequence[Hashable]) -> dict[int, tuple[Level, ...]]:
        """Return the values that `gaps` lists, by position."""
        if self.gaps is None:
            return {}
        if not isinstance(self.gaps, Mapping):
            return dict.fromkeys(range(len(names)), gap_values(self.gaps))
        return {position: gap_values(gaps) for position, gaps in self._named("gaps", names)}

    def gap_levels(self, names: Sequence[Hashable]) -> dict[int, bool]:
        """Return whether gaps count as a level, by position, for the columns where that is said."""

        def is_level(choice: Any) -> bool:
            return check_choice("missing", choice, ["skip", "level"]) == "level"

        if isinstance(self.missing, Mapping):
            return {p: is_level(choice) for p, choice in self._named("missing", names)}
        return dict.fromkeys(range(len(names)), True) if is_level(self.missing) else {}

    def find_group(self, names: Sequence[Hashable]) -> int | None:
        """Return the position of the column of the objects' ids, or None without `group`."""
        return None if self.group is None else find_columns("group", [self.group], names)[0]

    def _named(self, parameter: str, names: Sequence[Hashable]) -> Iterator[tuple[int, Any]]:
        """Yield (position, argument) for each column that a parameter names.

        The argument is the column's value if the parameter is a mapping, and otherwise None.
        """
        value = getattr(self, parameter)
        if isinstance(value, Mapping):
            return zip(find_columns(parameter, list(value), names), value.values(), strict=True)
        return ((position, None) for position in find_columns(parameter, value, names))
