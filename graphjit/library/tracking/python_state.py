"""State that lives in Python and not in a Session. A checkpoint holds it as a string."""

from __future__ import annotations

import abc
import functools
import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit.graph import Tensor, constant
from graphjit.library.tracking.base import Trackable, links_of
from graphjit.library.train.saveables import SaveableObject, SaveSpec
from graphjit.ops import control


class PythonStringStateSaveable(SaveableObject):
    """Its tensor is fed when saving. Restoring calls `restore_callback` at once, without a Session."""

    def __init__(
        self, name: str, state_callback: Callable[[], Any], restore_callback: Callable[[bytes], None] | None = None
    ) -> None:
        fed = constant("")
        super().__init__(fed, [SaveSpec(fed, "", name)], name)
        self._state_callback, self._restore_callback = state_callback, restore_callback
        self.optional_restore = restore_callback is None

    def feed_dict_additions(self) -> dict[Tensor, Any]:
        return {self.op: self._state_callback()}

    def python_restore(self, restored_strings: Sequence[bytes]) -> None:
        if self._restore_callback is not None:
            self._restore_callback(*restored_strings)

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Sequence[Any] | None) -> Any:
        return control.no_op()


class PythonState(Trackable, abc.ABC):
    """Subclass it to put any Python state in a checkpoint."""

    @abc.abstractmethod
    def serialize(self) -> str | bytes: ...

    @abc.abstractmethod
    def deserialize(self, string_value: bytes) -> None: ...

    def _gather_saveables_for_checkpoint(self) -> dict[str, Any]:
        callbacks: dict[str, Any] = {"state_callback": self.serialize, "restore_callback": self.deserialize}
        return {"py_state": functools.partial(PythonStringStateSaveable, **callbacks)}


class _Array(PythonState):
    def __init__(self) -> None:
        self.array: Any = np.array([])

    def serialize(self) -> bytes:
        file = io.BytesIO()
        np.save(file, self.array, allow_pickle=False)
        return file.getvalue()

    def deserialize(self, string_value: bytes) -> None:
        self.array = np.load(io.BytesIO(string_value), allow_pickle=False)


class NumpyState(Trackable):
    """Its attributes are NumPy arrays. Restoring also adds those that the checkpoint has and this object lacks."""

    def _lookup_dependency(self, name: str) -> Any:
        return links_of(self).declared.setdefault(name, _Array())

    def __getattr__(self, name: str) -> Any:
        if name not in links_of(self).declared:
            raise AttributeError(f"This NumpyState has no array named {name!r}")
        return links_of(self).declared[name].array

    def __setattr__(self, name: str, value: Any) -> None:
        if not isinstance(value, np.ndarray | np.generic):
            raise NotImplementedError(f"A NumpyState holds only NumPy arrays, but {name} would be {value!r}")
        self._lookup_dependency(name).array = value
