from kmodes.kmodes import KModes


def fit(X, k, n_init):
    return KModes(k, init="Cao", n_init=n_init).fit_predict(X)
