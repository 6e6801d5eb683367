"""Keeps the variables that columns make, since a column itself holds none."""

from __future__ import annotations

from typing import Any

from graphjit.library.variables import get_variable


class StateManager:
    """The variables and other resources of one layer's columns, by column and name. `layer` may be None."""

    def __init__(self, layer: Any = None, trainable: bool = True) -> None:
        self._layer, self._trainable = layer, trainable
        self._kept: dict[tuple[Any, str], Any] = {}
        self._prepared: set[Any] = set()

    def prepare(self, column: Any) -> None:
        """Has the column make its variables in the current scope, unless it has done so."""
        if column not in self._prepared:
            self._prepared.add(column)
            column.create_state(self)

    def has_prepared(self, column: Any) -> bool:
        return column in self._prepared

    def create_variable(
        self, feature_column: Any, name: str, shape: Any, dtype: Any = None, trainable: bool = True,
        use_resource: bool = True, initializer: Any = None,
    ) -> Any:  # fmt: skip
        if self.find(feature_column, name) is not None:
            raise ValueError(f"Variable already exists: the column {feature_column.name} has one called {name}")
        trainable = trainable and self._trainable
        variable = get_variable(name, shape, dtype, initializer, trainable=trainable, use_resource=use_resource)
        self.keep_variable(feature_column, name, variable)
        return variable

    def keep_variable(self, column: Any, name: str, variable: Any) -> None:
        self.add_resource(column, name, variable)
        if self._layer is not None:
            from graphjit.library.keras.backend.state import track_variable

            for part in list(variable) if hasattr(variable, "_get_variable_list") else [variable]:
                weights = self._layer._trainable_weights if part.trainable else self._layer._non_trainable_weights
                if part not in weights:
                    weights.append(track_variable(part))

    def add_resource(self, feature_column: Any, name: str, resource: Any) -> None:
        self._kept[feature_column, name] = resource

    def find(self, column: Any, name: str) -> Any:
        return self._kept.get((column, name))

    def get_variable(self, feature_column: Any, name: str) -> Any:
        if (found := self.find(feature_column, name)) is None:
            raise ValueError(f"{name} does not exist: create_state of the column {feature_column.name} has not made it")
        return found

    get_resource = get_variable
