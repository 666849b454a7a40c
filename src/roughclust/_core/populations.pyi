from roughclust._arrays import Floats, Indices, Singles
from roughclust._core.costs import Costs
from roughclust._core.rows import Rows

def count_population(
    rows: Rows,
    costs: Costs,
    k: int,
    fuzziness: float,
    mutated: Indices,
    new_powers: Singles,
    counts: Floats,
    masses: Floats | None,
) -> None: ...
