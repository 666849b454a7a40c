# A hash table from 64-bit keys or byte strings to codes, which count from 1 in order of arrival.
# It uses linear probing among 2**bits buckets. A key's home is the first bucket that it tries.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcmp

from .rows cimport rc_prefetch, rc_word


# An integer key is `head`. A string's first 16 bytes are `head` and `tail`, and any further ones
# are hashed into `tail`.
cdef struct Bucket:
    uint64_t head
    uint64_t tail
    uint32_t length
    int32_t code  # 0 in an empty bucket

# One distinct value.
cdef struct Entry:
    uint64_t key  # or a string's length
    const char* text

cdef struct Dictionary:
    Bucket* buckets
    Entry* entries  # by code - 1; room for as many as half the buckets
    int64_t count
    int64_t n_cells  # of the column, which bounds the count
    int bits


cdef inline uint64_t home(uint64_t head, uint64_t tail, int bits) noexcept nogil:
    return (head * 0x9E3779B97F4A7C15ULL + tail * 0xD6E8FEB86659FD93ULL) >> (64 - bits)


cdef inline void place(Bucket* buckets, int bits, Bucket bucket) noexcept nogil:
    """Put a key in the first empty bucket from its home on."""
    cdef uint64_t at = home(bucket.head, bucket.tail, bits)
    while buckets[at].code:
        at = (at + 1) & ((1ULL << bits) - 1)
    buckets[at] = bucket


cdef inline bint resize(Dictionary* table, int bits) noexcept nogil:
    """Move the keys to a table of 2**bits buckets. Return False if memory ran out."""
    cdef Entry* entries = <Entry*>realloc(table.entries, sizeof(Entry) << (bits - 1))
    if not entries:
        return False
    table.entries = entries
    cdef Bucket* buckets = <Bucket*>malloc(sizeof(Bucket) << bits)
    if not buckets:
        return False
    cdef int64_t at
    for at in range(1LL << bits):  # calloc's pages would fault when read, and again when written
        buckets[at] = Bucket(0, 0, 0, 0)
    for at in range(1LL << table.bits if table.buckets else 0):
        if table.buckets[at].code:
            place(buckets, bits, table.buckets[at])
    free(table.buckets)
    table.buckets, table.bits = buckets, bits
    return True


cdef inline int32_t insert(Dictionary* table, Bucket bucket, Entry entry) noexcept nogil:
    """Add a key that is absent, and return its new code, or -1 if memory ran out."""
    # Small tables stay sparse: a collision costs a mispredicted branch at every such cell.
    cdef int spare_bits = 4 if table.bits < 14 else 1
    cdef bint grows_fourfold
    if table.count >= 1LL << (table.bits - spare_bits):
        # A large table grows fourfold if the column has enough cells to fill a doubled one.
        grows_fourfold = 15 < table.bits < 29 and table.n_cells > 2 * table.count
        if table.bits > 30 or not resize(table, table.bits + 1 + grows_fourfold):
            return -1
    table.entries[table.count] = entry
    table.count += 1
    bucket.code = <int32_t>table.count
    place(table.buckets, table.bits, bucket)
    return bucket.code


cdef inline int32_t code_of_key(Dictionary* table, uint64_t key) noexcept nogil:
    """Return the key's code, adding the key if it is new."""
    cdef uint64_t at = home(key, 0, table.bits)
    while table.buckets[at].code:
        if table.buckets[at].head == key:
            return table.buckets[at].code
        at = (at + 1) & ((1ULL << table.bits) - 1)
    return insert(table, Bucket(key, 0, 0, 0), Entry(key, NULL))


cdef inline int32_t key_at_home(const Bucket* buckets, int bits, uint64_t key) noexcept nogil:
    """Return the key's code if it is in its home bucket, as is usual, and otherwise 0."""
    cdef const Bucket* bucket = buckets + home(key, 0, bits)
    return bucket.code if bucket.head == key else 0


cdef inline Bucket first_words(const char* text, int64_t length) noexcept nogil:
    """Return a string's first 16 bytes, padded with zeros. It reads 16 whatever the length."""
    cdef const char* ones_then_zeros = (
        b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
        b"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
    )
    cdef const char* mask = ones_then_zeros + 16 - min(length, 16)
    return Bucket(
        rc_word(text) & rc_word(mask), rc_word(text + 8) & rc_word(mask + 8), <uint32_t>length, 0
    )


cdef inline int32_t text_at_home(
    const Bucket* buckets, int bits, const char* text, int64_t length, const char* end
) noexcept nogil:
    """Return the code of a string of up to 16 bytes in its home bucket, and otherwise 0."""
    if length > 16 or end - text < 16:
        return 0
    cdef Bucket key = first_words(text, length)
    cdef const Bucket* bucket = buckets + home(key.head, key.tail, bits)
    if (bucket.head ^ key.head) | (bucket.tail ^ key.tail) | (bucket.length ^ key.length):
        return 0
    return bucket.code


cdef inline Bucket key_of_text(const char* text, int64_t length, const char* end) noexcept nogil:
    """Return a string's key. Memory may be read up to `end`, which can lie past the string."""
    cdef const char* start = text
    cdef char copy[16]
    cdef int64_t i = 16
    if end - text < 16:
        for i in range(16):
            copy[i] = text[i] if i < length else 0
        start = copy
    cdef Bucket key = first_words(start, length)
    while length > 16 and i < length:
        key.tail = (key.tail ^ (key.tail >> 29)) * 0xA0761D6478BD642FULL
        key.tail += rc_word(text + min(i, length - 8))
        i += 8
    return key


cdef inline void prefetch_text(
    const Dictionary* table, const char* text, int64_t length, const char* end
) noexcept nogil:
    cdef Bucket key = key_of_text(text, length, end)
    rc_prefetch(table.buckets + home(key.head, key.tail, table.bits))


cdef inline int32_t code_of_text(
    Dictionary* table, const char* text, int64_t length, const char* end
) noexcept nogil:
    """Return the string's code, adding it if it is new. The table keeps a pointer to it."""
    cdef Bucket key = key_of_text(text, length, end)
    cdef uint64_t head = key.head, tail = key.tail, at = home(head, tail, table.bits)
    cdef const Bucket* bucket = table.buckets + at
    while bucket.code:
        if bucket.head == head and bucket.tail == tail and bucket.length == <uint32_t>length and (
            length <= 16 or memcmp(table.entries[bucket.code - 1].text, text, length) == 0
        ):
            return bucket.code
        at = (at + 1) & ((1ULL << table.bits) - 1)
        bucket = table.buckets + at
    return insert(table, Bucket(head, tail, <uint32_t>length, 0), Entry(length, text))
