import numpy as np
from FasterKModes import FasterKModes, FasterKPrototypes

from benchmarks.peers.columns import codes_of, split


def fit(X, k, n_init):
    if X.shape[1] > 5000:
        raise NotImplementedError("compiles code for each column; over 3 minutes at 50,000")
    categorical, numbers = split(X)
    codes = codes_of(categorical)
    if codes.itemsize > 2:
        raise NotImplementedError("at most 65,536 levels")
    settings = {"n_init": n_init, "init": "cao" if n_init == 1 else "random", "random_state": 0}
    settings |= {"n_jobs": 1, "print_log": False}
    if numbers is None:
        model = FasterKModes(k, **settings)
        model.fit(codes)
        return model.predict(codes)
    matrix = np.hstack([codes, numbers], dtype=np.float32)
    model = FasterKPrototypes(k, **settings)
    model.fit(matrix, categorical=list(range(codes.shape[1])))
    return model.predict(matrix)
