"""Finds conflicts, which are neighbours with different decisions, in a k-d tree.

A row's decision is its class in a rough-set decision table. The search for a row ends at its first
conflict, and never enters a node whose rows all share that row's decision. So few pairs are
compared, whether the decisions are mixed or apart.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

from .rows cimport kernel, require

cdef enum:
    LEAF = 16  # the most rows of a node that is not split


cdef struct Tree:
    # Node i has the children 2i and 2i + 1, which halve its rows.
    double* points  # [row, column], in the tree's order
    int32_t* decisions
    int64_t* rows  # each point's position in the table
    double* boxes  # [node, low or high, column]
    uint8_t* is_mixed  # by node: whether its rows have more than one decision
    int64_t width  # the number of columns
    double limit  # the greatest squared distance between neighbours


cdef inline void swap(Tree* tree, int64_t a, int64_t b) noexcept nogil:
    cdef int64_t j
    cdef double* first = tree.points + a * tree.width
    cdef double* second = tree.points + b * tree.width
    for j in range(tree.width):
        first[j], second[j] = second[j], first[j]
    tree.decisions[a], tree.decisions[b] = tree.decisions[b], tree.decisions[a]
    tree.rows[a], tree.rows[b] = tree.rows[b], tree.rows[a]


cdef void halve(Tree* tree, int64_t start, int64_t stop, int64_t column) noexcept nogil:
    """Reorder the rows so that the first half is lower in `column`, by Hoare's quickselect."""
    cdef int64_t i, j, low = start, high = stop - 1, middle = (start + stop) // 2
    cdef const double* cells = tree.points + column
    cdef double pivot
    while low < high:
        i, j, pivot = low, high, cells[middle * tree.width]
        while i <= j:
            while cells[i * tree.width] < pivot:
                i += 1
            while cells[j * tree.width] > pivot:
                j -= 1
            if i <= j:
                swap(tree, i, j)
                i, j = i + 1, j - 1
        if j < middle:
            low = i
        if middle < i:
            high = j


cdef kernel grow_tree(Tree* tree, int64_t node, int64_t start, int64_t stop) noexcept nogil:
    """Find a node's bounding box, and split its rows along the box's widest side."""
    cdef double* low = tree.boxes + 2 * node * tree.width
    cdef double* high = low + tree.width
    cdef int64_t i, j, widest = 0
    for j in range(tree.width):
        low[j] = high[j] = tree.points[start * tree.width + j]
    for i in range(start, stop):
        for j in range(tree.width):
            low[j] = min(low[j], tree.points[i * tree.width + j])
            high[j] = max(high[j], tree.points[i * tree.width + j])
    if stop - start > LEAF:
        for j in range(tree.width):
            if high[j] - low[j] > high[widest] - low[widest]:
                widest = j
        halve(tree, start, stop, widest)
        grow_tree(tree, 2 * node, start, (start + stop) // 2)
        grow_tree(tree, 2 * node + 1, (start + stop) // 2, stop)
    i = start
    while i < stop and tree.decisions[i] == tree.decisions[start]:
        i += 1
    tree.is_mixed[node] = i < stop


cdef inline double distance(
    const double* point, const double* low, const double* high, int64_t width
) noexcept nogil:
    """Return the squared distance of a point from the box with the corners `low` and `high`."""
    cdef double delta, total = 0
    cdef int64_t j
    for j in range(width):
        delta = max(max(low[j] - point[j], point[j] - high[j]), 0.0)
        total += delta * delta
    return total


cdef int64_t search(
    const Tree* tree, int64_t query, int64_t node, int64_t start, int64_t stop, int64_t* visits
) noexcept nogil:
    """Return the place of a conflicting neighbour of `query` among a node's rows, or -1.

    `visits` counts the boxes and the rows that are looked at.
    """
    cdef const double* point = tree.points + query * tree.width
    cdef const double* low = tree.boxes + 2 * node * tree.width
    cdef int64_t i, middle = (start + stop) // 2
    if not tree.is_mixed[node] and tree.decisions[start] == tree.decisions[query]:
        return -1
    visits[0] += 1
    if distance(point, low, low + tree.width, tree.width) > tree.limit:
        return -1
    if stop - start <= LEAF:
        visits[0] += stop - start
        for i in range(start, stop):
            low = tree.points + i * tree.width
            if (
                tree.decisions[i] != tree.decisions[query]
                and distance(point, low, low, tree.width) <= tree.limit
            ):
                return i
        return -1
    if query < middle:  # rows that are near in the tree's order are near in space
        i = search(tree, query, 2 * node, start, middle, visits)
        return i if i >= 0 else search(tree, query, 2 * node + 1, middle, stop, visits)
    i = search(tree, query, 2 * node + 1, middle, stop, visits)
    return i if i >= 0 else search(tree, query, 2 * node, start, middle, visits)


cdef kernel find_conflicts(
    const Tree* tree, int64_t n_rows, const int64_t[::1] places, int64_t[::1] out, int64_t* visits
) noexcept nogil:
    cdef int64_t i, neighbor
    for i in range(places.shape[0]):
        neighbor = search(tree, places[i], 1, 0, n_rows, visits)
        out[i] = tree.rows[neighbor] if neighbor >= 0 else -1


cdef class Neighborhoods:
    """A k-d tree of `points[row, column]`, which threads may share.

    Points within a squared distance of `limit` are neighbours. A place is a position in the tree's
    order, and `rows[place]` is the point that stands there.
    """

    cdef Tree tree
    cdef object arrays
    cdef readonly object rows

    def __cinit__(self, points, decisions, double limit):
        cdef double[:, ::1] cells = np.array(points, np.float64, order="C")
        cdef int32_t[::1] labels = np.array(decisions, np.int32)
        require(cells.shape[0] == labels.shape[0] > 0 < cells.shape[1], "a decision for each point")
        require(np.isfinite(cells).all(), "finite points")
        self.rows = np.arange(cells.shape[0], dtype=np.int64)
        cdef int64_t[::1] rows = self.rows
        n_nodes = 2 << int(cells.shape[0] // LEAF).bit_length()
        cdef uint8_t[::1] is_mixed = np.empty(n_nodes, np.uint8)
        cdef double[::1] boxes = np.empty(2 * n_nodes * cells.shape[1])
        self.arrays = cells, labels, rows, is_mixed, boxes
        self.tree = Tree(
            &cells[0, 0], &labels[0], &rows[0], &boxes[0], &is_mixed[0], cells.shape[1], limit
        )
        with nogil:
            grow_tree(&self.tree, 1, 0, cells.shape[0])

    def conflicts(self, const int64_t[::1] places not None):
        """Return, for each of `rows[places]`, a neighbour with another decision, or -1.

        Also return the number of boxes and rows that the search looked at.
        """
        cdef int64_t i, visits = 0, n_rows = len(self.rows)
        for i in range(places.shape[0]):
            require(0 <= places[i] < n_rows, "places among the points")
        result = np.empty(places.shape[0], np.int64)
        cdef int64_t[::1] out = result
        with nogil:
            find_conflicts(&self.tree, n_rows, places, out, &visits)
        return result, visits
