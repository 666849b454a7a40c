"""What `check` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal["table", "absent", "type", "unseen", "missing", "levels", "numbers", "sizes"]


class Finding(NamedTuple):
    """One difference from the training table. `column` is None if it concerns no single column."""

    kind: Kind
    column: Hashable
    message: str
    is_problem: bool = True

    def __str__(self) -> str:
        subject = "" if self.kind in ("table", "sizes") else f"{self.column!r}: "
        return f"{'problem' if self.is_problem else 'note':7}  {subject}{self.message}"


@dataclass(frozen=True, repr=False)
class CheckReport:
    """How new rows differ from those that a model was fitted on. It is true if `ok`."""

    n_rows: int
    findings: tuple[Finding, ...]

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_problem]

    @property
    def notes(self) -> list[Finding]:
        """Differences that do not harm the scores, or that chance explains."""
        return [finding for finding in self.findings if not finding.is_problem]

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        count = len(self.problems)
        verdict = f"not ok: {count} problem{'s' * (count > 1)}" if count else "ok: no problems"
        lines = [f"{verdict} in {self.n_rows:,} rows", *self.problems, *self.notes]
        return "\n".join(map(str, lines))
