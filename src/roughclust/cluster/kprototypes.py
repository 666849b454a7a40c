"""K-prototypes, with IKP-ODD as one of its starts."""

from roughclust.cluster.mixed import MixedClusterer


class KPrototypes(MixedClusterer):
    """Clusters mixed rows around modes and means, at a cost of Σ (x − c)² + gamma · mismatches.

    Numbers, decimals and dates are numeric. A pass costs O(k × rows × columns). From Huang,
    "Extensions to the k-means algorithm for clustering large data sets with categorical values".

    Args:
        scale: "auto" standardises each numeric column after pulling in its extreme values.
            "standard" and "minmax" are the plain forms, and None keeps the user's units.
        gamma: The cost of one mismatch. "auto" is three times the mean variance of the
            scaled numeric columns, or 1 if there are none.
        tol: The fit ends when an update would move the centres by a mean square of at most
            this, in units of each column's variance.
        n_clusters, init, n_init, max_iter, feature_weights, categorical, numeric, ignore,
            missing, random_state, n_jobs, verbose: As in `KModes`.

    Attributes:
        gamma_: The gamma that was used. The others are as in `KModes`.
    """
