from roughclust._arrays import Floats

NEGLIGIBLE: float

class CompiledFamily:
    n_columns: int
    n_sums: int
    n_products: int
    n_parameters: int
    n_terms: int
    def update(self, sizes: Floats, values: Floats) -> Floats: ...
    def terms(self, parameters: Floats) -> Floats: ...
    def movement(self, old: Floats, new: Floats, sizes: Floats, values: Floats) -> Floats: ...
    def penalty(
        self, parameters: Floats, sizes: Floats, values: Floats, weights: Floats
    ) -> float: ...
    def least_costs(self, sizes: Floats, values: Floats) -> Floats: ...
