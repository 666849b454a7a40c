"""Files of SPSS, Stata and SAS, with the labels, order and gaps that they declare."""

import math
import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from roughclust._arrays import Array
from roughclust._core.objects import objects_as_floats
from roughclust._messages import Argument, Message
from roughclust._sources.cells import Level, sort_levels, to_level
from roughclust._sources.declared import Declared
from roughclust._sources.frames import frame_of_columns
from roughclust._sources.headings import column_names
from roughclust._sources.limits import check_expansion, check_width
from roughclust._sources.metadata import labelled_levels
from roughclust._sources.notation import Hints
from roughclust._sources.table_file import FileOptions, TableFile
from roughclust._sources.values import objects

# Each format by its suffix, which also ends the name of its reader in pyreadstat.
_SIGNATURES = {
    "sav": (b"$FL2", b"$FL3"),
    "dta": (b"<stata_dta>",),  # from Stata 13 on
    "sas7bdat": (bytes(12) + b"\xc2\xea\x81\x60",),
}
_MOST_LISTED_CODES = 100  # the longest range of missing values whose whole numbers are all listed
_MOST_ORDERED_LEVELS = 30  # an "ordinal" variable of more levels is a quantity


def find_format(path: str, start: bytes) -> str | None:
    """Return "sav", "dta" or "sas7bdat" if the file's first bytes or its suffix say so."""
    for name, signatures in _SIGNATURES.items():
        if start.startswith(signatures):
            return name
    return "dta" if path.lower().endswith(".dta") and b"\0" in start else None


class StatisticsFile(TableFile):
    """A file of SPSS, Stata or SAS, which is read whole. Its cells stay the codes that it has."""

    def __init__(self, path: str, format_name: str, options: FileOptions, hints: Hints) -> None:
        import pyreadstat

        self.path, self.format_name = path, format_name
        self.hints = hints
        # The file names its own encoding. Any but the default of `read` overrides that.
        self.encoding = None if options.encoding == "utf-8" else options.encoding
        try:
            metadata = self._read(metadataonly=True)[1]
            self.header = metadata.column_names
            if not self.header:
                raise ValueError("It is empty.")
            check_width(len(self.header))
            n_cells = (metadata.number_rows or 0) * len(self.header)
            check_expansion("its cells", 8 * n_cells, os.path.getsize(path))
            table = self._read()[0]
            self.columns = [_as_array(table[name]) for name in self.header]
            value_labels = metadata.variable_value_labels | self._catalog_labels(metadata)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
            problem = f"It cannot be read as a .{format_name} file: {error}."
            is_of_text = "character set" in problem or "encoding" in problem
            advice = (" Pass its ", Argument("encoding"), ", such as cp1252.") * is_of_text
            raise ValueError(Message(problem, *advice)) from None
        self.names = column_names(self.header)
        self.declared = {
            position: declared
            for position, (name, cells) in enumerate(zip(self.header, self.columns, strict=True))
            if any(declared := _declared(name, cells, value_labels.get(name, {}), metadata))
        }
        cells = dict(zip(self.names, self.columns, strict=True))
        self.frame = frame_of_columns(cells, len(self.columns[0]), is_named=True)  # type: ignore[arg-type]

    def tables(self) -> Iterator[Any]:
        yield pa.table([pa.array(cells, from_pandas=True) for cells in self.columns], self.names)

    def _read(self, **options: Any) -> tuple[Any, Any]:
        """Return the columns by name, and the metadata.

        SPSS's missing codes stay in the cells. The missing values .a to .z of Stata and SAS are no
        numbers, and become nulls.
        """
        import pyreadstat

        return getattr(pyreadstat, f"read_{self.format_name}")(
            self.path,
            encoding=self.encoding,
            user_missing=self.format_name == "sav",
            # For pandas it fills arrays. Lists of floats take longer, and four times the memory.
            output_format="pandas" if find_spec("pandas") else "dict",
            **options,
        )

    def _catalog_labels(self, metadata: Any) -> dict[str, dict[Any, str]]:
        """Return the value labels that SAS keeps in a catalog, if one lies beside the file."""
        import pyreadstat

        path = Path(self.path)
        candidates = path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")
        catalog = next(filter(Path.is_file, candidates), None)
        if self.format_name != "sas7bdat" or catalog is None:
            return {}
        read = pyreadstat.read_sas7bcat(str(catalog), self.encoding, output_format="dict")
        formats = read[1].value_labels
        return {name: formats[f] for name, f in metadata.variable_to_label.items() if f in formats}


def _as_array(column: Any) -> Array:
    """Return a list or a pandas Series as an array [row], of floats if it has numbers and gaps."""
    cells = objects(column) if isinstance(column, list) else column.to_numpy()
    floats = objects_as_floats(cells) if cells.dtype == object else None
    return cells if floats is None else floats


def _declared(name: str, cells: Array, labels: dict[Any, str], metadata: Any) -> Declared:
    """Return what the file says about one variable."""
    gaps: list[Level] = []
    if metadata.readstat_variable_types[name] != "string":
        # Missing values such as .a have text as their codes. Their labels are kept as gaps, for a
        # later table whose cells hold the labels.
        gaps += [label for value, label in labels.items() if isinstance(value, str)]
        labels = {value: label for value, label in labels.items() if not isinstance(value, str)}
    value_labels = labelled_levels(name, labels)
    for bounds in metadata.missing_ranges.get(name, ()):
        gaps += _missing_codes(name, bounds["lo"], bounds["hi"], cells, list(labels))
    order: tuple[Level, ...] = ()
    # Real files call every variable "scale" or "nominal" by default, so only "ordinal" counts.
    if metadata.variable_measure.get(name) == "ordinal" and cells.dtype.kind in "if":
        values = {*np.unique(cells[~np.isnan(cells)]).tolist(), *labels}
        if len(values := values - set(gaps)) <= _MOST_ORDERED_LEVELS:
            order = sort_levels({to_level(value, name) for value in values} - {None})
    label = " ".join((metadata.column_names_to_labels.get(name) or "").split())
    return Declared(label or None, value_labels, tuple(dict.fromkeys(gaps)), order)


def _missing_codes(
    name: str, low: Any, high: Any, cells: Array, labelled: list[Any]
) -> list[Level]:
    """Return the values in one of SPSS's ranges of missing values, which may be without end.

    They are those that occur or have a label, and all whole numbers of a short range.
    """
    if low == high or cells.dtype.kind not in "if":
        values = {low, high}
    else:
        values = set(np.unique(cells[(low <= cells) & (cells <= high)]).tolist())
        values |= {value for value in labelled if low <= value <= high}
        if high - low <= _MOST_LISTED_CODES:
            values |= set(range(math.ceil(low), math.floor(high) + 1))
    return list(sort_levels({to_level(value, name) for value in values} - {None}))
