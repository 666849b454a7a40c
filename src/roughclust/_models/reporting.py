"""The methods of an estimator that describe its clusters, and explain its scores."""

from typing import Any, Self

from roughclust._arrays import Floats
from roughclust._checks import check_count, check_number
from roughclust._files import FilePath, replacing
from roughclust._fit.plan import FitPlan
from roughclust._reports import TITLE
from roughclust._reports.describe import describe
from roughclust._reports.description import Description
from roughclust._reports.names import with_names
from roughclust._reports.profile import profile
from roughclust._reports.profile_records import Profile
from roughclust._reports.report import writer_for
from roughclust._reports.rules import Rules, rules
from roughclust._reports.segments import Segments, read_segments
from roughclust._scorer import ScoresRows
from roughclust._scoring.explain import Explanation, explain
from roughclust._scoring.outliers import OutlierExplanation, explain_outliers, outlier_scores
from roughclust._workers import Workers


class Reports(ScoresRows):
    """What a fitted estimator says of its clusters and of single rows."""

    gaps: Any

    def describe(self, top: int | None = 5) -> Description:
        """Show each cluster's size and distinctive values, and how well each column separates them.

        It reads only what the fit kept, so it needs no rows. `top` is the most levels to list for a
        cluster. None lists every level, distinctive or not.
        """
        return describe(self._fitted(), top)

    def profile(
        self, X: Any, sample_weight: Any = None, *, corrected: bool = True, confidence: float = 0.95
    ) -> Profile:
        """Compare the clusters on every column of X, also those not clustered on, such as churn.

        Shares and means have intervals, and each column an effect size. The columns outside the
        model also have a test, and comparisons of each two clusters. For `LatentClass` they are
        `corrected` for uncertain membership by the BCH method; otherwise every figure is what
        grouping by `predict` gives.
        """
        confidence = check_number("confidence", confidence, 0, 1, strict=True)
        with Workers(self.n_jobs) as workers:
            return profile(self._segments(X, sample_weight, workers), corrected, confidence)

    def rules(
        self, X: Any, sample_weight: Any = None, *, max_rules: int = 3, max_conditions: int = 3
    ) -> Rules:
        """Find a few short if-then rules for each cluster, with coverage and precision in X."""
        limits = check_count("max_rules", max_rules), check_count("max_conditions", max_conditions)
        if self._fitted().schema.group is not None:
            raise TypeError("Rules are about single rows, but objects have many. Use profile.")
        with Workers(self.n_jobs) as workers:
            return rules(self._segments(X, sample_weight, workers, takes_outside=False), *limits)

    def report(
        self, path: FilePath, X: Any, sample_weight: Any = None, *, title: str = TITLE
    ) -> None:
        """Write a report on the clusters of X: a workbook if `path` ends in .xlsx, or else a page.

        It has a card for each cluster, every column by cluster, a map, rules, and the method with
        each cluster's stability. The page is one HTML file that loads nothing. Neither holds
        identifiers or rows. Needs the `report` extra.
        """
        with replacing(path) as file:
            file.write(report_bytes(self, path, X, sample_weight, title))

    def name_clusters(self, names: Any) -> Self:
        """Give the clusters names, which are saved, survive `refit` and show in every report.

        `names` has one for each cluster, or maps some cluster numbers to theirs. None, as one name
        or as `names`, restores the suggested names. `predict` still gives numbers.
        """
        self._model = with_names(self._fitted(), names)
        return self

    def explain(self, rows: Any) -> Explanation:
        """Show each column's part in each row's choice of its cluster over the runner-up.

        A row's parts add up to the difference of those two costs in `transform`.
        """
        with Workers(self.n_jobs) as workers:
            return explain(self._fitted(), rows, None, workers)

    def outlier_scores(self, X: Any) -> Floats:
        """Return how odd each row is: about 0 on average, and higher for an odder one.

        The score is the row's surprise, or negative log density, beyond that of a usual row. It is
        measured in the large cluster that suits the row best, and in the whole table. An unseen
        level counts as rare, and a gap as usual.
        """
        with Workers(self.n_jobs) as workers:
            return outlier_scores(self._fitted(), X, None, workers)

    def explain_outliers(self, X: Any) -> OutlierExplanation:
        """Split `outlier_scores` by column. The result prints the oddest rows."""
        with Workers(self.n_jobs) as workers:
            return explain_outliers(self._fitted(), X, None, workers)

    def _plan(self) -> FitPlan:
        raise NotImplementedError

    def _segments(
        self, X: Any, sample_weight: Any, workers: Workers, takes_outside: bool = True
    ) -> Segments:
        """Read and label X for a report. If it `takes_outside`, unused columns are read too."""
        settings = self.gaps, getattr(self, "smoothing", 0.0)
        return read_segments(self._fitted(), X, sample_weight, *settings, workers, takes_outside)


def report_bytes(
    estimator: Reports, path: FilePath, X: Any, sample_weight: Any, title: str
) -> bytes:
    """Return the content of a report, in the form that the path's suffix asks for."""
    from roughclust._fit.stability import stability
    from roughclust._reports.report.figures import check_segment_count, gather

    write = writer_for(path)
    check_segment_count(estimator._fitted())
    with Workers(estimator.n_jobs) as workers:
        segments = estimator._segments(X, sample_weight, workers)
        return write(gather(segments, stability(estimator._plan(), segments), title))
