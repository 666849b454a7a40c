# A hash table from 64-bit keys or byte strings to codes, which count from 1 in order of arrival.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcmp, memcpy

from .rows cimport rc_prefetch


# A string's first 16 bytes are `head` and `tail`; any further ones are hashed into `tail`.
cdef struct Slot:
    uint64_t head
    uint64_t tail
    uint32_t length
    int32_t code  # 0 in an empty slot

cdef struct Entry:
    uint64_t key  # or a string's length
    const char* text

cdef struct Dictionary:
    Slot* slots
    Entry* entries  # by code - 1; room for as many as half the slots
    int64_t count, most
    int bits


cdef inline uint64_t home(uint64_t head, uint64_t tail, int bits) noexcept nogil:
    return (head * 0x9E3779B97F4A7C15ULL + tail * 0xD6E8FEB86659FD93ULL) >> (64 - bits)


cdef inline void place(Slot* slots, int bits, Slot slot) noexcept nogil:
    cdef uint64_t at = home(slot.head, slot.tail, bits)
    while slots[at].code:
        at = (at + 1) & ((1ULL << bits) - 1)
    slots[at] = slot


cdef inline bint resize(Dictionary* table, int bits) noexcept nogil:
    cdef Entry* entries = <Entry*>realloc(table.entries, sizeof(Entry) << (bits - 1))
    if not entries:
        return False
    table.entries = entries
    cdef Slot* slots = <Slot*>malloc(sizeof(Slot) << bits)
    if not slots:
        return False
    cdef int64_t at
    for at in range(1LL << bits):  # calloc's pages would fault when read, and again when written
        slots[at] = Slot(0, 0, 0, 0)
    for at in range(1LL << table.bits if table.slots else 0):
        if table.slots[at].code:
            place(slots, bits, table.slots[at])
    free(table.slots)
    table.slots, table.bits = slots, bits
    return True


cdef inline int32_t insert(Dictionary* table, Slot slot, Entry entry) noexcept nogil:
    """The new code, or -1 if memory ran out."""
    # Small tables stay sparse: a collision costs a mispredicted branch at every such cell.
    cdef int spare_bits = 4 if table.bits < 14 else 1
    if table.count >= 1LL << (table.bits - spare_bits):
        # A large table grows fourfold, while the cells to come could fill that.
        if table.bits > 30 or not resize(
            table, table.bits + 1 + (15 < table.bits < 29 and table.most > 2 * table.count)
        ):
            return -1
    table.entries[table.count] = entry
    table.count += 1
    slot.code = <int32_t>table.count
    place(table.slots, table.bits, slot)
    return slot.code


cdef inline int32_t code_of_key(Dictionary* table, uint64_t key) noexcept nogil:
    cdef uint64_t at = home(key, 0, table.bits)
    while table.slots[at].code:
        if table.slots[at].head == key:
            return table.slots[at].code
        at = (at + 1) & ((1ULL << table.bits) - 1)
    return insert(table, Slot(key, 0, 0, 0), Entry(key, NULL))


cdef inline int32_t key_at_home(const Slot* slots, int bits, uint64_t key) noexcept nogil:
    """The usual case of `code_of_key`, without a loop or a store; otherwise 0."""
    cdef const Slot* slot = slots + home(key, 0, bits)
    return slot.code if slot.head == key else 0


cdef inline uint64_t word_at(const char* text) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, text, 8)
    return word


cdef inline Slot first_words(const char* text, int64_t length) noexcept nogil:
    """Reads 16 bytes, whatever the length."""
    cdef const char* ones_then_zeros = (
        b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
        b"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
    )
    cdef const char* mask = ones_then_zeros + 16 - min(length, 16)
    return Slot(
        word_at(text) & word_at(mask), word_at(text + 8) & word_at(mask + 8), <uint32_t>length, 0
    )


cdef inline int32_t text_at_home(
    const Slot* slots, int bits, const char* text, int64_t length, const char* end
) noexcept nogil:
    """The usual case of `code_of_text`: a short string in its first slot. Otherwise 0."""
    if length > 16 or end - text < 16:
        return 0
    cdef Slot key = first_words(text, length)
    cdef const Slot* slot = slots + home(key.head, key.tail, bits)
    if (slot.head ^ key.head) | (slot.tail ^ key.tail) | (slot.length ^ key.length):
        return 0
    return slot.code


cdef inline Slot key_of_text(const char* text, int64_t length, const char* end) noexcept nogil:
    """`end` bounds the memory that may be read, which can be more than the string."""
    cdef const char* start = text
    cdef char copy[16]
    cdef int64_t i = 16
    if end - text < 16:
        for i in range(16):
            copy[i] = text[i] if i < length else 0
        start = copy
    cdef Slot key = first_words(start, length)
    while length > 16 and i < length:
        key.tail = (key.tail ^ (key.tail >> 29)) * 0xA0761D6478BD642FULL
        key.tail += word_at(text + min(i, length - 8))
        i += 8
    return key


cdef inline void prefetch_text(
    const Dictionary* table, const char* text, int64_t length, const char* end
) noexcept nogil:
    cdef Slot key = key_of_text(text, length, end)
    rc_prefetch(table.slots + home(key.head, key.tail, table.bits))


cdef inline int32_t code_of_text(
    Dictionary* table, const char* text, int64_t length, const char* end
) noexcept nogil:
    cdef Slot key = key_of_text(text, length, end)
    cdef uint64_t head = key.head, tail = key.tail, at = home(head, tail, table.bits)
    cdef const Slot* slot = table.slots + at
    while slot.code:
        if slot.head == head and slot.tail == tail and slot.length == <uint32_t>length and (
            length <= 16 or memcmp(table.entries[slot.code - 1].text, text, length) == 0
        ):
            return slot.code
        at = (at + 1) & ((1ULL << table.bits) - 1)
        slot = table.slots + at
    return insert(table, Slot(head, tail, <uint32_t>length, 0), Entry(length, text))
