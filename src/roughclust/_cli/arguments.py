"""The parser of the command's arguments."""

import argparse
from collections.abc import Callable
from typing import Any, NoReturn, get_args

from roughclust._cli.tolerances import parse_tolerance
from roughclust._reports import TITLE
from roughclust._scoring.check import TOLERANCE
from roughclust._scoring.predict import Errors
from roughclust._sources.grammar import DECIMAL_MARKS
from roughclust._sources.notation import DATE_ORDERS
from roughclust._version import __version__

CHECK_FAILED = 3  # the exit status of a check that finds a problem
_FILE_HELP = (
    "a file of CSV, JSON Lines, Parquet, Excel, SPSS, Stata or SAS, or a folder or quoted glob of "
    "Parquet files"
)


class _Parser(argparse.ArgumentParser):
    """A parser that reports wrong usage in one line, like the command's other errors.

    Options that list the estimators or the criteria need scikit-learn, which a command that only
    scores should not wait for. So `add_late_options` adds those when this parser is first used.
    """

    add_late_options: Callable[[Any], None] | None = None

    def parse_known_args(self, *arguments: Any, **options: Any) -> Any:
        if add := self.add_late_options:
            self.add_late_options = None
            add(self)
        return super().parse_known_args(*arguments, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"roughclust: error: {' '.join(message.split())}. See {self.prog} --help.\n")


def make_parser() -> argparse.ArgumentParser:
    """Build the parser, with one subcommand for each entry of `commands.COMMANDS`."""
    parser = _Parser(prog="roughclust", description="Cluster the rows of a table in a file.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    def add_command(
        name: str, help_text: str, takes_model: bool = True, takes_file: bool = True
    ) -> Any:
        """Add a subcommand, with its MODEL and FILE arguments if it takes those."""
        command = commands.add_parser(
            name, help=help_text, description=f"{help_text[0].upper()}{help_text[1:]}."
        )
        # Shared code reads these options, also for the commands that do not offer them.
        command.set_defaults(file=None, model=None, out=None, labels=None, report=None, seed=0)
        command.set_defaults(title=TITLE, metadata=[])
        if takes_model:
            command.add_argument("model", metavar="MODEL", help="a file that fit --model saved")
        if takes_file:
            command.add_argument("file", metavar="FILE", help=_FILE_HELP)
            _add_reading(command)
        return command

    audit = add_command("audit", "show what a fit will do with each column", takes_model=False)
    audit.add_late_options = _add_roles
    fit = add_command("fit", "find clusters, and describe them", takes_model=False)
    fit.add_late_options = _add_fitting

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

    report = add_command("report", "write a page or a workbook about the clusters")
    report.add_argument("report", metavar="OUT", help="the .html or .xlsx file to write")
    report.add_argument("--title", default=TITLE)

    _add_labels(add_command("predict", "label rows with a saved model"), required=True)

    sql = add_command("sql", "print a query that labels a table in its database", takes_file=False)
    _add_sql(sql)

    check = add_command(
        "check", f"compare new rows with the training table; status {CHECK_FAILED} if they differ"
    )
    _add_tolerance(check)

    help_text = "show who moves where between the clusters of two saved models"
    compare = add_command("compare", help_text, takes_model=False, takes_file=False)
    compare.add_argument("old", metavar="OLD", help="a file that fit --model saved")
    compare.add_argument("new", metavar="NEW", help="another, such as its refit")
    compare.add_argument("file", metavar="FILE", help=_FILE_HELP)
    _add_reading(compare)

    short = add_command("short-form", "find the few columns that place a row as a saved model does")
    help_text = "the number of questions (default: %(default)s)"
    short.add_argument("--columns", type=_parse_count, default=6, metavar="N", help=help_text)
    short.add_argument("--model", dest="out", metavar="OUT", help="save the form's model here")
    _add_metadata(short)

    others = add_command("alternatives", "find segmentations other than a saved model's")
    others.add_argument("-n", type=_parse_count, default=2, help="the most to find (default: 2)")
    help_text = "save them: other.json gives other-1.json, other-2.json and so on"
    others.add_argument("--models", metavar="OUT", help=help_text)
    for command in check, compare, short, others:
        command.add_argument("--json", action="store_true", help="print the result as JSON")

    refit = add_command("refit", "fit a saved model to new rows, keeping its numbers and names")
    refit.add_argument(
        "--model", dest="out", metavar="OUT", required=True, help="save the new model here"
    )
    _add_metadata(refit)
    _add_labels(refit, required=False)
    return parser


