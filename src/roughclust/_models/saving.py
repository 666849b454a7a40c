"""The methods of an estimator that put it in a model file or a pickle."""

from collections.abc import Mapping
from dataclasses import replace
from inspect import signature
from typing import Any, ClassVar

from roughclust._engine.memberships import Hard, Membership
from roughclust._engine.model import Model
from roughclust._estimator import BaseEstimator
from roughclust._fields import Fields
from roughclust._files import FileOrPath
from roughclust._format.document import open_to_write, write_document
from roughclust._format.migrations import VERSION, migrate
from roughclust._format.model import read_model, write_model
from roughclust._format.parameters import write_parameters
from roughclust._public import PUBLIC
from roughclust._scorer import ScoresRows


class Saves(ScoresRows, BaseEstimator):
    """An estimator whose model goes to files and to pickles in one format."""

    _membership: ClassVar[type[Membership]] = Hard

    def save(self, path: FileOrPath, *, metadata: Mapping[str, Any] | None = None) -> None:
        """Write the model as JSON that `roughclust.load` reads. It holds no rows and no code.

        Args:
            path: A path, or a file object that is open for writing bytes and is left open. If
                writing fails, a file already at the path stays as it was.
            metadata: Any of your own notes that JSON can hold, such as {"run": 17}. A loaded model
                has them as `metadata_`. None keeps those that the model has.
        """
        model = self._fitted()
        if PUBLIC.get(model.name) is not type(self):
            names = ", ".join(name for name, cls in PUBLIC.items() if issubclass(cls, Saves))
            raise TypeError(
                f"A model file holds no code, so it cannot hold a {model.name}. Save one of "
                f"{names}."
            )
        columns = [column._replace(kind=column.kind.for_file()) for column in model.schema.columns]
        model = replace(model, schema=model.schema.with_columns(columns))
        parameters = write_parameters(self.get_params(deep=False), model.column_weights)
        content = {"model": model.name, "parameters": parameters, **write_model(model)}
        data = write_document(content, self.metadata_ if metadata is None else metadata)
        with open_to_write(path) as file:
            file.write(data)

    def __getstate__(self) -> dict[str, Any]:
        """Return the state with the model in its saved format, so moving code breaks no pickle."""
        state = dict(vars(self))
        if "_model" in state:
            state["_model"] = {"version": VERSION, **write_model(self._model)}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle. A parameter that is newer than the pickle gets its default."""
        parameters = signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        self.__dict__.update(defaults | state)
        if "_model" in state:
            self.package_version_ = state.get("package_version_")
            self.metadata_ = state.get("metadata_", {})
            self._read_model(migrate(Fields(state["_model"])))

    def _read_model(self, document: Fields) -> None:
        """Store the model that a file or pickle holds, or refuse one of another kind."""
        model = read_model(document, type(self).__name__)
        document.require(self._can_use(model), "clusters", f"those of a {model.name}")
        self._model = model

    def _can_use(self, model: Model) -> bool:
        """Return whether all of this estimator's methods work on a model from a file."""
        return isinstance(model.rule.membership, self._membership) and model.schema.group is None
