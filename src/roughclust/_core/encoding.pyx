"""Turns columns of integers or strings into codes.

A gap is 0, and values count from 1 in order of arrival. Cells are encoded a tile of rows at a time.
A tile first tries the memo (vector/memo.h), a branch-free cache of the column's first 255 values.
The dictionary (dictionary.pxd) settles whatever the memo does not know.
"""

import mmap

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memchr, memcpy

from .buffers cimport Buffer
from .dictionary cimport (
    Dictionary, Entry, Bucket, code_of_key, code_of_text, key_at_home, prefetch_text, resize,
    text_at_home,
)
from .digits cimport read_plain
from .rows cimport inline_kernel, kernel, rc_is_rare, rc_prefetch, require
from .scratch cimport allocate
from .simd cimport vector_level


cdef extern from "memo.h" nogil:
    ctypedef struct rc_memo:
        uint8_t of_small_key[256]

    uint64_t key_at "rc_key"(const char* item, int64_t size)
    void rc_forget_all(rc_memo*)
    void rc_remember_text(rc_memo*, const char* text, int64_t length, uint8_t code)
    bint rc_recall_keys(
        const rc_memo*, const char* items, int64_t stride, int64_t size, int64_t count, uint8_t* out
    )
    bint rc_recall_texts(
        int level, const rc_memo*, const char* offsets, int64_t size, const char* data,
        const char* end, int64_t count, uint8_t* out,
    )

cdef enum:
    TILE = 256  # rows; a tile of a row-major table stays in cache until its last column is read
    TILES_BETWEEN_SIGNALS = 4096
    LONG_COLUMN = 2_000_000  # rows

# How a column's cells lie in memory.
cdef enum Layout:
    KEYS  # integers, or any other cells of 1, 2, 4 or 8 bytes
    PADDED  # NumPy strings of one width
    OFFSETS  # Arrow strings
    VIEWS  # Arrow string views

# The piece of a column that is being encoded.
cdef struct Cells:
    Layout layout
    const char* items  # the cells themselves, or Arrow's offsets or views
    int64_t stride, size  # in bytes: from one item to the next, and of one item
    const uint8_t* missing  # a flag for each row, or NULL
    const char** data  # for Arrow strings: where each buffer starts and ends, with the views last
    int64_t n_buffers

cdef struct Text:
    const char* start
    int64_t length
    const char* readable_end  # of the memory that holds it

cdef struct Column:
    Dictionary table
    rc_memo* memo  # NULL if the column is short, or once its keys do not suit a memo
    Cells cells
    uint8_t* narrow  # where the codes of `cells` go, while they fit in bytes
    int32_t* wide  # where they go after that, and NULL until then
    int64_t done  # rows of `cells` that are encoded


cdef inline Text text_at(
    const Cells* cells, Layout layout, int64_t size, int64_t row
) noexcept nogil:
    """Return the string in one row. `layout` and `size` are those of the cells.

    They are arguments so that callers can pass constants, for which the branches compile away.
    """
    cdef const char* item = cells.items + row * (16 if layout == VIEWS else cells.stride)
    cdef int64_t start, buffer
    if layout == PADDED:
        return Text(item, cells.size, item + cells.size)
    if layout == OFFSETS:
        start = key_at(item, size)
        return Text(cells.data[0] + start, key_at(item + size, size) - start, cells.data[1])
    # A view holds a length, and then up to 12 bytes of text, or a prefix, a buffer and an offset.
    if key_at(item, 4) <= 12:
        return Text(item + 4, key_at(item, 4), cells.data[2 * cells.n_buffers + 1])
    buffer = 2 * key_at(item + 8, 4)
    return Text(cells.data[buffer] + key_at(item + 12, 4), key_at(item, 4), cells.data[buffer + 1])


cdef inline int32_t code_at_home(
    const Cells* cells, Layout layout, int64_t size, const Bucket* buckets, int bits, int64_t row
) noexcept nogil:
    """Return a cell's code if its value is in its home bucket, and otherwise 0."""
    if layout == KEYS:
        return key_at_home(buckets, bits, key_at(cells.items + row * cells.stride, size))
    cdef Text text = text_at(cells, layout, size, row)
    return text_at_home(buckets, bits, text.start, text.length, text.readable_end)


