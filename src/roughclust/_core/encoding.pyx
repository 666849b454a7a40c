"""Columns of integers or strings as codes: 0 is missing, and values count from 1 as they arrive."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .buffers cimport Buffer
from .dictionary cimport Dictionary, code_of_key, code_of_text, resize
from .rows cimport kernel, require
from .scratch cimport allocate

cdef enum:
    TILE = 256  # rows; a tile of a row-major table stays in cache until its last column is read
    TILES_BETWEEN_SIGNALS = 4096

cdef enum Layout:
    KEYS
    PADDED
    OFFSETS
    VIEWS

cdef struct Cells:
    Layout layout
    const char* items
    int64_t stride, size
    const uint8_t* missing
    const char** data  # of strings: where each buffer starts and ends
    int64_t n_buffers

cdef struct Column:
    Dictionary table
    Cells cells
    uint8_t* narrow
    int32_t* wide
    int64_t done  # rows of `cells` that are encoded

ctypedef fused source_code:
    uint8_t
    int32_t

ctypedef fused target_code:
    uint8_t
    int32_t


cdef inline uint64_t key_at(const char* item, int64_t size) noexcept nogil:
    cdef uint16_t two
    cdef uint32_t four
    cdef uint64_t eight
    if size == 8:
        memcpy(&eight, item, 8)
        return eight
    if size == 4:
        memcpy(&four, item, 4)
        return four
    if size == 2:
        memcpy(&two, item, 2)
        return two
    return <uint8_t>item[0]


cdef inline int32_t code_of_view(Dictionary* table, const Cells* cells, int64_t row) noexcept nogil:
    cdef const char* view = cells.items + 16 * row
    cdef int64_t length = key_at(view, 4), buffer = key_at(view + 8, 4)
    if length > 12:
        return code_of_text(
            table, cells.data[2 * buffer] + key_at(view + 12, 4), length, cells.data[2 * buffer + 1]
        )
    return code_of_text(table, view + 4, length, cells.data[2 * cells.n_buffers + 1])


cdef inline void encode_tile(Column* column, int64_t count, int32_t* codes) noexcept nogil:
    # Copies, so that the compiler need not reload them after each store.
    cdef Dictionary table = column.table
    cdef Cells cells = column.cells
    cdef const uint8_t* missing = cells.missing + column.done if cells.missing else NULL
    cdef const char* items = cells.items + column.done * cells.stride
    cdef int64_t i, start
    if cells.layout == KEYS and cells.size == 8 and not missing:
        for i in range(count):
            codes[i] = code_of_key(&table, key_at(items + i * cells.stride, 8))
    elif cells.layout == KEYS:
        for i in range(count):
            codes[i] = 0 if missing and missing[i] else code_of_key(
                &table, key_at(items + i * cells.stride, cells.size)
            )
    elif cells.layout == OFFSETS:
        for i in range(count):
            start = key_at(items + i * cells.size, cells.size)
            codes[i] = 0 if missing and missing[i] else code_of_text(
                &table, cells.data[0] + start,
                key_at(items + (i + 1) * cells.size, cells.size) - start, cells.data[1],
            )
    elif cells.layout == VIEWS:
        for i in range(count):
            codes[i] = 0 if missing and missing[i] else code_of_view(
                &table, &cells, column.done + i
            )
    else:
        for i in range(count):
            codes[i] = 0 if missing and missing[i] else code_of_text(
                &table, items + i * cells.stride, cells.size, items + i * cells.stride + cells.size
            )
    column.table = table


cdef kernel encode_rows(
    Column** columns, int64_t n_columns, int64_t stop, int64_t* stopped, bint* failed
) noexcept nogil:
    """Encode a tile of each column in turn. Stops early at a column that outgrows bytes."""
    cdef int32_t codes[TILE]
    cdef Column* column
    cdef uint8_t* narrow
    cdef int32_t signs
    cdef int64_t i, j, count, left = n_columns
    while left:
        left = 0
        for j in range(n_columns):
            column = columns[j]
            count = min(<int64_t>TILE, stop - column.done)
            if count <= 0:
                continue
            left += 1
            encode_tile(column, count, codes)
            signs = 0
            for i in range(count):
                signs |= codes[i]
            if signs < 0 or (column.table.count > 255 and not column.wide):
                stopped[0], failed[0] = j, signs < 0
                return
            if column.wide:
                memcpy(column.wide + column.done, codes, count * sizeof(int32_t))
            else:
                narrow = column.narrow + column.done
                for i in range(count):
                    narrow[i] = <uint8_t>codes[i]
            column.done += count
    stopped[0] = -1


cdef class Encoder:
    """The codes of one column, which may arrive in pieces. They are bytes up to 255 values.

    `missing` arguments are boolean arrays, or None.
    """

    cdef Column column
    cdef readonly object codes
    cdef Buffer target
    cdef int64_t filled
    cdef list sources  # the dictionary points into their memory

    def __cinit__(self, int64_t n_rows):
        self.codes = np.empty(n_rows, np.uint8)
        self.target = Buffer(self.codes)
        self.sources = []
        if not resize(&self.column.table, 8):
            raise MemoryError

    def __dealloc__(self):
        free(self.column.table.slots)
        free(self.column.table.entries)

    def __len__(self):
        return self.column.table.count

    cdef int aim(self) except -1:
        if self.target.size == 1:
            self.column.narrow = <uint8_t*>self.target.items + self.filled
        else:
            self.column.wide = <int32_t*>self.target.items + self.filled
        return 0

    cdef int widen(self) except -1:
        self.codes = self.codes.astype(np.int32)
        self.target = Buffer(self.codes)
        return self.aim()

    cdef int load(self, Layout layout, Buffer items, missing, int64_t n_rows) except -1:
        require(0 <= n_rows <= self.target.count - self.filled, "no more rows than it was told")
        self.sources.append(items)
        self.column.cells = Cells(layout, items.items, items.stride, items.size, NULL, NULL, 0)
        self.column.done = 0
        cdef Buffer mask
        if missing is not None:
            mask = Buffer(missing)
            require(mask.count == n_rows and mask.is_packed(1), "a mask byte for each row")
            self.sources.append(mask)
            self.column.cells.missing = <const uint8_t*>mask.items
        return self.aim()

    def add_padded(self, values, missing):
        """Add NumPy strings of one width."""
        cdef Buffer items = Buffer(values)
        self.load(PADDED, items, missing, items.count)
        run([self], items.count)

    def add_strings(self, offsets, data, missing):
        """Add Arrow strings: 32-bit or 64-bit offsets into bytes."""
        cdef Buffer items = Buffer(offsets), text = Buffer(data)
        require(items.is_packed(4) or items.is_packed(8), "offsets of 32 or 64 bits")
        cdef const char* bounds[2]
        bounds[0], bounds[1] = text.items, text.items + text.count
        self.load(OFFSETS, items, missing, items.count - 1)
        self.sources.append(text)
        self.column.cells.data = bounds
        run([self], items.count - 1)

    def add_views(self, views, list buffers, missing):
        """Add Arrow string views: 16 bytes each, which hold a string or point into a buffer."""
        cdef Buffer text, items = Buffer(views)
        cdef int64_t j, n_rows = items.count // 16
        self.load(VIEWS, items, missing, n_rows)
        cdef const char** bounds = <const char**>allocate(2 * len(buffers) + 2, sizeof(char*))
        try:
            for j, buffer in enumerate([*buffers, views]):
                text = Buffer(buffer)
                self.sources.append(text)
                bounds[2 * j], bounds[2 * j + 1] = text.items, text.items + text.count
            self.column.cells.data, self.column.cells.n_buffers = bounds, len(buffers)
            run([self], n_rows)
        finally:
            free(bounds)

    def keys(self):
        """The distinct integers, as unsigned, in the order of their codes."""
        return [self.column.table.entries[i].key for i in range(self.column.table.count)]

    def text(self, int64_t index):
        """The bytes of the string whose code is `index` + 1."""
        require(0 <= index < self.column.table.count, "the index of a string")
        return self.column.table.entries[index].text[:self.column.table.entries[index].key]


cdef int run(list encoders, int64_t n_rows) except -1:
    cdef int64_t j, stopped, stop = 0, n_columns = len(encoders)
    cdef bint failed = False
    cdef Column** columns = <Column**>allocate(n_columns, sizeof(Column*))
    try:
        for j in range(n_columns):
            columns[j] = &(<Encoder>encoders[j]).column
        while stop < n_rows:
            stop = min(n_rows, stop + TILE * TILES_BETWEEN_SIGNALS)
            while True:
                with nogil:
                    encode_rows(columns, n_columns, stop, &stopped, &failed)
                if failed:
                    raise MemoryError("Ran out of memory for a column's distinct values.")
                if stopped < 0:
                    break
                (<Encoder>encoders[stopped]).widen()
            PyErr_CheckSignals()
    finally:
        free(columns)
    for j in range(n_columns):
        (<Encoder>encoders[j]).filled += n_rows
    return 0


def add_keys(list encoders, list columns, list missing):
    """Add a column of 1, 2, 4 or 8 bytes a cell to each encoder, comparing cells bit by bit.

    The columns are read side by side, so those of a row-major array cost one pass over it.
    """
    cdef Buffer items
    cdef int64_t n_rows = len(columns[0])
    for encoder, column, mask in zip(encoders, columns, missing, strict=True):
        items = Buffer(column)
        require(items.count == n_rows and items.size in (1, 2, 4, 8), "like columns of words")
        (<Encoder?>encoder).load(KEYS, items, mask, n_rows)
    run(encoders, n_rows)


cdef kernel translate(
    const source_code* codes, const int32_t* new_codes, target_code* out, int64_t count
) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        out[i] = <target_code>new_codes[codes[i]]


def recode(codes, list new_codes, out):
    """Write `new_codes[code]` to `out` for each code. Both arrays hold uint8 or int32."""
    cdef Buffer source = Buffer(codes), target = Buffer(out)
    require(source.is_packed(1) or source.is_packed(4), "packed codes")
    require(target.is_packed(1) or target.is_packed(4), "packed codes")
    require(target.count >= source.count and not target.view.readonly, "room for each code")
    cdef int64_t i, n = source.count
    cdef int32_t* table = <int32_t*>allocate(len(new_codes), sizeof(int32_t))
    try:
        for i in range(len(new_codes)):
            table[i] = new_codes[i]
        with nogil:
            if source.size == 1 and target.size == 1:
                translate(<const uint8_t*>source.items, table, <uint8_t*>target.items, n)
            elif source.size == 1:
                translate(<const uint8_t*>source.items, table, <int32_t*>target.items, n)
            elif target.size == 1:
                translate(<const int32_t*>source.items, table, <uint8_t*>target.items, n)
            else:
                translate(<const int32_t*>source.items, table, <int32_t*>target.items, n)
    finally:
        free(table)
