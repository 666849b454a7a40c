"""What a source says about a column, besides its cells."""

from typing import Any, NamedTuple, Self

from roughclust._fields import Fields, read_value, write_value
from roughclust._sources.cells import Level

Labels = tuple[tuple[Level, str], ...]  # pairs such as (1, "Never")


class Declared(NamedTuple):
    """The metadata of one column. Every kind of source fills this same record, or a part of it."""

    label: str | None = None  # such as the wording of a question
    value_labels: Labels = ()
    gaps: tuple[Level, ...] = ()  # the values that mean missing
    order: tuple[Level, ...] = ()  # all levels from low to high, even those that do not occur
    unit: str | None = None
    bookkeeping_of: str | None = None  # the survey platform that added the column, if one did

    def without_values(self) -> "Declared":
        """Return the fields that quote no cell, for a column whose values must not be saved."""
        return Declared(self.label, unit=self.unit, bookkeeping_of=self.bookkeeping_of)

    def write(self) -> dict[str, Any]:
        """Return the fields that are set, for a model file."""
        entries = {
            "label": self.label,
            "labelled_values": [write_value(value) for value, _ in self.value_labels],
            "value_labels": [label for _, label in self.value_labels],
            "gaps": list(map(write_value, self.gaps)),
            "order": list(map(write_value, self.order)),
            "unit": self.unit,
            "bookkeeping_of": self.bookkeeping_of,
        }
        return {key: entry for key, entry in entries.items() if entry}

    @classmethod
    def read(cls, fields: Fields) -> Self:
        """Return the record that `write` saved."""
        values = read_list(fields, "labelled_values", Level)
        labels = read_list(fields, "value_labels", str)
        fields.require(len(labels) == len(values), "value_labels", "one for each labelled value")
        return cls(
            read_text(fields, "label"),
            tuple(zip(values, labels, strict=True)),
            read_list(fields, "gaps", Level),
            read_list(fields, "order", Level),
            read_text(fields, "unit"),
            read_text(fields, "bookkeeping_of"),
        )


def read_text(fields: Fields, key: str) -> str | None:
    """Return a text field of a model file, or None if it is absent."""
    return fields.get(key, str) if fields.has(key) else None


def read_list(fields: Fields, key: str, item_type: Any) -> tuple[Any, ...]:
    """Return the values of this type that a model file lists. An absent list is empty."""
    items = tuple(map(read_value, fields.get(key, list))) if fields.has(key) else ()
    fields.require(all(isinstance(item, item_type) for item in items), key, "plain values")
    return items


UNDECLARED = Declared()