cdef kernel look_up(Column* column, int64_t row, int32_t* code) noexcept nogil:
    """Set `code` to a cell's code, adding its value if it is new, or to -1 if memory ran out."""
    cdef const Cells* cells = &column.cells
    cdef Text text
    if cells.layout == KEYS:
        code[0] = code_of_key(&column.table, key_at(cells.items + row * cells.stride, cells.size))
    else:
        text = text_at(cells, cells.layout, cells.size, row)
        code[0] = code_of_text(&column.table, text.start, text.length, text.readable_end)


cdef inline_kernel encode_cells(
    Column* column, Layout layout, int64_t size, bint has_gaps, int64_t count, int32_t* codes
) noexcept nogil:
    """Write the codes of the next `count` cells. A code is -1 if memory ran out."""
    # Copies, which the compiler can keep in registers.
    cdef Cells cells = column.cells
    cdef const Bucket* buckets = column.table.buckets
    cdef int bits = column.table.bits
    cdef int64_t i, first = column.done
    cdef int32_t code
    for i in range(count):
        if has_gaps and cells.missing[first + i]:
            codes[i] = 0
            continue
        codes[i] = code = code_at_home(&cells, layout, size, buckets, bits, first + i)
        if rc_is_rare(not code):
            look_up(column, first + i, codes + i)
            buckets, bits = column.table.buckets, column.table.bits


cdef inline void encode_tile(Column* column, int64_t count, int32_t* codes) noexcept nogil:
    """Encode a tile by the dictionary. Each call below compiles to a loop for its constants."""
    cdef Layout layout = column.cells.layout
    cdef int64_t size = column.cells.size
    cdef bint has_gaps = column.cells.missing != NULL
    if layout == KEYS and size == 8 and not has_gaps:
        encode_cells(column, KEYS, 8, False, count, codes)
    elif layout == KEYS and size == 1 and not has_gaps:
        encode_cells(column, KEYS, 1, False, count, codes)
    elif layout == KEYS:
        encode_cells(column, KEYS, size, has_gaps, count, codes)
    elif layout == OFFSETS and size == 8:
        encode_cells(column, OFFSETS, 8, has_gaps, count, codes)
    elif layout == OFFSETS:
        encode_cells(column, OFFSETS, 4, has_gaps, count, codes)
    else:
        encode_cells(column, layout, size, has_gaps, count, codes)


cdef inline bint recall_tile(Column* column, int64_t count) noexcept nogil:
    """Encode the next `count` cells by the memo, which learns any new values.

    Return False if the memo cannot hold these cells. The dictionary must then encode the tile.
    """
    cdef const Cells* cells = &column.cells
    cdef const char* items = cells.items + column.done * cells.stride
    cdef const uint8_t* missing = cells.missing + column.done if cells.missing else NULL
    cdef uint8_t* codes = column.narrow + column.done
    cdef int64_t i
    cdef int32_t code
    cdef Text text
    if cells.layout == KEYS:
        if not rc_recall_keys(column.memo, items, cells.stride, cells.size, count, codes):
            return False
    elif cells.layout != OFFSETS or not rc_recall_texts(
        vector_level(), column.memo, items, cells.size, cells.data[0], cells.data[1], count, codes
    ):
        return False
    # The memo gives 0 for a cell that it does not know. Gaps are kept from 0 while those are found.
    for i in range(count if missing else 0):
        codes[i] |= missing[i] != 0
    i = 0
    while memchr(codes + i, 0, count - i):
        i = <uint8_t*>memchr(codes + i, 0, count - i) - codes
        look_up(column, column.done + i, &code)
        if not 0 < code < 256:
            return False
        codes[i] = <uint8_t>code
        if cells.layout == KEYS:
            column.memo.of_small_key[key_at(items + i * cells.stride, cells.size)] = codes[i]
        else:
            text = text_at(cells, OFFSETS, cells.size, column.done + i)
            rc_remember_text(column.memo, text.start, text.length, codes[i])
    for i in range(count if missing else 0):
        codes[i] = 0 if missing[i] else codes[i]
    return True


