"""How reports show columns and levels: by their labels, where a source declared any."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from roughclust._columns.kinds import Column
from roughclust._render import LONGEST_NAME, show

_LONGEST_LABEL_AFTER_NAME = LONGEST_NAME // 2


@dataclass(frozen=True)
class DisplayNames:
    """Looks up the text by which a report shows a column or a level.

    A report's records hold only names and values. `columns` has, by name, those columns for which a
    label or value labels were declared.
    """

    columns: dict[Hashable, Column] = field(default_factory=dict)

    @classmethod
    def of(cls, *tables: Iterable[Column]) -> "DisplayNames":
        """Gather the labels of these tables' columns. Where tables disagree, the first wins.

        Columns that share a label also show their names, so that they can be told apart.
        """
        columns: dict[Hashable, Column] = {}
        for column in chain(*tables):
            if column.declared.label or column.declared.value_labels:
                first = columns.get(column.name, column).declared
                declared = first._replace(
                    label=first.label or column.declared.label,
                    value_labels=first.value_labels or column.declared.value_labels,
                )
                columns[column.name] = column._replace(declared=declared)
        counts = Counter(column.declared.label for column in columns.values())
        for name, column in columns.items():
            if (label := column.declared.label) and counts[label] > 1:
                declared = column.declared._replace(label=f"{label} ({name})")
                columns[name] = column._replace(declared=declared)
        return cls(columns)

    def __call__(self, name: Hashable, level: Any = ..., longest: int = LONGEST_NAME) -> str:
        """Return the text for the column of this name, or for one of its levels."""
        if name in self.columns:
            return self.columns[name].display_name(level, longest)
        return show(name if level is ... else level, longest)

    def with_name(self, name: Hashable) -> str:
        """Return a column's name and then any label, for a report whose advice needs the name."""
        return (
            f"{show(name)}: {self(name, longest=_LONGEST_LABEL_AFTER_NAME)}"
            if self.has_label(name)
            else show(name)
        )

    def has_label(self, name: Hashable) -> bool:
        return name in self.columns and bool(self.columns[name].declared.label)


NO_LABELS = DisplayNames()
