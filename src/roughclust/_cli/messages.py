"""Spells the library's messages with the command's options in place of keyword arguments."""

from roughclust._columns.reading import ROLES
from roughclust._messages import Argument, spell
from roughclust._sources.row_weights import RowWeights

# The parameters whose options have the same name.
_SAME_NAME = (*ROLES, "missing", "group", "decimal", "dates", "zone", "skip", "encoding", "sheet")
_OPTIONS = {name: f"--{name}" for name in _SAME_NAME} | {
    "n_clusters": "-k",
    "n_columns": "--columns",
    "n": "-n",
    "sample_weight": "--weight",
    "gaps": "--gap",
    "column": "--label-column",
    "together": "--together",
    "covariates": "--covariates",
    "criterion": "--criterion",
    "n_replicates": "--replicates",
}


def as_options(message: str) -> str:
    """Return the message as a user of the command should read it."""
    return spell(message, as_option)


def as_option(argument: Argument) -> str:
    """Return the option that does what this argument does, or the argument if there is none."""
    name, value = argument.name, argument.value
    column = None
    if isinstance(value, dict):  # as in ordered={"size": ["S", "M"]}
        ((column, value),) = value.items()
    if isinstance(value, RowWeights):
        return f"--{value.meaning.replace('_', '-')} {value.column!r}"
    if name == "header":
        return "--no-header"
    if name == "errors":
        return f"--errors {value}"
    if name == "feature_weights":
        return "--equal-votes"
    if name == "gaps" and value == []:
        return "--keep-values"
    if name not in _OPTIONS:
        return str(argument)
    if value is ...:
        return _OPTIONS[name]
    if name == "together":
        return " ".join(f"--together {','.join(map(repr, group))}" for group in value)
    shown = ",".join(map(repr, value if isinstance(value, list) else [value]))
    if column is not None:
        shown = f"{column!r}={shown}"
    return f"{_OPTIONS[name]} {shown}"