cdef inline void prefetch_next_tile(const Column* column, int64_t turn) noexcept nogil:
    """Prefetch every eighth cell of the column's next tile.

    Eight adjacent columns of a row-major table share cache lines, so they take turns.
    """
    cdef uintptr_t cell = <uintptr_t>column.cells.items + (column.done + TILE) * column.cells.stride
    cdef int64_t i
    for i in range(turn % 8, TILE, 8):
        rc_prefetch(<const void*>(cell + i * column.cells.stride))


cdef inline void prefetch_buckets(const Column* column, int64_t count) noexcept nogil:
    """Prefetch the buckets of a tile's strings, for a dictionary that has outgrown the caches."""
    cdef Text text
    cdef int64_t row
    for row in range(column.done, column.done + count):
        if not (column.cells.missing and column.cells.missing[row]):
            text = text_at(&column.cells, column.cells.layout, column.cells.size, row)
            prefetch_text(&column.table, text.start, text.length, text.readable_end)


cdef kernel encode_rows(
    Column** columns, int64_t n_columns, int64_t stop, int64_t* stopped, bint* failed
) noexcept nogil:
    """Encode a tile of each column in turn, up to the row `stop`.

    `stopped` becomes -1 at the end. It is a column's index if that column's codes have outgrown
    bytes, or if memory ran out, which also sets `failed`.
    """
    cdef int32_t codes[TILE]
    cdef Column* column
    cdef uint8_t* narrow
    cdef int32_t all_bits
    cdef int64_t i, j, count, n_unfinished = n_columns
    while n_unfinished:
        n_unfinished = 0
        for j in range(n_columns):
            column = columns[j]
            count = min(<int64_t>TILE, stop - column.done)
            if count <= 0:
                continue
            n_unfinished += 1
            if column.cells.layout == KEYS:
                prefetch_next_tile(column, j)
            if column.memo and not column.wide and recall_tile(column, count):
                column.done += count
                continue
            if column.cells.layout == KEYS:
                free(column.memo)
                column.memo = NULL
            elif column.table.bits > 15:
                prefetch_buckets(column, count)
            encode_tile(column, count, codes)
            all_bits = 0  # negative if any code is
            for i in range(count):
                all_bits |= codes[i]
            if all_bits < 0 or (column.table.count > 255 and not column.wide):
                stopped[0], failed[0] = j, all_bits < 0
                return
            if column.wide:
                memcpy(column.wide + column.done, codes, count * sizeof(int32_t))
            else:
                narrow = column.narrow + column.done
                for i in range(count):
                    narrow[i] = <uint8_t>codes[i]
            column.done += count
    stopped[0] = -1


cdef allocate_codes(int64_t n_rows):
    """Return an array of bytes for a column's codes.

    A long one is mapped directly, because the heap would keep its memory after it is freed.
    """
    if n_rows < LONG_COLUMN:
        return np.empty(n_rows, np.uint8)
    return np.frombuffer(mmap.mmap(-1, n_rows, access=mmap.ACCESS_COPY), np.uint8)


