"""The command's options."""

import argparse
from typing import Any, NoReturn

from roughclust._fit.choosing.criteria import CRITERIA
from roughclust._models.base import TITLE, model_types
from roughclust._scoring.check import TOLERANCE
from roughclust._sources.notation import DATE_ORDERS
from roughclust._version import __version__

DEFAULT_METHOD = "LatentClass"
AUTO_CLUSTERS = range(1, 11)
NOT_OK = 3  # the status of a check that finds a problem


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"roughclust: error: {' '.join(message.split())}. See {self.prog} --help.\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="roughclust", description="Cluster the rows of a CSV, Parquet or Excel file."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    def add_command(name: str, what: str, takes_model: bool = True, takes_file: bool = True) -> Any:
        command = commands.add_parser(name, help=what, description=f"{what[0].upper()}{what[1:]}.")
        command.set_defaults(file=None, model=None, out=None, labels=None, report=None, seed=0)
        if takes_model:
            command.add_argument("model", metavar="MODEL", help="a file that fit --model saved")
        if takes_file:
            command.add_argument("file", metavar="FILE", help="a CSV, Parquet or Excel file")
            _add_reading(command)
        return command

    _add_roles(add_command("audit", "show what a fit will do with each column", takes_model=False))

    fit = add_command("fit", "find clusters, and describe them", takes_model=False)
    what = "the number of clusters, a range such as 3-8 to choose from, or auto for 1-10"
    fit.add_argument("-k", required=True, type=_clusters, help=what)
    fit.add_argument(
        "--criterion", choices=CRITERIA, default="auto", help="that chooses from a range"
    )
    fit.add_argument("--model", dest="out", metavar="OUT", help="save the model as this JSON file")
    fit.add_argument("--report", metavar="OUT", help="write the report to this HTML file")
    fit.add_argument("--seed", type=_count, default=0, help="seeds the fit (default: 0)")
    _add_labels(fit, required=False)
    _add_roles(fit)

    add_command("describe", "describe the clusters of a saved model", takes_file=False)

    name = add_command("name", "name the clusters of a saved model, in its file", takes_file=False)
    name.add_argument(
        "names", nargs="+", metavar="NAME", help="one for each cluster, or such as 2=Savers"
    )

    profile = add_command("profile", "show every column by cluster, with intervals and tests")
    profile.add_argument(
        "--by-label", action="store_true", help="do not correct for uncertain membership"
    )
    add_command("summary", "show how well a LatentClass model fits")
    add_command("rules", "show if-then rules for each cluster")

    report = add_command("report", "write one HTML page about the clusters")
    report.add_argument("report", metavar="OUT", help="the HTML file to write")
    report.add_argument("--title", default=TITLE)

    _add_labels(add_command("predict", "label rows with a saved model"), required=True)

    sql = add_command("sql", "print a query that labels a table in its database", takes_file=False)
    sql.add_argument("table", metavar="TABLE", help="such as sales.customers")
    sql.add_argument(
        "--dialect", required=True, help="duckdb, sqlite, postgres, spark, bigquery or snowflake"
    )
    sql.add_argument(
        "--label-column", metavar="NAME", default="cluster", help="default: %(default)s"
    )

    check = add_command(
        "check", f"compare new rows with the training table; status {NOT_OK} if they differ"
    )
    what = "the share of the rows that may shift (default: %(default)s)"
    check.add_argument("--tolerance", type=float, default=TOLERANCE, metavar="SHARE", help=what)

    refit = add_command("refit", "fit a saved model to new rows, keeping its numbers and names")
    refit.add_argument(
        "--model", dest="out", metavar="OUT", required=True, help="save the new model here"
    )
    _add_labels(refit, required=False)
    return parser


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
    what = "cluster objects of many rows, such as customers: the column of their ids"
    add("--group", metavar="COLUMN", help=what)


def _add_labels(parser: Any, required: bool) -> None:
    add = parser.add_argument_group("labelled output").add_argument
    what = "write the rows and their clusters to this .csv, .tsv or .parquet file"
    add("--labels", metavar="OUT", required=required, help=what)
    add("--label-column", metavar="NAME", default="cluster", help="default: %(default)s")
    add("--names", action="store_true", help="also write each row's cluster name")
    add("--probabilities", action="store_true", help="also write its membership of each cluster")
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
    add("--zone", help="where times without a zone stand, if the model's have one, or the reverse")
    what = "a cell that means missing, in any column; may be repeated"
    add("--gap", action="append", default=[], metavar="TEXT", help=what)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _clusters(text: str) -> int | range:
    if text.lower() == "auto":
        return AUTO_CLUSTERS
    low, is_range, high = text.replace("–", "-").partition("-")
    if not (
        low.isdecimal()
        and int(low)
        and (not is_range or (high.isdecimal() and int(high) > int(low)))
    ):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a number above 0, a range such as 3-8, or auto"
        )
    return range(int(low), int(high) + 1) if is_range else int(low)


def _method(text: str) -> type:
    """ "k-modes" and "kmodes" are KModes too."""
    for name, model_type in model_types().items():
        if name.lower() == "".join(filter(str.isalnum, text.lower())):
            return model_type
    raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(model_types())}")
