"""The steps of EM for Gaussian numbers in covariance blocks. A block has b columns.

After the moments, the sums have each block's products: the lower triangle of Σ z zᵀ for z = (1, x),
without its first entry. The pass has filled each gap in x with what the row's other numbers lead
the class to expect. After the means and variances, the parameters have each block's correlations,
as a lower triangle row by row.
"""

import numpy as np

from libc.float cimport DBL_MIN
from libc.math cimport isfinite, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from .costs cimport RC_LOG_2PI, RC_MOST_CORRELATED, n_block_entries, n_block_products
from .family cimport COVARIANCE_BLOCKS, Sums, rc_eliminate, rc_invert, rc_take_logs, sum_of
from .gaussian cimport CompiledGaussian
from .rows cimport require
from .simd cimport vector_level

from .family import invalid_covariance_error

cdef enum:
    MOST_ENTRIES = RC_MOST_CORRELATED * RC_MOST_CORRELATED
    ROUNDS = 2  # of estimating the classes' covariances and their common one in turn

# No combination of scaled numbers varies less than this, however collinear they are.
cdef double LEAST_VARIANCE = 0.02

cdef struct Block:
    int64_t b
    const int64_t* columns  # its b positions among the family's columns
    # Where it starts among all blocks' sums of products, correlations and covariances.h entries.
    int64_t first_product, first_pair, first_entry


cdef double invert(double* matrix, int64_t b) noexcept nogil:
    """Invert the matrix in place, and return the logarithm of its former determinant."""
    cdef double pivots[RC_MOST_CORRELATED]
    rc_invert(vector_level(), matrix, b, pivots)
    rc_take_logs(vector_level(), pivots, b, DBL_MIN)
    return sum_of(pivots, b)


cdef bint write_entries(const double* covariances, int64_t b, double* precisions) noexcept nogil:
    """Write the entries of covariances.h that follow the means, from `precisions` on.

    Return False if `covariances[b, b]` is not positive definite.
    """
    cdef int64_t j, i
    cdef double* whitening = precisions + b * b
    cdef double factor
    memcpy(precisions, covariances, b * b * sizeof(double))
    memcpy(whitening, covariances, b * b * sizeof(double))
    if not rc_eliminate(vector_level(), whitening, b):
        return False
    for j in range(b):
        factor = 1 / sqrt(whitening[j * b + j])
        for i in range(b):
            whitening[j * b + i] = whitening[j * b + i] * factor if i < j else factor * (i == j)
    whitening[b * b] = (invert(precisions, b) + b * RC_LOG_2PI) / 2
    return True


cdef int raise_to_floors(double* matrix, const double* floors, int64_t b) except -1 nogil:
    """Raise a covariance matrix in place, until it is at least diag(`floors`) in every direction.

    Of all matrices that meet that bound, the result is the one of greatest likelihood.
    """
    cdef double excess[MOST_ENTRIES]
    cdef int64_t j
    memcpy(excess, matrix, b * b * sizeof(double))
    for j in range(b):
        excess[j * b + j] -= floors[j]
    if not rc_eliminate(vector_level(), excess, b) and isfinite(sum_of(matrix, b * b)):
        with gil:
            raise_eigenvalues(matrix, floors, b)
    return 0


cdef int raise_eigenvalues(double* matrix, const double* floors, int64_t b) except -1:
    """Raise each eigenvalue below 1 to 1, in units in which all the `floors` are 1."""
    cdef int64_t j, i, v
    cdef double[:, ::1] vectors, scaled = np.empty((b, b))
    cdef double[::1] values
    for j in range(b):
        for i in range(b):
            scaled[j, i] = matrix[j * b + i] / sqrt(floors[j] * floors[i])
    values, vectors = np.linalg.eigh(scaled)
    for v in range(b):
        if values[v] >= 1:
            break
        for j in range(b):
            vectors[j, v] *= sqrt(floors[j] * (1 - values[v]))
        for j in range(b):
            for i in range(b):
                matrix[j * b + i] += vectors[j, v] * vectors[i, v]
    return 0