cdef class Encoder:
    """Encodes one column of `n_rows` cells, which may arrive in pieces.

    Add the pieces in order, with one of the `add_` methods or with `add_keys`. Their `missing`
    argument is a boolean array that marks gaps, or None. `codes` then has a code for each row. It
    is uint8 for up to 255 distinct values, and int32 for more. `len` gives the number of those
    values.
    """

    cdef Column column
    cdef readonly object codes
    cdef Buffer target, mask  # the memory of `codes`, and of the present piece's `missing`
    cdef int64_t filled  # the rows of earlier pieces
    cdef list sources  # the dictionary points into their memory

    def __cinit__(self, int64_t n_rows):
        self.codes = allocate_codes(n_rows)
        self.target = Buffer(self.codes)
        self.sources = []
        self.column.table.n_cells = n_rows
        if not resize(&self.column.table, 8):
            raise MemoryError
        if n_rows > 8 * TILE:
            self.column.memo = <rc_memo*>malloc(sizeof(rc_memo))
            if self.column.memo:
                rc_forget_all(self.column.memo)

    def __dealloc__(self):
        free(self.column.table.buckets)
        free(self.column.table.entries)
        free(self.column.memo)

    def __len__(self):
        return self.column.table.count

    cdef int point_at_codes(self) except -1:
        """Point the column at the part of `codes` that the present piece fills."""
        if self.target.size == 1:
            self.column.narrow = <uint8_t*>self.target.items + self.filled
        else:
            self.column.wide = <int32_t*>self.target.items + self.filled
        return 0

    cdef int widen(self) except -1:
        """Change the codes from bytes to int32."""
        self.codes = self.codes.astype(np.int32)
        self.target = Buffer(self.codes)
        return self.point_at_codes()

    cdef int load(self, Layout layout, Buffer items, missing, int64_t n_rows) except -1:
        """Make `items` the next piece to encode."""
        require(0 <= n_rows <= self.target.count - self.filled, "no more rows than it was told")
        self.sources.append(items)
        self.column.cells = Cells(layout, items.items, items.stride, items.size, NULL, NULL, 0)
        self.column.done = 0
        if missing is not None:
            self.mask = Buffer(missing)
            require(self.mask.count == n_rows and self.mask.is_packed(1), "a byte for each row")
            self.column.cells.missing = <const uint8_t*>self.mask.items
        return self.point_at_codes()

    def add_padded(self, values, missing):
        """Add NumPy strings of one width."""
        cdef Buffer items = Buffer(values)
        self.load(PADDED, items, missing, items.count)
        encode_all([self], items.count)

    def add_strings(self, offsets, data, missing):
        """Add Arrow strings: 32-bit or 64-bit offsets into bytes."""
        cdef Buffer items = Buffer(offsets), text = Buffer(data)
        require(items.is_packed(4) or items.is_packed(8), "offsets of 32 or 64 bits")
        cdef const char* bounds[2]
        bounds[0], bounds[1] = text.items, text.items + text.count
        self.load(OFFSETS, items, missing, items.count - 1)
        self.sources.append(text)
        self.column.cells.data, self.column.cells.stride = bounds, items.size
        encode_all([self], items.count - 1)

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
            encode_all([self], n_rows)
        finally:
            free(bounds)

    def keys(self, bint is_signed):
        """Return the distinct integers, in the order of their codes.

        The dictionary keeps only their bits, so `is_signed` says how to read those.
        """
        cdef const Entry* entries = self.column.table.entries
        cdef int64_t i, n = self.column.table.count, spare_bits = 64 - 8 * self.column.cells.size
        if not is_signed:
            return tuple([entries[i].key for i in range(n)])
        return tuple([<int64_t>(entries[i].key << spare_bits) >> spare_bits for i in range(n)])

    def texts(self, int64_t stop):
        """Return the first `stop` distinct strings, decoded, in the order of their codes."""
        cdef const Entry* entries = self.column.table.entries
        return [
            entries[i].text[:entries[i].key].decode("utf-8", "backslashreplace")
            for i in range(min(stop, self.column.table.count))
        ]

    def plain_numbers(self):
        """Return the value and form of each distinct string, as `objects.plain_numbers` does."""
        cdef const Entry* entries = self.column.table.entries
        cdef int64_t i, n = self.column.table.count
        result, forms = np.full(n, np.nan), np.zeros(n, np.uint8)
        cdef double[::1] numbers = result
        cdef uint8_t[::1] form_view = forms
        for i in range(n):
            form_view[i] = read_plain(entries[i].text, entries[i].key, &numbers[i])
        return result, forms

    def text(self, int64_t index):
        """Return the bytes of the string whose code is `index` + 1."""
        require(0 <= index < self.column.table.count, "the index of a string")
        return self.column.table.entries[index].text[:self.column.table.entries[index].key]


cdef int encode_all(list encoders, int64_t n_rows) except -1:
    """Encode each encoder's loaded piece, widening codes as needed and heeding Ctrl-C."""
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
        (<Encoder>encoders[j]).mask = None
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
    encode_all(encoders, n_rows)
