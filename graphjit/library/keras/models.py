"""`tf.keras.Model` and `Sequential`: networks that can be trained and saved."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.library.keras import backend
from graphjit.library.keras.engine.network import Network
from graphjit.library.keras.engine.nodes import only
from graphjit.library.keras.engine.sequential import Stack
from graphjit.util import nest


class Model(Network):
    """`Model(inputs, outputs)` is the graph of layers between those tensors. A subclass defines `call` instead."""

    def predict(self, x: Any, batch_size: int | None = None, verbose: int = 0, steps: int | None = None) -> Any:
        """The outputs for arrays, computed `batch_size` rows at a time in Keras' session."""
        if steps is not None:
            raise NotImplementedError("Model.predict takes arrays only; for a dataset, call the model on its tensors")
        arrays = self._arrays(x)
        size = batch_size or self.inputs[0].shape[0].value or 32
        starts = range(0, max(len(arrays[0]), 1), size)
        batches = [self._run([array[start : start + size] for array in arrays]) for start in starts]
        return only([np.concatenate(parts) for parts in zip(*batches)])

    def predict_on_batch(self, x: Any) -> Any:
        return only(self._run(self._arrays(x)))

    def _arrays(self, x: Any) -> list[np.ndarray]:
        if isinstance(x, list) and not (x and isinstance(x[0], np.ndarray)) and len(self.inputs or [0]) == 1:
            x = np.asarray(x)
        x = [np.asarray(part) for part in x] if isinstance(x, list | tuple) else x
        if self.inputs is None:

            def like(array: np.ndarray) -> Any:
                dtype = None if array.dtype.kind == "f" else array.dtype
                return backend.placeholder((None, *array.shape[1:]), dtype=dtype)

            inputs = nest.map_structure(like, only(x))
            self._set_inputs(inputs)
        pairs = zip(map(np.asarray, self._in_order(x)), self.inputs)
        return [array[:, None] if array.ndim == 1 and fed.shape.rank == 2 else array for array, fed in pairs]

    def _run(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        carried = [op for layer in self._family() if layer.stateful for op in layer.get_updates_for(self.inputs)]
        return backend.get_session(self.inputs).run([self.outputs, carried], dict(zip(self.inputs, arrays)))[0]


class Sequential(Stack, Model):
    """A model whose layers follow one another."""
