"""Bolck, Croon and Hagenaars' correction (BCH), which turns sums by label into sums by class.

A row's label is not always its true class. The correction multiplies the sums by label by the
inverse of the classification table, P(label | class). That table is an estimate, whose error adds
to that of every corrected figure (Bakk, Oberski and Vermunt, 2014).
"""

from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._inference.uncertainty import Uncertainty

# The largest norm of the inverted classification table. Beyond it the correction is mostly noise.
_WORST_CONDITION = 50.0


class Mixing(NamedTuple):
    """The linear map from sums by label to sums by cluster: BCH's correction, or the identity.

    Attributes:
        weights: What a row of each label counts in each cluster, as [label, cluster].
        chances: The classification table P(label | cluster), as [cluster, label].
        is_by_label: Whether this is the identity, which simply groups the rows by label.
        errors: The sampling error of `chances`, as `with_errors` describes, if it is estimated.
    """

    weights: Floats
    chances: Floats
    is_by_label: bool = False
    errors: Floats | None = None  # [class, class, class, class]

    @classmethod
    def by_label(cls, n_clusters: int) -> "Mixing":
        return cls(np.eye(n_clusters), np.eye(n_clusters), is_by_label=True)

    @classmethod
    def by_class(cls, posteriors: Floats) -> "Mixing | None":
        """Return the correction for sums of posteriors [label, class], or None if unstable."""
        chances = (posteriors / np.maximum(posteriors.sum(axis=0), 1e-200)).T
        if np.linalg.svd(chances, compute_uv=False)[-1] * _WORST_CONDITION <= 1:
            return None
        return cls(np.linalg.inv(chances).astype(np.float64), chances)

    def without_bias(self, uncertainty: Uncertainty, labels: Codes) -> "Mixing":
        """Return the correction under the chances that the fit would have without smoothing.

        Smoothing blurs the classes, which would make the correction go too far. `labels` are those
        of the rows of `uncertainty`.
        """
        if not uncertainty.bias.any():
            return self
        biases = uncertainty.class_means(self.weights[labels]).jacobian @ uncertainty.bias
        chances = self.chances - biases.reshape(self.chances.shape) @ self.chances
        return self.by_class(chances.clip(0).T) or self

    def with_errors(self, uncertainty: Uncertainty, labels: Codes) -> "Mixing":
        """Return the correction with the sampling error of its chances.

        Under the true chances, the rows of class a would have a mean BCH weight of 1 for class a,
        and of 0 for any other class c. An error in that mean mixes some of a into c.
        `errors[a, c, b, d]` is the covariance of the errors for (a, c) and (b, d), less twice their
        covariance with the sums by label themselves. That second part follows from BCH's assumption
        that a column depends on the answers only through the class.
        """
        k, bch_weights = len(self.weights), self.weights[labels]
        means = uncertainty.class_means(bch_weights)
        shares = uncertainty.posteriors / (uncertainty.posteriors @ uncertainty.weights)[:, None]
        sums = np.hstack(list(shares[:, :, None] * bch_weights))
        errors = uncertainty.covariances(means._replace(direct=means.direct - sums))
        errors -= (sums.T * uncertainty.draws) @ sums
        return self._replace(errors=errors.reshape(k, k, k, k))

    def covariances(self, under_known_chances: Floats, means: Floats, sizes: Floats) -> Floats:
        """Return the covariances [variable, cluster, cluster] of some corrected means or shares.

        This adds the error of the chances to the covariances `under_known_chances`. `means` is
        [variable, cluster], and `sizes` has the weight of each cluster's rows that have a value.
        """
        if self.errors is None:
            return under_known_chances
        # How far cluster c's mean moves if some of class a is mixed into it, as [variable, a, c].
        sensitivities = (
            (means[:, :, None] - means[:, None]) * sizes[:, None] / np.maximum(sizes, 1e-100)
        )
        by_cluster = [
            np.einsum(
                "vbd,vbd->vd",
                np.tensordot(sensitivities[:, :, c], self.errors[:, c], 1),
                sensitivities,
            )
            for c in range(len(sizes))
        ]
        # In a sample, the added part can have a negative variance along some contrast.
        values, vectors = np.linalg.eigh(np.stack(by_cluster, axis=1))
        return under_known_chances + (vectors * values.clip(0)[:, None]) @ vectors.transpose(
            0, 2, 1
        )
