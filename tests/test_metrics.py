import numpy as np
import pandas as pd
import pytest

import roughclust as rc
from roughclust.metrics import accuracy, precision, recall


def test_both_matchings_by_hand():
    truth, labels = list("aaaaaabbc"), [0, 0, 0, 1, 1, 2, 1, 2, -1]
    assert accuracy(truth, labels, "majority") == 6 / 9
    assert precision(truth, labels, "majority") == pytest.approx((1 + 2 / 3 + 1 / 2) / 3)
    assert recall(truth, labels, "majority") == pytest.approx((3 / 6 + 2 / 6 + 1 / 6) / 3)
    assert accuracy(truth, labels) == 4 / 9
    assert recall(truth, labels) == pytest.approx((3 / 6 + 1 / 2) / 3)


def test_cao_on_zoo_gives_the_published_figures(load):
    X, truth, _ = load("zoo")
    labels = rc.KModes(7, init="cao", missing="level").fit_predict(X)
    scores = [measure(truth, labels, "majority") for measure in (accuracy, precision, recall)]
    assert np.round([*scores, accuracy(truth, labels)], 4).tolist() == [
        0.8812,
        0.8702,
        0.6714,
        0.6733,
    ]


def test_bad_labels_are_refused():
    for truth, message in (([1], "1 rows"), ([1, None], "gap"), ([], "one value for each row")):
        with pytest.raises(ValueError, match=message):
            accuracy(truth, [0, 1])


def test_rough_partition_and_entropy():
    X = pd.DataFrame({"a": ["y", "x", "y", None], "b": [0.5, 0.5, 0.25, 0.5]})
    assert rc.rough.partition(X, ["a"]).tolist() == [0, 1, 0, 2]
    assert rc.rough.partition(X, "b").tolist() == [0, 0, 1, 0]
    assert [rc.rough.entropy(X, columns) for columns in ([], ["a"], None)] == [0, 1.5, 2]
