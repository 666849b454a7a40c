"""The result of `check`, as text and as plain data."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from roughclust._columns.display import NO_LABELS, DisplayNames
from roughclust._columns.kinds.shifts import Finding
from roughclust._render import for_stdout


@dataclass(frozen=True, repr=False)
class CheckReport:
    """How new rows differ from those that a model was fitted on. It is true if `ok`."""

    n_rows: int
    findings: tuple[Finding, ...]
    display: DisplayNames = field(default=NO_LABELS, compare=False)

    @property
    def problems(self) -> list[Finding]:
        """The findings that make `ok` false."""
        return [finding for finding in self.findings if finding.is_problem]

    @property
    def notes(self) -> list[Finding]:
        """Differences that do not harm the scores, or that chance explains."""
        return [finding for finding in self.findings if not finding.is_problem]

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        """Return `ok`, `n_rows`, `problems` and `notes` as plain values, ready for `json.dumps`.

        A finding has its `kind`, `column`, `message`, `statistic` and `limit`. A column's name
        becomes text if JSON cannot hold it.
        """
        return {
            "ok": self.ok,
            "n_rows": self.n_rows,
            "problems": list(map(_as_dict, self.problems)),
            "notes": list(map(_as_dict, self.notes)),
        }

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        count = len(self.problems)
        verdict = f"not ok: {count} problem{'s' * (count > 1)}" if count else "ok: no problems"
        lines = [f"{verdict} in {self.n_rows:,} rows", *self.problems, *self.notes]
        labelled = filter(self.display.has_label, dict.fromkeys(f.column for f in self.findings))
        lines += map(self.display.with_name, labelled)
        return "\n".join(map(str, lines))

    def __str__(self) -> str:
        return for_stdout(repr(self))


def _as_dict(finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        "column": _plain_name(finding.column),
        "message": "".join(finding.message),  # `str` would leave a `Message` as it is
        "statistic": finding.statistic,
        "limit": finding.limit,
    }


def _plain_name(name: Hashable) -> Any:
    name = name.item() if isinstance(name, np.generic) else name
    is_number = isinstance(name, int) or (isinstance(name, float) and math.isfinite(name))
    return name if name is None or is_number else str(name)
