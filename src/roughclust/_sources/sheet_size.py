"""Measures a sheet of an .xlsx file before it is loaded.

python-calamine makes room for the whole rectangle around a sheet's cells, at 32 bytes a cell. One
stray cell in the last row and column would ask for 550 GB, and end the process.
"""

import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree

from roughclust._sources.limits import ALWAYS_ALLOWED_BYTES, LONG_TEXT_BYTES, check_expansion

_CELL_BYTES = 32
_MOST_EMPTINESS = 100  # the rectangle's cells for each one that is filled
_BLOCK_BYTES = 2**22
# The column and row of a cell with content. One that only has a format closes its tag at once.
_FILLED_CELL = re.compile(rb'c r="([A-Z]+)(\d+)"[^>/]*><(?!/)')
_SHARED_TEXT = re.compile(rb't="s"[^>]*><(?:\w+:)?v>(\d+)')


def is_open_document(path: str) -> bool:
    """Return whether the workbook is an OpenDocument file, such as .ods."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "content.xml" in archive.namelist()
    return False


def check_sheet_size(path: str, sheet: str | None) -> None:
    """Refuse a sheet that would expand past the limits. For None, check the archive as a whole.

    A damaged file, or one of another format, passes: python-calamine has the last word on those.
    """
    file_bytes = os.path.getsize(path)
    damage = zipfile.BadZipFile, zlib.error, KeyError, ElementTree.ParseError, RuntimeError
    with suppress(*damage), zipfile.ZipFile(path) as archive:
        if sheet is None:
            check_expansion("its sheets", sum(m.file_size for m in archive.infolist()), file_bytes)
            return
        member = _members_of_sheets(archive)[sheet]
        _check_rectangle(_blocks(archive, member), sheet)
        check_expansion("its texts", _long_text_bytes(archive, member), file_bytes)


def _members_of_sheets(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the name within the archive of each sheet's XML."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    return {
        sheet.attrib["name"]: posixpath.join("/xl", targets[value]).lstrip("/")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def _blocks(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """Yield a sheet's XML in blocks that end with a row."""
    with archive.open(member) as file:
        rest = b""
        while block := file.read(_BLOCK_BYTES):
            whole_rows, _, rest = (rest + block).rpartition(b"row>")
            yield whole_rows


def _check_rectangle(blocks: Iterator[bytes], sheet: str) -> None:
    """Refuse a sheet whose filled cells span a large and nearly empty rectangle."""
    n_filled, last_row, letters = 0, 0, {b"A"}
    for block in blocks:
        if cells := _FILLED_CELL.findall(block):
            n_filled += len(cells)
            last_row = max(last_row, int(cells[-1][1]))
            letters.update(column for column, _ in cells)
    last_column = max(letters, key=lambda column: (len(column), column)).decode()
    width = sum((ord(c) - ord("A") + 1) * 26**i for i, c in enumerate(reversed(last_column)))
    area = last_row * width
    if area * _CELL_BYTES > ALWAYS_ALLOWED_BYTES and area > _MOST_EMPTINESS * n_filled:
        raise ValueError(
            f"Sheet {sheet!r} reaches to row {last_row:,} and column {last_column}, but only "
            f"{n_filled:,} of those {area:,} cells are filled. Delete the stray cells outside the "
            "table."
        )


def _long_text_bytes(archive: zipfile.ZipFile, member: str) -> int:
    """Return the bytes that a sheet's long texts take once every cell has its own copy.

    The file holds each text only once, in a table of shared strings.
    """
    texts = archive.read("xl/sharedStrings.xml").split(b"</si>")
    lengths = {b"%d" % i: len(t) for i, t in enumerate(texts) if len(t) > LONG_TEXT_BYTES}
    blocks = _blocks(archive, member) if lengths else ()
    return sum(lengths.get(i, 0) for block in blocks for i in _SHARED_TEXT.findall(block))
