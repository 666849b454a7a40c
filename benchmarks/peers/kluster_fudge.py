from kluster_fudge import KModes

from benchmarks.peers.columns import codes_of, split


def fit(X, k, n_init):
    categorical, numbers = split(X)
    if numbers is not None:
        raise NotImplementedError("no numeric columns")
    init = "cao" if n_init == 1 else "random"
    model = KModes(k, n_init=n_init, init_method=init, dist_metric="hamming", n_jobs=1)
    # Its own encoding of text is several times slower than pandas', and fails on gaps.
    return model.fit_predict(codes_of(categorical) if hasattr(X, "columns") else X)
