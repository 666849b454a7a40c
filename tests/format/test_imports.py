"""Loading a `Model` and scoring with it need neither scikit-learn nor SciPy."""

import json
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).with_name("version2")
PROGRAM = """
import csv, json, sys
from pathlib import Path

sys.modules["sklearn"] = sys.modules["scipy"] = None  # which makes importing them an error

from roughclust._format.document import open_document
from roughclust._format.model import read_model
from roughclust._scoring.check import check
from roughclust._scoring.explain import explain
from roughclust._scoring.outliers import outlier_scores
from roughclust._scoring.predict import LABELS, measure_rows
from roughclust._workers import Workers

folder, labels = Path(sys.argv[1]), {}
header, *rows = csv.reader((folder / "rows.csv").read_text("utf-8").splitlines())
table = dict(zip(header, map(list, zip(*rows))))
for path in (path for path in folder.glob("*.json") if path.stem[0].isupper()):
    with open_document(path) as document:
        model = read_model(document, path.stem)
    labels[path.stem] = measure_rows(model, LABELS, table, None, Workers()).tolist()
    assert explain(model, table, None, Workers()).labels.tolist() == labels[path.stem]
    assert len(outlier_scores(model, table, None, Workers())) == len(labels[path.stem])
    assert check(model, table, None, 0.1, Workers()).n_rows == len(rows)
print(json.dumps(labels))
"""


def test_every_kind_of_model_loads_and_scores_without_them():
    labels = json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM, FOLDER]))
    expected = json.loads((FOLDER / "expected.json").read_text("utf-8"))
    assert labels == {name: scores["labels"] for name, scores in expected.items()}
