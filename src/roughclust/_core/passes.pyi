from roughclust._arrays import Codes, Floats, Singles
from roughclust._core.costs import Costs
from roughclust._core.rows import Rows

GROUP: int
HEADER: int

def assign(
    rows: Rows,
    costs: Costs,
    labels: Codes,
    least: Singles | None,
    statistics: Floats | None,
    start: int,
    stop: int,
    sums_losses: bool = False,
) -> None: ...
def count(rows: Rows, labels: Codes, statistics: Floats, start: int, stop: int) -> None: ...
def distances(rows: Rows, costs: Costs, out: Floats, start: int, stop: int) -> None: ...
def fuzzy_memberships(
    fuzziness: float,
    rows: Rows,
    costs: Costs,
    memberships: Floats | None,
    losses: Floats | None,
    statistics: Floats | None,
    start: int,
    stop: int,
) -> None: ...
def posteriors(
    rows: Rows,
    costs: Costs,
    memberships: Floats | None,
    losses: Floats | None,
    statistics: Floats | None,
    start: int,
    stop: int,
) -> None: ...
