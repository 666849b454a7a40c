"""The closing section of a report: how the segments were found, and how far to trust them."""

import math
from collections.abc import Iterator

from roughclust._render import UNCUT, count_of, show
from roughclust._reports.audit import audit_of
from roughclust._reports.description import grouped
from roughclust._reports.profile_records import Profile
from roughclust._reports.report.records import Cell, ColumnLine, Stability, percent
from roughclust._reports.segments import Segments
from roughclust._version import __version__

# Hennig's guide to the Jaccard index, from the help of R's fpc::clusterboot.
_VERDICTS = (0.85, "very stable"), (0.75, "stable"), (0.6, "loosely defined"), (0, "unstable")
_MOST_LISTED = 50


def verdicts(stability: Stability) -> list[tuple[Cell, str]]:
    """Return each segment's overlap with its match in other fits, and what that means."""
    return [
        (Cell(), "too small to judge")
        if math.isnan(overlap)
        else (
            percent(overlap),
            next(word for least, word in _VERDICTS if round(overlap, 2) >= least),
        )
        for overlap in stability.overlaps.tolist()
    ]


def paragraphs(segments: Segments, profile: Profile, stability: Stability) -> dict[str, str]:
    """Return the text of the closing section, by heading."""
    model, level = segments.model, f"{profile.confidence:.0%}"
    texts = {
        "Stability": (
            f"The model was fitted {stability.n_fits} more times, each time from scratch on half "
            f"of {count_of(stability.n_rows, profile.unit)}. A segment's overlap is the share of "
            "the members of it or of its closest match that are in both (the Jaccard index), on "
            "average. From 75% a segment is stable. Below 60%, another sample would not show it."
        ),
        "Model": (
            f"The segments are the clusters of a {model.name} model, from roughclust "
            f"{__version__}. Shares are of those that have a value in the column."
        ),
        "Marks": (
            f"A figure is marked as above or below the whole table if its {level} interval "
            "excludes the whole table's figure, and it differs by at least 0.2 of a standard "
            "deviation. In the columns that were not clustered on, each two segments are compared, "
            "with Holm's adjustment within the column, and p tests whether any differ."
        ),
        "Separation": (
            "This is the share of a column's variation that lies between the segments, from "
            "0 to 1. It is scaled down for a column that under half the rows fill."
        ),
    }
    notes = [note.replace("\n", " ") for note in profile.notes]
    if any(column.is_corrected for column in profile.columns):
        notes.append("The distributions of numbers are plain counts by label.")
    if unused := [profile.display(name, longest=UNCUT) for name in profile.unused]:
        more = f" and {len(unused) - _MOST_LISTED:,} more" * (len(unused) > _MOST_LISTED)
        notes.append(f"Not shown: {', '.join(unused[:_MOST_LISTED])}{more}.")
    return texts | {"Notes": " ".join(notes)}


def column_lines(segments: Segments, profile: Profile) -> Iterator[ColumnLine]:
    """Yield the audit of the fit's columns, with the separation of each."""
    audit = audit_of(segments.model.schema.columns)
    separations = {column.column: column.separation for column in profile.columns}
    decisions = grouped(audit.decisions, "column")
    for column in audit.columns:
        name = column.column
        text = show(name, UNCUT)
        if audit.display.has_label(name):
            text += f": {audit.display(name, longest=UNCUT)}"
        reasons = [column.why, *(d.decision for d in decisions.get(name, ()))]
        gaps = percent(column.missing_share) if column.missing_share else Cell()
        why = show("; ".join(filter(None, reasons)) or column.role, UNCUT)
        yield ColumnLine(text, column.role, separations.get(name), gaps, why)
