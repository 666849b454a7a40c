"""A million-row CSV through the command, against DuckDB's read of it and a fit in memory."""

import contextlib
import io
import os
import tempfile
from pathlib import Path
from unittest.mock import patch

import duckdb

import roughclust as rc
from benchmarks.tables import grown, planted, public_set
from benchmarks.timing import best_time, print_table
from roughclust._cli import main

ROWS, K = 1_000_000, 5


def compare(X, folder):
    source, labels = Path(folder, "in.csv"), Path(folder, "out.csv")
    X.to_csv(source, index=False)

    def command():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert not main(["fit", str(source), "-k", str(K), "--labels", str(labels)])

    with duckdb.connect(config={"threads": 1}) as connection:
        read, _ = best_time(lambda: connection.read_csv(str(source)).to_arrow_table())
    fit, _ = best_time(lambda: rc.LatentClass(K).fit(X))
    whole, _ = best_time(command, budget=8)
    return [f"{x:.2f}" for x in (whole, read, fit, whole / (2 * read + fit))]


def csv_files():
    mixed = planted(ROWS, n_numbers=10).mixed()
    tables = {
        "adult": grown(public_set("adult").X, ROWS),
        "mixed, 3 decimals": mixed.round(3),
        "mixed, 17 digits": mixed,
    }
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, OMP_NUM_THREADS="1"):
        rows = [[name, *compare(X, folder)] for name, X in tables.items()]
    print_table(
        ["seconds", "`fit --labels`", "DuckDB's read", "fit", "over twice the read and the fit"],
        rows,
    )
