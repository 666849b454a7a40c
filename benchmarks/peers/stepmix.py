import numpy as np
from stepmix.stepmix import StepMix


def fit_prepared(codes, numbers, k, n_init, seed=0, max_iter=1000):
    parts = {"categorical": codes, "gaussian_diag": numbers}
    measurement = {
        kind: {"model": kind, "n_columns": part.shape[1]}
        for kind, part in parts.items()
        if part.size
    }
    model = StepMix(
        k,
        measurement=measurement,
        n_init=n_init,
        max_iter=max_iter,
        random_state=seed,
        progress_bar=0,
    )
    matrix = np.hstack([codes, numbers])
    return model.fit(matrix).predict(matrix)
