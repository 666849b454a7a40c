"""The methods that score new rows, which the estimators and `roughclust.runtime` both inherit.

Nothing that this module imports may import scikit-learn, SciPy or a frame library. What only one
method needs is imported within it, so that a process that only predicts starts sooner.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar, cast, get_args, overload

from roughclust._arrays import Array, Codes
from roughclust._checks import check_choice, check_extra
from roughclust._columns.kinds.sql_cell import SqlDialect
from roughclust._columns.schema import Schema
from roughclust._engine.model import Model
from roughclust._reading.encoding import encode_records, find_groups
from roughclust._scoring.check import TOLERANCE, CheckReport, Tolerance, check
from roughclust._scoring.predict import LABELS, Errors, Measure, measure_batches, measure_rows
from roughclust._sources import open_input
from roughclust._stages import DEBUG, Stage
from roughclust._workers import Workers


class _DataFrame(Protocol):
    """A table of pandas, polars, Arrow or Dask, for which `assign` returns another."""

    @property
    def columns(self) -> Any: ...
    @property
    def shape(self) -> Any: ...
    def join(self, *arguments: Any, **options: Any) -> Any: ...


DataFrame = TypeVar("DataFrame", bound=_DataFrame)


class ScoresRows:
    """The methods that apply a fitted `Model` to new rows, and need only NumPy."""

    _model: Model
    n_jobs: int | None
    metadata_: dict[str, Any]
    package_version_: str | None

    def predict(self, X: Any) -> Codes:
        """Return each row's cluster, or −1 if it has no usable cell. Dask and Spark stay lazy."""
        return self._measure(LABELS, X)

    def predict_batches(self, batches: Any) -> Iterator[Codes]:
        """Return an iterator over the labels of each batch.

        `batches` is an iterable of frames, a function that returns one, or a pyarrow dataset.
        """
        return measure_batches(self._fitted(), LABELS, batches, self.n_jobs)

    @overload
    def assign(
        self, X: DataFrame, keep: Any = ..., errors: Errors = ..., *, sample_weight: Any = ...
    ) -> DataFrame: ...
    @overload
    def assign(
        self,
        X: Sequence[Mapping[Any, Any]],
        keep: Any = ...,
        errors: Errors = ...,
        *,
        sample_weight: Any = ...,
    ) -> list[dict[Any, Any]]: ...
    @overload
    def assign(
        self, X: Any, keep: Any = ..., errors: Errors = ..., *, sample_weight: Any = ...
    ) -> Any: ...
    def assign(
        self, X: Any, keep: Any = None, errors: Errors = "raise", *, sample_weight: Any = None
    ) -> Any:
        """Return the scored table, of the same kind as X. It is lazy in Dask and Spark.

        After the kept columns come `cluster`, `cluster_name`, `probability` (of that cluster; null
        for a hard model), `outlier_score` and `problem`, which says why a cluster is −1. A model
        with a `group` gives a row for each object, with its id first.

        Args:
            X: Anything that `predict` takes. An iterator of frames gives an iterator of tables.
            keep: The name of a column of X to copy into the result, or a list of names.
            errors: With "raise", a cell that cannot be read raises an error that names its row.
                With "label", that row gets the cluster −1, and the other rows are scored.
            sample_weight: Each record's quantity. It is used only with a `group`.
        """
        from roughclust._scoring.assign import assign

        errors = cast(Errors, check_choice("errors", errors, get_args(Errors)))
        model, names = self._fitted(), self.cluster_names_
        with Stage("assign", DEBUG):
            return assign(model, names, X, keep, errors, sample_weight, self.n_jobs)

    def count_unseen(self, X: Any) -> dict[Hashable, int]:
        """Count the cells whose level the fit never saw, for each column that has any."""
        model = self._fitted()
        with Workers(self.n_jobs) as workers:
            records = encode_records(model.schema, open_input(X).frame, workers, model.name)
        return {name: cells.n_cells for name, cells in records.unseen.items()}

    def check(
        self, X: Any, sample_weight: Any = None, *, tolerance: Tolerance = TOLERANCE
    ) -> CheckReport:
        """Report how new rows differ from the training table. Gate a pipeline on the `ok` flag.

        An empty table, absent columns and unreadable types are problems. So are numbers far outside
        the fitted range, rows without a label, a column that no longer goes with the others, and a
        shift in unseen levels, gaps, levels, numbers or cluster sizes. Each must be beyond chance.

        `tolerance` is the share of the rows that may shift. A mapping gives it by column, and under
        the key None for everything else.
        """
        with Stage("check") as stage, Workers(self.n_jobs) as workers:
            report = check(self._fitted(), X, sample_weight, tolerance, workers)
            listed = ", ".join(f"{f.kind} in {f.column!r}" for f in report.findings)
            stage.decisions = lambda: (
                f"{'passed' if report.ok else 'failed'}, with the findings: {listed or 'none'}"
            )
        return report

    def to_sql(
        self,
        table: str | Sequence[str],
        dialect: SqlDialect = "duckdb",
        *,
        column: str = "cluster",
        name: bool | str = False,
        probability: bool | str = False,
        keep_case: bool = False,
    ) -> str:
        """Return a query that selects all of the table's columns, and `predict`'s label.

        The query fails on a cell that it could misread, such as a date in text. What SQL cannot
        express raises a ValueError that names it. Needs the `sql` extra.

        Args:
            table: Such as "sales.customers", or its parts if one has a dot. Names are quoted.
            dialect: "duckdb", "sqlite", "postgres", "spark", "bigquery" or "snowflake". The last
                two are generated, but have not been run.
            column: The name of the label's column.
            name: Whether to add the cluster's name, as `column` + "_name", or under this name.
            probability: Whether to add the probability of the row's own cluster, as "probability"
                or under this name.
            keep_case: For Snowflake, whether the table and its columns were created in quotes.
                Otherwise ordinary names are written in upper case, as Snowflake stores them.
        """
        check_extra("sqlglot", "sql", "to_sql")
        from roughclust._scoring.sql import to_sql

        return to_sql(
            self._fitted(),
            table,
            dialect,
            self.cluster_names_ if name else (),
            column=column,
            name=name,
            probability=probability,
            keep_case=keep_case,
        )

    @property
    def schema_(self) -> Schema:
        """Each column's role, the reason for it, its levels or scale, and its missing share."""
        return self._fitted().schema

    @property
    def cluster_names_(self) -> list[str]:
        """Each cluster's name. Until it is given one, its most telling traits suggest one."""
        return list(self._fitted().remembered(_cluster_names))

    def _fitted(self) -> Model:
        """Return the model. An estimator raises here until it has been fitted."""
        return self._model

    def _measure(self, measure: Measure, X: Any, sample_weight: Any = None) -> Any:
        with Stage("score", DEBUG), Workers(self.n_jobs) as workers:
            return measure_rows(self._fitted(), measure, X, sample_weight, workers)


class ScoresObjects(ScoresRows):
    """The scoring methods of a model that may have a `group`, and so objects of many records."""

    def groups(self, X: Any) -> Array:
        """Return the sorted ids of a table's objects, which is the order of all their scores."""
        with Workers(self.n_jobs) as workers:
            groups = find_groups(self.schema_, open_input(X).frame, workers)
        if groups is None:
            raise TypeError("This model clusters rows. Fit it with group= to cluster objects.")
        return groups.ids

    def predict(self, X: Any, sample_weight: Any = None) -> Codes:
        """Return the cluster of each row, or of each of `groups(X)`; −1 if no cell is usable.

        `sample_weight` is each record's quantity, and is used only with a `group`.
        """
        return self._measure(LABELS, X, sample_weight)


def fitted_model(scorer: ScoresRows) -> Model:
    """Return the model of an estimator or of a `runtime.Scorer`."""
    return scorer._fitted()


def _cluster_names(model: Model) -> list[str]:
    from roughclust._reports.names import cluster_names

    return cluster_names(model)
