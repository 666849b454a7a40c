"""The iteration of EM, for any mixture. Statistics are [entry, cluster], as in passes.pyx.

A state is one numbered set of a mixture's parameters. A leap extrapolates the statistics of the
last few passes, and so takes the place of many steps of EM.
"""

import numpy as np

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy

from .family cimport sum_of
from .passes cimport LEVELS, LOSS
from .rows cimport require

from .family import invalid_covariance_error

PLAIN_STEPS = 6  # of EM before the first leap, since these decide which optimum it heads for

cdef double FIRST_LEAP = 4, LONGEST_LEAP = 64  # in EM steps
# Costs within this relative error count as equal. They differ only by float32 rounding, which
# would change with the units of the numbers.
SAME_COST = 1e-6


cdef as_array(Matrix statistics):
    result = np.empty((statistics.height, statistics.k))
    cdef double[:, ::1] copy = result
    memcpy(&copy[0, 0], statistics.entries, statistics.height * statistics.k * sizeof(double))
    return result


cdef int copy_into(double* out, int64_t size, const double[::1] values) except -1:
    require(values.shape[0] == size, "results of one shape at every step")
    memcpy(out, &values[0], size * sizeof(double))
    return 0


cdef class Mixture:
    """The steps that EM takes on one table, and the N_STATES states of its parameters.

    `CompiledMixture` overrides the `cdef` methods. As they stand here, they call the Python methods
    of a subclass: `update`, `share`, `movement`, `penalty` and `least_costs`.

    `is_count` has a flag for each of the first entries of the statistics. It marks the counts,
    which can never be negative.
    """

    def __init__(self, is_count):
        self.is_count = is_count

    cdef bint m_step(self, int state, Matrix statistics) except -1 nogil:
        """Estimate a state from the statistics. Return False if no distribution has them."""
        with gil:
            try:
                self.update(state, as_array(statistics))
            except np.linalg.LinAlgError:
                return False
        return True

    cdef bint e_step(self, int state, Matrix out) except -1 nogil:
        """Write the statistics of a pass at a state. Return False if the state is invalid."""
        with gil:
            try:
                counted = self.share(state)
            except np.linalg.LinAlgError:
                return False
            copy_into(out.entries, out.height * out.k, counted.ravel())
        return True

    cdef double mean_move(self, int old, int new, Matrix statistics) except? -1 nogil:
        """Return the squared move of the centres between two states, per row and column."""
        with gil:
            return self.movement(old, new, as_array(statistics))

    cdef double penalty_of(self, int state, Matrix statistics) except? -1 nogil:
        """Return minus the log prior of a state's parameters."""
        with gil:
            return self.penalty(state, as_array(statistics))

    cdef int write_least_costs(self, Matrix statistics, double* out) except -1:
        """Write to `out[cluster]` what each class's cells cost at their best parameters.

        Terms that cancel when two classes are compared with their union may be left out.
        """
        return copy_into(out, statistics.k, self.least_costs(as_array(statistics)))


cdef double objective_of(Mixture mixture, int state, Matrix statistics) except? -1 nogil:
    """Return a state's negative log-likelihood plus its penalty, given the sums of its pass."""
    cdef double cost = sum_of(statistics.entries + LOSS * statistics.k, statistics.k)
    return cost + mixture.penalty_of(state, statistics)


cdef double extrapolate(
    Mixture mixture, const Matrix* recent, double longest, double* leap
) noexcept nogil:
    """Write to `leap` where three successive statistics are heading, and return its length.

    The length is in EM steps, from 1 to `longest`. It is SQUAREM's |step| / |bend|, where those are
    the first and second differences of the statistics after their header.
    """
    cdef const double* first = recent[0].entries
    cdef const double* second = recent[1].entries
    cdef const double* third = recent[2].entries
    cdef int64_t i, entry, k = recent[0].k, size = recent[0].height * k
    cdef double step, bend, length, steps = 0, bends = 0
    for i in range(LEVELS * k, size):
        step, bend = second[i] - first[i], third[i] - 2 * second[i] + first[i]
        steps += step * step
        bends += bend * bend
    length = min(max(sqrt(steps / max(bends, 1e-300)), 1), longest)
    for i in range(size):
        step, bend = second[i] - first[i], third[i] - 2 * second[i] + first[i]
        leap[i] = first[i] + 2 * length * step + length * length * bend
    for entry in range(mixture.is_count.shape[0]):
        if mixture.is_count[entry]:  # a count that fell to zero would never recover
            for i in range(entry * k, (entry + 1) * k):
                leap[i] = max(leap[i], third[i] / LONGEST_LEAP)
    return length


def iterate(
    Mixture mixture not None, const double[:, ::1] first not None, int64_t max_iter, double tol,
    double noise,
):
    """Run EM from state 0, whose pass gave `first`, sped up by Varadhan and Roland's SQUAREM.

    After every three passes it extrapolates their statistics, and keeps that leap unless it raises
    the objective. A kept leap doubles the longest that may be tried next. The Python class `Limits`
    explains `max_iter`, `tol` and `noise`.

    Returns:
        The last state, the statistics that it was estimated from (None if it is still the first),
        those of its own pass, its objective, the number of updates, and whether it has converged.
    """
    cdef int64_t i, height = first.shape[0], k = first.shape[1], n_updates = 0, n_recent = 1
    require(height >= max(mixture.is_count.shape[0], LEVELS) and k > 0, "all the statistics")
    memory = np.empty((5, height, k))
    cdef double[:, :, ::1] matrices = memory
    cdef Matrix[3] recent  # the statistics of the last three passes, ending at the present state
    for i in range(3):
        recent[i] = Matrix(&matrices[i, 0, 0], height, k)
    cdef Matrix spare = Matrix(&matrices[3, 0, 0], height, k)
    cdef Matrix leap = Matrix(&matrices[4, 0, 0], height, k)
    cdef int present = 0, following = 1, leaping = 2  # the states, which swap roles
    cdef bint is_valid = True, is_leap = False, converged = False
    cdef double plain_steps = PLAIN_STEPS, same_cost = SAME_COST
    cdef double before, objective = 0, length = 1, longest = FIRST_LEAP
    memcpy(recent[2].entries, &first[0, 0], height * k * sizeof(double))
    with nogil:
        while is_valid and mixture.m_step(following, recent[2]):
            # The last leap's length estimates how many moves like the next are still to come.
            converged = mixture.mean_move(present, following, recent[2]) <= max(
                tol / (length * length), noise
            )
            if converged or n_updates == max_iter:
                objective = objective_of(mixture, present, recent[2])
                break
            n_updates, is_leap = n_updates + 1, False
            if n_recent >= 3 and n_updates >= plain_steps:
                length = extrapolate(mixture, recent, longest, leap.entries)
                if mixture.m_step(leaping, leap) and mixture.e_step(leaping, spare):
                    before = objective_of(mixture, present, recent[2])
                    objective = objective_of(mixture, leaping, spare)
                    is_leap = objective - same_cost * fabs(objective) <= before
                longest = min(longest * 2, LONGEST_LEAP) if is_leap else max(length / 4, 2)
                n_recent = 0
            if is_leap:
                present, leaping = leaping, present
            else:
                present, following = following, present
                is_valid = mixture.e_step(present, spare)
            recent[0], recent[1], recent[2], spare = recent[1], recent[2], spare, recent[0]
            n_recent += 1
        else:  # a step failed, since the loop did not break
            is_valid = False
    if not is_valid:
        raise invalid_covariance_error()
    source = None if not n_updates else as_array(leap if is_leap else recent[1])
    return present, source, as_array(recent[2]), objective, n_updates, converged
