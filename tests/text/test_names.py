"""What a column's name says holds for that column alone."""

import numpy as np
import pandas as pd
import pytest

import roughclust as rc
from roughclust.exceptions import IdentifierWarning


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("patient", ["Ann Smith", "Bob Jones", "Cy Young"]),
        ("card_number", ["4111-1111", "4222-2222", "4333-3333"]),
        ("order_num", ["A-1001", "A-1002", "A-1003"]),
    ],
)
def test_a_personal_column_is_told_from_another_with_the_same_levels(name, levels, is_first):
    rng = np.random.default_rng(0)
    names = [name, "other"] if is_first else ["other", name]
    table = pd.DataFrame({column: rng.choice(levels, 300) for column in names})
    table["answer"] = rng.choice(["x", "y", "z"], 300)
    with pytest.warns(IdentifierWarning, match=name):
        model = rc.KModes(2, random_state=0).fit(table)
    assert [column.name for column in model.schema_.used] == ["other", "answer"]
