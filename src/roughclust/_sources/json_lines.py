"""JSON Lines, plain or gzipped: an object on each line, whose keys name the columns."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from roughclust._sources.headings import column_names
from roughclust._sources.limits import check_width
from roughclust._sources.notation import Hints
from roughclust._sources.table_file import FileOptions, TableFile, codec_name, read_lines

_BLOCK_CHARACTERS = 2**22
_MOST_KEPT_BYTES = 2**28  # of parsed tables; a larger file is parsed again on each pass
_SAMPLE_LINES = 2_000
_MOST_KEY_RATIO = 500  # of the number of different keys to the mean number in a line


class JsonLines(TableFile):
    """A file of JSON Lines. Opening it reads all lines, since the last may bring a new key.

    A column that mixes numbers and text is text, as it would be in a CSV file.
    """

    is_of_records = True

    def __init__(self, path: str, options: FileOptions, hints: Hints) -> None:
        self.path, self.encoding = path, codec_name(options.encoding)
        self.n_skipped = options.skip or 0
        self.hints = hints
        self.types: dict[str, Any] = {}  # each key's Arrow type
        self.kept: list[Any] | None = []  # the parsed blocks, unless they are too large to keep
        n_bytes = 0
        for table in self._parsed():
            for field in table.schema:
                self.types[field.name] = _joint_type(field, self.types.get(field.name, pa.null()))
            check_width(len(self.types))
            self.n_rows, n_bytes = self.n_rows + len(table), n_bytes + table.nbytes
            if self.kept is not None:
                self.kept = [*self.kept, table] if n_bytes <= _MOST_KEPT_BYTES else None
        if not self.types:
            raise ValueError("It is empty.")
        self.header = list(self.types)
        self.names = column_names(self.header)

    def tables(self) -> Iterator[Any]:
        for table in chain([pa.table({})], self._parsed() if self.kept is None else self.kept):
            stored = dict(zip(table.column_names, table.columns, strict=True))
            columns = [
                stored[key].cast(kind, safe=False) if key in stored else pa.nulls(len(table), kind)
                for key, kind in self.types.items()
            ]
            yield pa.table(columns, self.names)

    def _parsed(self) -> Iterator[Any]:
        """Yield a table for each block of lines, with the types that the block's cells have."""
        lines: list[str] = []
        first_line, n_characters = self.n_skipped + 1, 0
        for line in islice(read_lines(self.path, self.encoding), self.n_skipped, None):
            lines.append(line)
            if (n_characters := n_characters + len(line)) > _BLOCK_CHARACTERS:
                yield _parse(lines, first_line)
                lines, first_line, n_characters = [], first_line + len(lines), 0
        yield _parse(lines, first_line)


def _parse(lines: list[str], first_line: int) -> Any:
    """Return a block of lines as an Arrow table. `first_line` numbers them for errors."""
    _check_keys(lines, first_line)
    text = "".join(lines).encode()
    try:
        table = _read_json(text, None)
    except pa.ArrowInvalid:  # a faulty line, or a column of several types
        return _table_of_records(list(_records(lines, first_line)))
    # pyarrow takes some text for times, and drops its zone. Our own grammar should read it.
    times = [pa.field(f.name, pa.string()) for f in table.schema if pa.types.is_timestamp(f.type)]
    return _read_json(text, pa.schema(times)).select(table.column_names) if times else table


def _read_json(text: bytes, schema: Any) -> Any:
    """Parse with pyarrow, which infers the types of the columns that `schema` does not list."""
    # pyarrow's threads must hold no Python object at exit, so they get a copy of the text.
    copy = pa.BufferOutputStream()
    copy.write(text)
    return pyarrow.json.read_json(
        pa.BufferReader(copy.getvalue()),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
        pyarrow.json.ParseOptions(schema),
    )


def _records(lines: list[str], first_line: int, step: int = 1) -> Iterator[dict[str, Any]]:
    """Yield the object on every line, or on every `step`th, and name a line that holds none."""
    for number, line in islice(enumerate(lines, first_line), 0, None, step):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise ValueError(
                    f"Line {number} is not one JSON object: {line.strip()[:60]!r}. JSON Lines has "
                    "one on each line."
                )
            yield record


def _check_keys(lines: list[str], first_line: int) -> None:
    """Refuse lines whose keys are data, such as ids. Their table would be all gaps, and huge."""
    if len(lines) < _SAMPLE_LINES:
        return
    records = list(_records(lines, first_line, len(lines) // (_SAMPLE_LINES // 2)))
    n_keys = len(set(chain.from_iterable(records)))
    if n_keys * len(records) > _MOST_KEY_RATIO * sum(map(len, records)):
        raise ValueError(
            f"{len(records):,} of its lines have {n_keys:,} different keys, and hardly share any. "
            "The keys must be the names of columns."
        )


def _table_of_records(records: list[dict[str, Any]]) -> Any:
    """Return the records as a table, in which a column of several types is text."""

    def column(key: str) -> Any:
        cells = [record.get(key) for record in records]
        try:
            return pa.array(cells)
        except (pa.ArrowException, OverflowError):
            return pa.array(c if c is None or isinstance(c, str) else json.dumps(c) for c in cells)

    return pa.table({key: column(key) for key in dict.fromkeys(chain.from_iterable(records))})


def _joint_type(field: Any, other: Any) -> Any:
    """Return a type that holds both this field's cells and those of the `other` type."""
    schemas = [pa.schema([field]), pa.schema([field.with_type(other)])]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")[0].type
    except pa.ArrowException:
        if pa.types.is_nested(field.type) or pa.types.is_nested(other):
            raise ValueError(
                f"Column {field.name!r} holds {other} in some lines, and {field.type} in others."
            ) from None
        return pa.string()