def _add_sql(sql: Any) -> None:
    """Add the arguments of `sql`: the table, the dialect and the columns to select."""
    sql.add_argument("table", metavar="TABLE", help="such as sales.customers")
    sql.add_argument(
        "--dialect", required=True, help="duckdb, sqlite, postgres, spark, bigquery or snowflake"
    )
    _add_label_column(sql)
    sql.add_argument("--names", action="store_true", help="also select each row's cluster name")
    help_text = "also select the probability of the row's own cluster"
    sql.add_argument("--probability", action="store_true", help=help_text)
    help_text = "for Snowflake: the table and its columns were created in quotes"
    sql.add_argument("--keep-case", action="store_true", help=help_text)


def _add_tolerance(check: Any) -> None:
    check.add_argument(
        "--tolerance",
        type=parse_tolerance,
        action="append",
        default=[],
        metavar="[COLUMNS=]SHARE",
        help=f"the share of the rows that may shift (default: {TOLERANCE}); may be repeated",
    )


def _add_fitting(fit: Any) -> None:
    """Add the options of `fit`."""
    from roughclust._fit.choosing.bootstrap import N_REPLICATES
    from roughclust._fit.choosing.criteria import CRITERIA

    help_text = "the number of clusters, a range such as 3-8 to choose from, or auto for 1-10"
    fit.add_argument("-k", required=True, type=_parse_k, help=help_text)
    fit.add_argument(
        "--criterion", choices=CRITERIA, default="auto", help="that chooses from a range"
    )
    help_text = "the most tables that --criterion bootstrap draws for each k (default: %(default)s)"
    fit.add_argument(
        "--replicates", type=_parse_count, default=N_REPLICATES, metavar="N", help=help_text
    )
    fit.add_argument("--model", dest="out", metavar="OUT", help="save the model as this JSON file")
    fit.add_argument("--report", metavar="OUT", help="write the report to this .html or .xlsx file")
    fit.add_argument("--seed", type=_parse_count, default=0, help="seeds the fit (default: 0)")
    _add_metadata(fit)
    _add_labels(fit, required=False)
    _add_roles(fit)


def _add_metadata(parser: Any) -> None:
    help_text = "a note to keep in the model file, such as run=17; may be repeated"
    parser.add_argument(
        "--metadata", action="append", type=_parse_note, metavar="KEY=TEXT", help=help_text
    )


def _add_roles(parser: Any) -> None:
    """Add the options that choose the method and give columns their roles."""
    from roughclust._models.base import model_types

    help_text = f"one of {', '.join(model_types())} (default: %(default)s)"
    parser.add_argument("--method", type=_parse_method, default="LatentClass", help=help_text)
    add = parser.add_argument_group(
        "column roles", "Repeat an option, or put commas between names."
    ).add_argument
    for option, value, help_text in [
        ("--use", "COLUMNS", "cluster on these columns only"),
        ("--categorical", "COLUMNS", "columns whose values are levels, such as integer codes"),
        ("--numeric", "COLUMNS[=coerce]", "numbers or dates; coerce makes any other text a gap"),
        ("--ordered", "COLUMN[=LEVELS]", "a column with an order, as in size=small,medium,large"),
        ("--multi", "COLUMN[=MARK]", "a column of several answers in a cell, as in 'tools=;'"),
        ("--ignore", "COLUMNS", "columns to leave out"),
        ("--together", "COLUMNS", "one group of columns that may depend on each other in a class"),
        ("--covariates", "COLUMNS", "columns that predict the class, and do not define it"),
        ("--missing", "COLUMN=skip|level", "whether a column's gaps are a level"),
    ]:
        add(option, action="append", default=[], metavar=value, help=help_text)
    add("--keep-values", action="store_true", help="take no code such as 99, or word, for a gap")
    add("--equal-votes", action="store_true", help="give twin columns a whole vote each")
    help_text = "cluster objects of many rows, such as customers: the column of their ids"
    add("--group", metavar="COLUMN", help=help_text)


