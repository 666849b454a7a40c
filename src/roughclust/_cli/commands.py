"""What each command does. A command takes the parsed options, and may return an exit status.

The estimators import scikit-learn, which takes many times longer than scoring a small file. So a
command imports them only if it needs them, and those that only score use `runtime`.
"""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from roughclust import runtime
from roughclust._checks import warn
from roughclust._cli.arguments import CHECK_FAILED
from roughclust._cli.derived_models import find_alternatives, find_short_form
from roughclust._cli.input_file import (
    find_column,
    find_columns,
    find_settings,
    find_weight,
    open_file,
)
from roughclust._cli.messages import as_option, as_options
from roughclust._cli.outputs import check_label_options, open_outputs, write_outputs
from roughclust._cli.tolerances import find_tolerances
from roughclust._render import for_stdout, show
from roughclust._scorer import fitted_model
from roughclust._sources.files import File
from roughclust.exceptions import RoughclustWarning

if TYPE_CHECKING:
    from roughclust._models.base import Clusterer


def audit(options: Namespace) -> None:
    """Print what a fit would do with each column, and the options that would change it."""
    from roughclust._models.audit import audit as audit_table

    with open_file(options) as file:
        report = audit_table(file, _make_model(options, file), find_weight(options, file))
    _print(replace(report, spell_argument=as_option))


def fit(options: Namespace) -> None:
    """Fit a model, choosing k if it is given as a range, and describe the clusters."""
    from roughclust._models.choose_k import choose_k

    with open_outputs(options) as outputs, open_file(options) as file:
        model = _make_model(options, file)
        weight = find_weight(options, file)
        check_label_options(type(model).__name__, hasattr(model, "predict_proba"), options)
        if file.is_in_memory and not file.frame.n_rows:
            raise ValueError("It has a header, but no rows.")
        reports: list[object] = []
        if isinstance(options.k, int):
            if options.criterion != "auto":
                raise ValueError("--criterion chooses from a range. Give one, as in -k 3-8.")
            model.set_params(n_clusters=options.k).fit(file, sample_weight=weight)
        else:
            shows_progress = options.criterion == "bootstrap" and sys.stderr.isatty()
            choice = choose_k(
                model.set_params(verbose=int(shows_progress)),
                file,
                options.k,
                criterion=options.criterion,
                sample_weight=weight,
                n_replicates=options.replicates,
            )
            model = choice.best_model.set_params(verbose=0)
            reports.append(choice)
        if any(column.name == "cluster" for column in model.schema_.used):
            message = "Column 'cluster' shaped the clusters. If it holds old labels, --ignore it."
            warn(message, RoughclustWarning)
        write_outputs(outputs, model, file, options)
    _print(*reports, model.describe())


def refit(options: Namespace) -> None:
    """Fit a saved model to new rows, write the outputs, and describe the clusters."""
    old = _load_estimator(options.model)
    check_label_options(type(old).__name__, hasattr(old, "predict_proba"), options)
    with open_outputs(options) as outputs, open_file(options) as file:
        model = old.refit(file, find_weight(options, file))
        write_outputs(outputs, model, file, options)
    _print(model.describe())


def predict(options: Namespace) -> None:
    """Write the file's rows with the clusters that a saved model gives them."""
    scorer = _load_scorer(options)
    model = fitted_model(scorer)
    check_label_options(model.name, not model.rule.is_hard, options)
    with open_outputs(options) as outputs, open_file(options) as file:
        write_outputs(outputs, scorer, file, options)


def write_report(options: Namespace) -> None:
    """Write the report of a saved model on the rows of the file."""
    model = _load_estimator(options.model)
    with open_outputs(options) as outputs, open_file(options) as file:
        write_outputs(outputs, model, file, options)


def describe(options: Namespace) -> None:
    _print(_load_estimator(options.model).describe())


def name_clusters(options: Namespace) -> None:
    """Name all the clusters in order, or some by number as in 2=Savers, and save the model."""
    names = options.names
    pairs = [argument.partition("=") for argument in names]
    if all(number.isdecimal() and equals for number, equals, _ in pairs):
        names = {int(number): name or None for number, _, name in pairs}
    model = _load_estimator(options.model).name_clusters(names)
    model.save(options.model)
    lines = (f"{cluster}  {show(name, 200)}" for cluster, name in enumerate(model.cluster_names_))
    _print("\n".join(lines))


def profile(options: Namespace) -> None:
    model = _load_estimator(options.model)
    _print(_call_on_file(model.profile, options, corrected=not options.by_label))


def summary(options: Namespace) -> None:
    """Print how well a saved latent class model fits the file."""
    model: Any = _load_estimator(options.model)
    if not hasattr(model, "summary"):
        raise ValueError(f"summary needs a LatentClass model, not {type(model).__name__}.")
    report = _call_on_file(model.summary, options)
    _print(replace(report, notes=tuple(map(as_options, report.notes))))


