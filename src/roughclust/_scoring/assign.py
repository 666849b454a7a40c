"""`assign`: each row's cluster, name, probability and outlier score, from one reading of it."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._engine.model import Model
from roughclust._messages import Argument, Message
from roughclust._reading.encoding import (
    encode_values,
    find_groups,
    gather,
    read_values,
    warn_of_unseen,
    weights_under,
)
from roughclust._render import show
from roughclust._scoring.faults import Faults, find_faults
from roughclust._scoring.outliers import scores_of_records
from roughclust._scoring.predict import Errors, label_probabilities, open_for
from roughclust._sources import Frame, is_one_shot, open_batches
from roughclust._sources.groups import Groups
from roughclust._sources.records import with_keys
from roughclust._sources.scored_tables import CodedTexts, NewColumn, make_table
from roughclust._sources.selectors import suggest
from roughclust._sources.subsets import take_cells, take_rows
from roughclust._workers import Workers

# What can be measured besides the label. Memberships are [row, cluster], and the others [row].
Figure = Literal["probability", "outlier_score", "memberships"]

NEW_COLUMNS = ("cluster", "cluster_name", "probability", "outlier_score", "problem")
NOTHING_USABLE = "No cell can be used: each is missing, or was not seen at fit."


class Scores(NamedTuple):
    """The labels and other figures of each row, or of each object if there are `groups`.

    A row whose label is −1 has a text in `problems`, and NaN for each figure that it cannot have.
    """

    labels: Codes
    figures: dict[Figure, Floats]
    problems: CodedTexts
    groups: Groups | None

    @classmethod
    def of_labels(
        cls,
        labels: Codes,
        figures: dict[Figure, Floats] | None = None,
        groups: Groups | None = None,
    ) -> "Scores":
        """Return the scores of rows that could all be read."""
        problems = CodedTexts(np.where(labels < 0, np.int32(0), np.int32(-1)), [NOTHING_USABLE])
        return cls(labels, figures or {}, problems, groups)

    def by_record(self) -> "Scores":
        """Return scores for each row of the frame, in which a record has those of its object."""
        if self.groups is None:
            return self
        owners = self.groups.owners
        figures = {name: numbers[owners] for name, numbers in self.figures.items()}
        problems = self.problems._replace(codes=self.problems.codes[owners])
        return Scores(self.labels[owners], figures, problems, None)


@dataclass(frozen=True)
class Scoring:
    """How to score each part of a table. It can be sent to any worker.

    `keep` has the columns that go into the result. The first one identifies a row in an error.
    """

    model: Model
    figures: Sequence[Figure]
    errors: Errors
    sample_weight: Any = None
    keep: Sequence[Hashable] = ()

    def score(self, frame: Frame, first_row: int | None, workers: Workers) -> Scores:
        """Score one part. `first_row` is its position in the whole table, if that is known."""
        schema = self.model.schema
        groups = find_groups(schema, frame, workers)
        weights = weights_under(schema, frame, self.sample_weight, workers) if groups else None
        try:
            labels, figures = self._measure(frame, groups, weights, workers)
        except (ValueError, TypeError) as error:
            faults = find_faults(schema, frame, self.model.name, self.errors == "raise")
            if self.errors == "raise" and faults.errors:
                raise self._row_error(faults, frame, first_row) from None
            if not self._can_score_around(faults):
                raise error
            return self._score_around(faults, groups, weights, workers)
        return Scores.of_labels(labels, figures, groups)

    def _can_score_around(self, faults: Faults) -> bool:
        """Return whether the faults explain the error, so that the other rows can be scored."""
        if len(faults.batches) == 1:
            return bool(faults.errors)
        # Some cells can be read only in separate batches, which might split an object's records.
        return self.model.schema.group is None

    def _measure(
        self, frame: Frame, groups: Groups | None, weights: Floats | None, workers: Workers
    ) -> tuple[Codes, dict[Figure, Floats]]:
        """Read and encode the rows once, and return their labels and figures."""
        model, schema = self.model, self.model.schema
        values = read_values(schema, frame, workers, model.name)
        if "outlier_score" in self.figures:  # It needs the prepared cells beside their codes.
            pairs = zip(schema.inputs, values, strict=True)
            values = [c.lowered[0].kind.prepare([cells], workers)[0] for c, cells in pairs]
        records, unseen = encode_values(schema, values, frame.n_rows, weights, workers)
        warn_of_unseen(unseen)
        table = gather(schema, records, groups, workers)
        labels, figures = model.labels(table, workers), dict[Figure, Floats]()
        if "outlier_score" in self.figures:
            figures["outlier_score"] = scores_of_records(
                model, table, records, values, groups, workers
            )
        if "probability" in self.figures:
            figures["probability"] = label_probabilities(model, table, labels, workers)
        if "memberships" in self.figures:
            figures["memberships"] = model.memberships(table, workers)
            figures["memberships"][labels < 0] = np.nan
        return labels, figures

    def _score_around(
        self, faults: Faults, groups: Groups | None, weights: Floats | None, workers: Workers
    ) -> Scores:
        """Score the rows that have no bad cell, or the objects none of whose records has one."""
        codes, batches = faults.codes, faults.batches
        if groups:
            codes = np.full(len(groups.ids), -1, np.int32)
            np.maximum.at(codes, groups.owners, faults.codes)
            batches = [np.flatnonzero(codes[groups.owners] < 0)]
        labels = np.full(len(codes), -1, np.int32)
        shapes = {"memberships": (len(codes), self.model.n_clusters)}
        figures = {name: np.full(shapes.get(name, len(codes)), np.nan) for name in self.figures}
        for rows in filter(len, batches):
            places, batch_groups = (rows, None) if groups is None else _groups_of(groups, rows)
            batch_weights = None if weights is None else weights[rows]
            frame = take_rows(faults.frame, rows)
            labels[places], measured = self._measure(frame, batch_groups, batch_weights, workers)
            for name, numbers in measured.items():
                figures[name][places] = numbers
        codes[(labels < 0) & (codes < 0)] = len(faults.errors)
        problems = CodedTexts(codes, [*map(str, faults.errors), NOTHING_USABLE])
        return Scores(labels, figures, problems, groups)

    def _row_error(self, faults: Faults, frame: Frame, first_row: int | None) -> Exception:
        """Return the error of the first bad row, with all that identifies the row."""
        row = int((faults.codes >= 0).argmax())
        error = faults.errors[faults.codes[row]]
        place = f"{row} of a partition" if first_row is None else f"{first_row + row}"
        clues = []
        if frame.index is not None and (label := frame.index[row]) != (first_row or 0) + row:
            clues.append(f"index {show(label)}")
        if self.keep:
            (column,) = _kept_columns(frame, self.keep[:1], np.array([row])).values()
            clues.append(f"{show(self.keep[0])} {show(next(iter(column)))}")
        message = Message(
            f"Row {place} ({', '.join([*clues, 'counting from 0'])}): ",
            str(error),
            " With ",
            Argument("errors", "label"),
            ", such rows get no cluster and the others are scored.",
        )
        return TypeError(message) if isinstance(error, TypeError) else ValueError(message)


def assign(
    model: Model,
    names: Sequence[str],
    X: Any,
    keep: Any,
    errors: Errors,
    sample_weight: Any,
    n_jobs: int | None,
) -> Any:
    """Return the scored table, in X's kind of container. `names` are those of the clusters."""
    schema = model.schema
    figures: list[Figure] = (
        ["outlier_score"] if model.rule.is_hard else ["probability", "outlier_score"]
    )
    scoring = Scoring(model, figures, errors, sample_weight, keep := _check_keep(keep))

    def build(frame: Frame, first_row: int | None, workers: Workers) -> Any:
        return _scored_table(scoring, names, frame, first_row, workers)

    needed = None if schema.used_names is None else [*schema.used_names, *keep]
    if is_one_shot(X) and schema.group is None:
        return open_batches(X).build_each(build, needed, n_jobs)
    with Workers(n_jobs) as workers:
        return open_for(model, X).build_table(build, needed, workers)