cdef void write_scatter(
    const double* products, int64_t stride, int64_t b, double size, double* means, double* scatter
) noexcept nogil:
    """Unpack one class's products into `means[b]`, and `scatter[b, b]` about those means.

    The scatter is the sum of (x − mean)(x − mean)ᵀ. The products lie `stride` apart, and `size` is
    the weight of the class's rows.
    """
    cdef int64_t j, i
    size = max(size, 1e-100)
    for j in range(b):
        means[j] = products[0] / size
        for i in range(j + 1):
            products += stride
            scatter[j * b + i] = scatter[i * b + j] = products[0] - size * means[j] * means[i]
        products += stride


cdef class CompiledCorrelated(CompiledGaussian):
    """A multivariate Gaussian for each covariance block in each class.

    Each of `blocks` lists positions among the family's columns. `price` is the penalty for each
    pair of columns in a block. The Python class `CorrelatedGaussian` states the two priors.
    """

    cdef int64_t n_blocks, n_pairs, n_entries, widest
    cdef double price
    cdef const int64_t[::1] block_columns
    cdef int64_t[:, ::1] firsts  # [block + 1, 4]: its first column, product, pair and entry

    def __init__(self, double smoothing, least_variances, blocks, double price):
        CompiledGaussian.__init__(self, smoothing, least_variances)
        sizes = np.array([len(block) for block in blocks], np.int64)
        require(len(sizes) and 1 < sizes.min() <= sizes.max() <= RC_MOST_CORRELATED, "small blocks")
        columns = np.concatenate(blocks, dtype=np.int64)
        require(0 <= columns.min() <= columns.max() < self.n_columns, "blocks of its columns")
        counts = [(b, n_block_products(b), b * (b - 1) // 2, n_block_entries(b)) for b in sizes]
        firsts = np.zeros((len(sizes) + 1, 4), np.int64)
        firsts[1:] = np.cumsum(counts, axis=0)
        _, self.n_products, self.n_pairs, self.n_entries = firsts[len(sizes)]
        self.block_columns, self.firsts, self.price = columns, firsts, price
        self.form, self.n_blocks, self.widest = COVARIANCE_BLOCKS, len(sizes), sizes.max()
        self.n_parameters += self.n_pairs
        self.n_terms = self.n_columns + self.n_entries

    cdef int64_t scratch_size(self, int64_t k) noexcept:
        return k * self.widest * self.widest

    cdef inline Block block(self, int64_t nth) noexcept nogil:
        cdef const int64_t* first = &self.firsts[nth, 0]
        cdef int64_t b = self.firsts[nth + 1, 0] - first[0]
        return Block(b, &self.block_columns[first[0]], first[1], first[2], first[3])

    cdef int write_overall(
        self, Sums sums, Block block, double* floors, double* overall
    ) except -1 nogil:
        """Write the floors of a block's variances, and the whole table's covariances."""
        cdef double products[MOST_ENTRIES]
        cdef double means[RC_MOST_CORRELATED]
        cdef int64_t i, b = block.b, k = sums.k
        cdef double size = max(sum_of(sums.sizes, k), 1e-100)
        cdef const double* by_class = sums.values + (self.n_sums + block.first_product) * k
        for i in range(b):
            floors[i] = max(self.least_variances[block.columns[i]], LEAST_VARIANCE)
        for i in range(n_block_products(b)):
            products[i] = sum_of(by_class + i * k, k) / size
        write_scatter(products, 1, b, 1, means, overall)
        return raise_to_floors(overall, floors, b)

    cdef inline void pull_to_common(
        self, const double* scatter, double size, const double* common, int64_t b, double* out
    ) noexcept nogil:
        """Write the covariances of a class of this `size`, with the prior's rows of `common`.

        Its `scatter` already includes the other prior's `smoothing` rows.
        """
        cdef int64_t i
        cdef double added = self.smoothing * (b + 2)
        cdef double per_row = 1 / (max(size, 1e-100) + self.smoothing + added)
        for i in range(b * b):
            out[i] = (scatter[i] + added * common[i]) * per_row

    cdef void shrink(
        self, Sums sums, int64_t b, const double* overall, double* scatters
    ) noexcept nogil:
        """Turn `scatters[cluster, b, b]` into the classes' covariances under both priors.

        One prior pulls towards the whole table's `overall` matrix, and the other towards a common
        one. That starts as the pooled covariance, and is then estimated in turn with the classes'.
        """
        cdef double common[MOST_ENTRIES]
        cdef double mean_precision[MOST_ENTRIES]
        cdef double matrix[MOST_ENTRIES]
        cdef int64_t c, i, _, k = sums.k, size = b * b
        cdef double per_all_rows = 1 / (sum_of(sums.sizes, k) + k * self.smoothing)
        memset(common, 0, size * sizeof(double))
        for c in range(k):
            for i in range(size):
                scatters[c * size + i] += self.smoothing * overall[i]
                common[i] += scatters[c * size + i] * per_all_rows
        for _ in range(ROUNDS if self.smoothing else 0):
            memset(mean_precision, 0, size * sizeof(double))
            for c in range(k):
                self.pull_to_common(scatters + c * size, sums.sizes[c], common, b, matrix)
                invert(matrix, b)
                for i in range(size):
                    mean_precision[i] += matrix[i] * (1.0 / k)
            # The best common matrix is the harmonic mean of the classes' matrices.
            memcpy(common, mean_precision, size * sizeof(double))
            invert(common, b)
        for c in range(k):
            self.pull_to_common(scatters + c * size, sums.sizes[c], common, b, matrix)
            memcpy(scatters + c * size, matrix, size * sizeof(double))

    cdef int estimate(self, Sums sums, double* parameters, double* scatters) except -1 nogil:
        """Estimate the columns as independent Gaussians, and then each block jointly."""
        cdef double overall[MOST_ENTRIES]
        cdef double floors[RC_MOST_CORRELATED]
        cdef double means[RC_MOST_CORRELATED]
        cdef int64_t nth, c, j, b, k = sums.k
        cdef Block block
        CompiledGaussian.estimate(self, sums, parameters, scatters)
        for j in range(self.n_columns * k, 2 * self.n_columns * k):
            parameters[j] = max(parameters[j], LEAST_VARIANCE)
        if sums.height == self.n_sums:  # a hard pass counts no products
            memset(parameters + 2 * self.n_columns * k, 0, self.n_pairs * k * sizeof(double))
            return 0
        for nth in range(self.n_blocks):
            block = self.block(nth)
            b = block.b
            self.write_overall(sums, block, floors, overall)
            for c in range(k):
                write_scatter(
                    sums.values + (self.n_sums + block.first_product) * k + c, k, b, sums.sizes[c],
                    means, scatters + c * b * b,
                )
                for j in range(b):
                    parameters[block.columns[j] * k + c] = means[j]
            self.shrink(sums, b, overall, scatters)
            for c in range(k):
                raise_to_floors(scatters + c * b * b, floors, b)
                self.store(scatters + c * b * b, block, parameters + c, k)
        return 0

    cdef void store(
        self, const double* covariances, Block block, double* parameters, int64_t k
    ) noexcept nogil:
        """Write one class's covariances as variances and correlations, which lie k apart."""
        cdef double factors[RC_MOST_CORRELATED]
        cdef int64_t j, i, b = block.b, pair = 2 * self.n_columns + block.first_pair
        for j in range(b):
            parameters[(self.n_columns + block.columns[j]) * k] = covariances[j * b + j]
            factors[j] = 1 / sqrt(covariances[j * b + j])
            for i in range(j):
                parameters[pair * k] = covariances[j * b + i] * factors[j] * factors[i]
                pair += 1

    cdef void load(
        self, const double* parameters, int64_t k, Block block, double* covariances
    ) noexcept nogil:
        """Write one class's `covariances[b, b]` from its parameters. This undoes `store`."""
        cdef double deviations[RC_MOST_CORRELATED]
        cdef int64_t j, i, b = block.b, pair = 2 * self.n_columns + block.first_pair
        for j in range(b):
            covariances[j * b + j] = parameters[(self.n_columns + block.columns[j]) * k]
            deviations[j] = sqrt(covariances[j * b + j])
            for i in range(j):
                covariances[j * b + i] = parameters[pair * k] * deviations[j] * deviations[i]
                covariances[i * b + j] = covariances[j * b + i]
                pair += 1

    cdef bint write_terms(
        self, const double* parameters, int64_t k, double* terms, double* covariances
    ) noexcept nogil:
        cdef int64_t nth, c, j
        cdef double* entries
        cdef Block block
        memcpy(terms, parameters, self.n_columns * k * sizeof(double))
        for c in range(k):
            for nth in range(self.n_blocks):
                block = self.block(nth)
                entries = terms + self.n_columns * k + c * self.n_entries + block.first_entry
                for j in range(block.b):
                    entries[j] = parameters[block.columns[j] * k + c]
                self.load(parameters + c, k, block, covariances)
                if not write_entries(covariances, block.b, entries + block.b):
                    return False
        return True

    cdef void add_moves(
        self, const double* old, const double* new, Sums sums, double* moves
    ) noexcept nogil:
        """Add the squared moves of the means, and the mean squared move of the correlations.

        So all the correlations together count as one more column.
        """
        cdef int64_t pair, c
        cdef double move, share = 1.0 / self.n_pairs
        CompiledGaussian.add_moves(self, old, new, sums, moves)
        for pair in range(2 * self.n_columns, self.n_parameters):
            for c in range(sums.k):
                move = new[pair * sums.k + c] - old[pair * sums.k + c]
                moves[c] += move * move * share

    cdef double penalty_of(
        self, const double* parameters, Sums sums, const double* weights, double* precisions
    ) except? -1 nogil:
        """Return the price of the pairs, plus each prior's rows times the classes' divergences.

        Those are Kullback-Leibler divergences, from the whole table's matrix and from the common
        one. After a hard pass, which counts no products, only the price is returned.
        """
        cdef double overall[MOST_ENTRIES]
        cdef double mean_precision[MOST_ENTRIES]
        cdef double floors[RC_MOST_CORRELATED]
        cdef int64_t nth, c, i, b, k = sums.k
        cdef double log_dets, traces, from_table, from_common, total = self.price * self.n_pairs
        cdef Block block
        for nth in range(self.n_blocks if sums.height > self.n_sums else 0):
            block = self.block(nth)
            b, log_dets, traces = block.b, 0, 0
            self.write_overall(sums, block, floors, overall)
            memset(mean_precision, 0, b * b * sizeof(double))
            for c in range(k):
                self.load(parameters + c, k, block, precisions)
                log_dets += invert(precisions, b)
                for i in range(b * b):
                    mean_precision[i] += precisions[i] * (1.0 / k)
            for i in range(b * b):
                traces += k * mean_precision[i] * overall[i]
            from_common = log_dets + k * invert(mean_precision, b)
            from_table = log_dets + traces - k * (b + invert(overall, b))
            total += self.smoothing * (from_table + (b + 2) * from_common) / 2
        return total


def block_entries(const double[:, :] means not None, const double[:, :, ::1] covariances not None):
    """Return one block's [cluster, entry] values, which covariances.h describes.

    `means` is [number, cluster], and `covariances` is [cluster, number, number].

    Raises:
        LinAlgError: The correlations contradict each other. This is a ValueError.
    """
    cdef int64_t c, j, b = means.shape[0], k = means.shape[1]
    require(0 < b <= RC_MOST_CORRELATED and covariances.shape[0] == k, "a small block")
    require(covariances.shape[1] == covariances.shape[2] == b, "a matrix for each cluster")
    result = np.empty((k, n_block_entries(b)))
    cdef double[:, ::1] entries = result
    for c in range(k):
        for j in range(b):
            entries[c, j] = means[j, c]
        if not write_entries(&covariances[c, 0, 0], b, &entries[c, b]):
            raise invalid_covariance_error()
    return result