def rules(options: Namespace) -> None:
    _print(_call_on_file(_load_estimator(options.model).rules, options))


def check(options: Namespace) -> int:
    """Compare the file with a model's training table, and return the exit status."""
    model = _load_scorer(options)
    tolerance = find_tolerances(options.tolerance, model.schema_)
    report = _call_on_file(model.check, options, tolerance=tolerance)
    findings = (f._replace(message=as_options(f.message)) for f in report.findings)
    report = replace(report, findings=tuple(findings))
    _print_report(report, options)
    return 0 if report.ok else CHECK_FAILED


def compare(options: Namespace) -> None:
    """Print how the file's rows move between the clusters of two saved models."""
    from roughclust._models.compare import compare as compare_models

    old, new = _load_estimator(options.old), _load_estimator(options.new)
    _print_report(_call_on_file(partial(compare_models, old, new), options), options)


def short_form(options: Namespace) -> None:
    _print(*find_short_form(_load_estimator(options.model), options))


def alternatives(options: Namespace) -> None:
    _print(*find_alternatives(_load_estimator(options.model), options))


def sql(options: Namespace) -> None:
    """Print the query by which a saved model labels a table in a database."""
    query = _load_scorer(options).to_sql(
        options.table,
        options.dialect,
        column=options.label_column,
        name=options.names,
        probability=options.probability,
        keep_case=options.keep_case,
    )
    if sys.stdout.isatty():
        _print(query)
    else:  # a program reads it, and needs every character of the levels
        sys.stdout.buffer.write(f"{query}\n".encode())
        sys.stdout.buffer.flush()


COMMANDS: dict[str, Callable[[Namespace], int | None]] = {
    "audit": audit,
    "fit": fit,
    "refit": refit,
    "predict": predict,
    "report": write_report,
    "describe": describe,
    "name": name_clusters,
    "profile": profile,
    "summary": summary,
    "rules": rules,
    "check": check,
    "compare": compare,
    "short-form": short_form,
    "alternatives": alternatives,
    "sql": sql,
}


def _load_scorer(options: Namespace) -> runtime.Scorer:
    """Load the model for scoring alone, which imports no scikit-learn."""
    return runtime.load(options.model, n_jobs=None)


def _load_estimator(path: str) -> "Clusterer":
    """Load the model as a full estimator."""
    from roughclust._models import loading

    return loading.load(path)


def _call_on_file(method: Callable[..., Any], options: Namespace, **settings: Any) -> Any:
    """Call a model's method with the input file and its column of weights."""
    with open_file(options) as file:
        return method(file, find_weight(options, file), **settings)


def _make_model(options: Namespace, file: File) -> Any:
    """Return an unfitted estimator with the method and the column roles that the options give."""
    roles = {
        role: find_columns(getattr(options, role), role, file) or None
        for role in ("use", "categorical", "ignore")
    }
    ordered = find_settings(options.ordered, "ordered", file)
    model = options.method(
        random_state=options.seed,
        ordered={name: text.split(",") if text else None for name, text in ordered.items()} or None,
        numeric=find_settings(options.numeric, "numeric", file) or None,
        multi=find_settings(options.multi, "multi", file) or None,
        missing=find_settings(options.missing, "missing", file) or "skip",
        gaps=[] if options.keep_values else None,
        feature_weights="equal" if options.equal_votes else None,
        **roles,
    )
    if options.group:
        _check_takes(model, "group", "LatentClass or MatrixKModes")
        model.set_params(group=find_column(options.group, "group", file))
    if options.together:
        _check_takes(model, "together", "LatentClass")
        groups = [tuple(find_columns([group], "together", file)) for group in options.together]
        model.set_params(together=groups)
    if options.covariates:
        _check_takes(model, "covariates", "LatentClass")
        model.set_params(covariates=find_columns(options.covariates, "covariates", file))
    return model


def _check_takes(model: Any, parameter: str, methods: str) -> None:
    """Refuse the option of this name if the model lacks it, and name the `methods` that have it."""
    if parameter not in model.get_params():
        raise ValueError(f"--{parameter} needs --method {methods}.")


def _print_report(report: Any, options: Namespace) -> None:
    """Print a report as text, or as JSON under --json."""
    _print(json.dumps(report.to_dict()) if options.json else report)


def _print(*reports: object) -> None:
    """Print the reports, escaping control characters so that no cell can steer the terminal."""
    text = "\n\n".join(map(str, reports))
    text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    with suppress(BrokenPipeError):  # a reader such as head has seen enough
        print(for_stdout(text), flush=True)
