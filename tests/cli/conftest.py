import csv
from pathlib import Path
from typing import NamedTuple

import pytest

from roughclust._cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder. Text is split at spaces, and a list is not."""
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        try:
            status = main(arguments.split() if isinstance(arguments, str) else arguments)
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def succeed(run):
    """Run a command that must succeed, and return its outcome."""

    def succeed(arguments):
        outcome = run(arguments)
        assert outcome.status == 0, outcome.err
        return outcome

    return succeed


@pytest.fixture
def refuse(run):
    """Run a command that must fail in one line and change no file, and return that line."""

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    def refuse(arguments):
        before = files()
        status, out, err = run(arguments)
        errors = [line for line in err.splitlines() if not line.startswith("roughclust: warning")]
        assert status
        assert not out
        assert len(errors) == 1
        assert errors[0].startswith("roughclust: error: ")
        assert files() == before
        return errors[0]

    return refuse


@pytest.fixture
def read_rows():
    def read_rows(path, separator=","):
        with open(path, newline="", encoding="utf-8") as file:
            return list(csv.reader(file, delimiter=separator))

    return read_rows