def _check_keep(keep: Any) -> list[Hashable]:
    """Return the `keep` argument as a list of distinct names, none of which `assign` writes."""
    is_many = isinstance(keep, Iterable) and not isinstance(keep, str)
    names = list(dict.fromkeys(keep)) if is_many else [] if keep is None else [keep]
    for name in names:
        if name in NEW_COLUMNS:
            raise ValueError(f"keep names {name!r}, which assign writes itself. Rename it first.")
    return names


def _scored_table(
    scoring: Scoring, names: Sequence[str], frame: Frame, first_row: int | None, workers: Workers
) -> Any:
    """Return the result for one part of the table.

    With a `group`, it has a row for each object, with its id and its first record's kept cells.
    """
    kept = _kept_columns(frame, scoring.keep)  # before the work, in case one is absent
    labels, figures, problems, groups = scoring.score(frame, first_row, workers)
    if groups:
        schema, first_records = scoring.model.schema, np.empty(len(labels), np.int64)
        # The last write wins, so going backwards leaves each object's first record.
        first_records[groups.owners[::-1]] = np.arange(frame.n_rows)[::-1]
        group = schema.column_at(schema.group or 0).name
        group = group if frame.is_void else frame.names[schema.locate_group(frame)]
        kept = _kept_columns(frame, _check_keep([group, *scoring.keep]), first_records)
    new: list[NewColumn] = [
        labels,
        CodedTexts(labels, names, are_categories=True),
        figures["probability"] if "probability" in figures else np.full(len(labels), np.nan),
        figures["outlier_score"],
        problems,
    ]
    columns = kept | dict(zip(NEW_COLUMNS, new, strict=True))
    return make_table(frame, columns, None if groups else frame.index)


def _kept_columns(
    frame: Frame, names: Sequence[Hashable], rows: Indices | None = None
) -> dict[Hashable, Any]:
    """Return these columns as the frame holds them, whole or only these rows."""
    if frame.is_of_records:
        frame = with_keys(frame, [name for name in names if frame.find(name) is None])
    columns = {}
    for name in names:
        if (position := frame.find(name)) is None:
            hint = suggest(name, frame.names)
            raise ValueError(f"keep names {name!r}, which is not a column.{hint}")
        cells = frame.column(position)
        columns[name] = cells if rows is None else take_cells(cells, rows)
    return columns


def _groups_of(groups: Groups, rows: Indices) -> tuple[Indices, Groups]:
    """Return the numbers of the objects that have these records, and the groups of only those."""
    objects, owners = np.unique(groups.owners[rows], return_inverse=True)
    return objects.astype(np.int64), Groups(groups.ids[objects], owners.astype(np.int32))