def _add_labels(parser: Any, required: bool) -> None:
    """Add the options of the output that has the input's rows with their clusters."""
    group = parser.add_argument_group("labelled output")
    add = group.add_argument
    help_text = "write the rows and their clusters to this .csv, .tsv or .parquet file"
    add("--labels", metavar="OUT", required=required, help=help_text)
    _add_label_column(group)
    add("--names", action="store_true", help="also write each row's cluster name")
    add("--probabilities", action="store_true", help="also write its membership of each cluster")
    add("--outlier-scores", action="store_true", help="also write how odd it is")
    help_text = "label gives a row with a bad cell no cluster, and writes why (default: raise)"
    add("--errors", choices=get_args(Errors), default="raise", help=help_text)
    help_text = "put no apostrophe before text that a spreadsheet would run as a formula"
    add("--keep-formulas", action="store_true", help=help_text)


def _add_label_column(parser: Any) -> None:
    parser.add_argument(
        "--label-column", metavar="NAME", default="cluster", help="default: %(default)s"
    )


def _add_reading(parser: Any) -> None:
    """Add the options that say how to read the input file."""
    group = parser.add_argument_group("reading the file")
    add = group.add_argument
    add("--encoding", default="utf-8", help="such as cp1252 (default: utf-8)")
    add("--decimal", choices=DECIMAL_MARKS, metavar="MARK", help="the decimal mark: . or ,")
    add("--skip", type=_parse_count, metavar="N", help="the number of lines above the header")
    add("--no-header", action="store_true", help="the columns have no names")
    add("--separator", metavar="CHARACTER", help="default: found from the file")
    add("--sheet", metavar="NAME", help="of a workbook (default: the first)")
    add_weights = group.add_mutually_exclusive_group().add_argument
    add_weights("--weight", metavar="COLUMN", help="the column of row weights")
    add_weights("--survey-weights", metavar="COLUMN", help="the same, if a row is one respondent")
    add_weights("--frequencies", metavar="COLUMN", help="the same, if they count identical rows")
    add("--dates", choices=DATE_ORDERS, help="how to read 01/02/2024")
    add("--zone", help="where times without a zone stand, if the model's have one, or the reverse")
    help_text = "a cell that means missing, in any column; may be repeated"
    add("--gap", action="append", default=[], metavar="TEXT", help=help_text)


def _parse_count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _parse_note(text: str) -> tuple[str, str]:
    """Parse the KEY=TEXT of --metadata."""
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form KEY=TEXT")
    return key, value


def _parse_k(text: str) -> int | range:
    """Parse a number of clusters, a range of them such as "3-8", or "auto"."""
    if text.lower() == "auto":
        return range(1, 11)
    low, dash, high = text.replace("–", "-").partition("-")
    if low.isdecimal() and int(low) > 0:
        if not dash:
            return int(low)
        if high.isdecimal() and int(high) > int(low):
            return range(int(low), int(high) + 1)
    raise argparse.ArgumentTypeError(
        f"{text!r} is not a number above 0, a range such as 3-8, or auto"
    )


def _parse_method(text: str) -> type:
    """Return the estimator class of this name, in any spelling such as "k-modes" or "kmodes"."""
    from roughclust._models.base import model_types

    for name, model_type in model_types().items():
        if name.lower() == "".join(filter(str.isalnum, text.lower())):
            return model_type
    raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(model_types())}")
