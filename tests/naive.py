"""The papers' methods as textbook NumPy, on codes and on numbers scaled to [0, 1]."""

from collections import Counter

import numpy as np


def first_best(scores):
    return int(np.flatnonzero(scores >= scores.max() - 1e-12 * abs(scores.max()))[0])


def entropy(codes):
    shares = np.array(list(Counter(map(tuple, codes)).values())) / len(codes)
    return -(shares * np.log2(shares)).sum(), len(shares)


def entropy_weights(codes, d=0.8):
    whole, n_blocks = entropy(codes)
    rests = [entropy(np.delete(codes, j, axis=1)) for j in range(codes.shape[1])]
    return np.array([2 / (3 * d) if n == n_blocks else 2 - rest / whole for rest, n in rests])


def density(codes, weights):
    return (codes[:, None] == codes).mean(axis=1) @ weights / max(len(weights), 1)


def cao(codes, weights, k):
    dense, distances = density(codes, weights), (codes[:, None] != codes) @ weights
    seeds = [first_best(dense)]
    while len(seeds) < k:
        seeds.append(first_best(dense * distances[seeds].min(axis=0)))
    return seeds


def neighborhood_weights(codes, numbers, radius):
    def granular(codes, numbers):
        near = ((numbers[:, None] - numbers) ** 2).sum(axis=2) <= radius**2 + 1e-12
        shares = (near & (codes[:, None] == codes).all(axis=2)).mean(axis=1)
        return (1 - np.mean(shares**2)) * -np.mean(np.log2(shares)), shares

    whole, shares = granular(codes, numbers)
    rests = [granular(np.delete(codes, j, 1), numbers) for j in range(codes.shape[1])]
    rests += [granular(codes, np.delete(numbers, j, 1)) for j in range(numbers.shape[1])]
    weights = [
        1 + np.sqrt((whole - rest) / (whole + rest)) if (grown > shares).any() else 2 / 3
        for rest, grown in rests
    ]
    return whole, np.array(weights)


def ikp_odd(codes, numbers, k, radius, dis):
    of_codes, of_numbers = np.split(
        neighborhood_weights(codes, numbers, radius)[1], [codes.shape[1]]
    )
    numeric = np.sqrt((numbers[:, None] - numbers) ** 2 @ of_numbers)
    categorical = (codes[:, None] != codes) @ of_codes
    dense, outlying = density(codes, of_codes), (categorical > dis).mean(axis=1)
    if numbers.size:
        dense = dense + numeric.mean() / (numeric.mean(axis=1) + numeric.mean())
        outlying = outlying + (numeric > numeric.mean()).mean(axis=1)
    seeds, b = [first_best(-outlying)], np.sqrt(outlying) - 0.1 * dense
    while len(seeds) < k:
        to_seeds = (numeric + categorical)[seeds]
        d = to_seeds.mean(axis=0)
        seeds.append(first_best(np.where(to_seeds.all(axis=0), d - b + d / (1 + b), -np.inf)))
    return seeds, dense, outlying


def k_prototypes(codes, numbers, seeds, gamma, weights):
    """Labels and cost, or None if a cluster empties."""
    modes, means, labels = codes[seeds], numbers[seeds], None
    while True:
        parts = [gamma * (codes[:, None] != modes), (numbers[:, None] - means) ** 2]
        costs = np.concatenate(parts, axis=2) @ weights
        previous, labels = labels, costs.round(9).argmin(axis=1)
        if len(set(labels)) < len(seeds):
            return None
        if np.array_equal(previous, labels):
            return labels, costs.min(axis=1).sum()
        for c in range(len(seeds)):
            modes[c] = [np.bincount(column).argmax() for column in codes[labels == c].T]
            means[c] = numbers[labels == c].mean(axis=0)
