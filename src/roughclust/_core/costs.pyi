from roughclust._arrays import Codes, Floats, Singles

class Costs:
    @property
    def n_clusters(self) -> int: ...
    @staticmethod
    def of_modes(
        modes: Codes,
        missing: Codes | None,
        weights: Codes | None,
        mismatch: float,
        numbers: Singles,
    ) -> Costs: ...
    @staticmethod
    def of_table(levels: Floats, base: Singles, numbers: Singles) -> Costs: ...
