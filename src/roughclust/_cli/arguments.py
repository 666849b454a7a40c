"""The command's options."""

import argparse
import re
from typing import Any, NoReturn

from roughclust._models.base import model_types
from roughclust._table.kinds.reading import ROLES
from roughclust._table.notation import DATE_ORDERS
from roughclust._version import __version__

DEFAULT_METHOD = "LatentClass"
AUTO_CLUSTERS = range(2, 11)

_NAME = r"""('.*?'|".*?")"""
_REWORDINGS = {
    r"rc\.read\(\.\.\., (\w+=(?:'.*?'|\[.*?\]|\.\.\.))\)": r"\1",
    "header=False": "--no-header",
    rf"gaps=(\[\]|{{{_NAME}: \[\]}})": "--keep-values",
    rf"feature_weights={{{_NAME}: 1}}": "--equal-votes",
    rf"missing={{{_NAME}: 'skip'}}": r"--missing \1=skip",
    rf"ordered={{{_NAME}: \[(.*?)\]}}": r"--ordered \1=\2",
    r"\bn_clusters\b=?": "-k",
}
_OPTIONS = {"sample_weight": "--weight", "gaps": "--gap"} | {
    name: f"--{name}" for name in (*ROLES, "group", "decimal", "dates", "skip", "encoding")
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"roughclust: error: {' '.join(message.split())}. See {self.prog} --help.\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="roughclust", description="Cluster the rows of a CSV, Parquet or Excel file."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    fit = commands.add_parser("fit", help="find clusters, and describe them")
    fit.add_argument("file", metavar="FILE", help="a CSV, Parquet or Excel file")
    auto = f"auto to try {AUTO_CLUSTERS[0]} to {AUTO_CLUSTERS[-1]}"
    fit.add_argument("-k", required=True, type=_clusters, help=f"the number of clusters, or {auto}")
    fit.add_argument("--model", metavar="OUT", help="save the model as this JSON file")
    fit.add_argument("--seed", type=_count, default=0, help="seeds the fit (default: 0)")
    _add_labels(fit, required=False)
    _add_roles(fit)
    _add_reading(fit)

    audit = commands.add_parser("audit", help="show what a fit will do with each column")
    audit.add_argument("file", metavar="FILE", help="a CSV, Parquet or Excel file")
    audit.set_defaults(seed=0, labels=None)
    _add_roles(audit)
    _add_reading(audit)

    predict = commands.add_parser("predict", help="label rows with a saved model")
    predict.add_argument("model", metavar="MODEL")
    predict.add_argument("file", metavar="FILE", help="a CSV, Parquet or Excel file")
    _add_labels(predict, required=True)
    _add_reading(predict)

    describe = commands.add_parser("describe", help="describe the clusters of a saved model")
    describe.add_argument("model", metavar="MODEL")
    return parser


def as_options(message: str) -> str:
    """With the command's options in place of the library's parameters."""
    message = re.sub(r"\bn_clusters=(?=\d)", "-k ", message)
    for pattern, wording in _REWORDINGS.items():
        message = re.sub(pattern, wording, message)
    for parameter, option in _OPTIONS.items():
        message = re.sub(rf"(?<!\S){parameter}=\[(.*?)\](?=[., ]|$)", rf"{option} \1", message)
        message = re.sub(rf"(?<!\S){parameter}=(?=[\d']|\.\.\.)", f"{option} ", message)
        message = re.sub(rf"(?<!\S){parameter}=", option, message)
    return message


def _add_roles(parser: Any) -> None:
    what = f"one of {', '.join(model_types())} (default: %(default)s)"
    parser.add_argument("--method", type=_method, default=DEFAULT_METHOD, help=what)
    add = parser.add_argument_group(
        "column roles", "Repeat an option, or put commas between names."
    ).add_argument
    for option, value, what in [
        ("--categorical", "COLUMNS", "columns whose values are levels, such as integer codes"),
        ("--numeric", "COLUMNS", "columns of numbers or dates"),
        ("--ordered", "COLUMN[=LEVELS]", "a column with an order, as in size=small,medium,large"),
        ("--multi", "COLUMN[=MARK]", "a column of several answers in a cell, as in 'tools=;'"),
        ("--ignore", "COLUMNS", "columns to leave out"),
        ("--missing", "COLUMN=skip|level", "whether a column's gaps are a level"),
    ]:
        add(option, action="append", default=[], metavar=value, help=what)
    add("--keep-values", action="store_true", help="take no code such as 99, or word, for a gap")
    add("--equal-votes", action="store_true", help="give twin columns a whole vote each")
    what = "for MatrixKModes: the column that says which object a row belongs to"
    add("--group", metavar="COLUMN", help=what)


def _add_labels(parser: Any, required: bool) -> None:
    add = parser.add_argument_group("labelled output").add_argument
    what = "write the rows and their clusters to this .csv, .tsv or .parquet file"
    add("--labels", metavar="OUT", required=required, help=what)
    add("--label-column", metavar="NAME", default="cluster", help="default: %(default)s")
    what = "put no apostrophe before text that a spreadsheet would run as a formula"
    add("--keep-formulas", action="store_true", help=what)


def _add_reading(parser: Any) -> None:
    add = parser.add_argument_group("reading the file").add_argument
    add("--encoding", default="utf-8", help="such as cp1252 (default: utf-8)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--skip", type=_count, metavar="N", help="the number of lines above the header")
    add("--no-header", action="store_true", help="the columns have no names")
    add("--separator", metavar="CHARACTER", help="default: found from the file")
    add("--sheet", metavar="NAME", help="of a workbook (default: the first)")
    add("--weight", metavar="COLUMN", help="the column of row weights")
    add("--dates", choices=DATE_ORDERS, help="how to read 01/02/2024")
    what = "a cell that means missing, in any column; may be repeated"
    add("--gap", action="append", default=[], metavar="TEXT", help=what)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _clusters(text: str) -> int | None:
    if text.lower() == "auto":
        return None
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number above 0 nor auto")
    return int(text)


def _method(text: str) -> type:
    """ "k-modes" and "kmodes" are KModes too."""
    for name, model_type in model_types().items():
        if name.lower() == "".join(filter(str.isalnum, text.lower())):
            return model_type
    raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(model_types())}")
