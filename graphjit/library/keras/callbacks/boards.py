"""What the two TensorBoard callbacks share."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from graphjit.formats import protos
from graphjit.graph import Graph
from graphjit.library.keras import backend
from graphjit.library.keras.callbacks.base import Callback, Logs
from graphjit.library.summary.projector import visualize_embeddings
from graphjit.library.summary.writer import FileWriter
from graphjit.library.train.saver import Saver
from graphjit.library.variables import Variable
from graphjit.ops import array
from graphjit.runtime.session import Session

_NO_FIGURES = ("batch", "size", "num_steps")


def as_images(weight: Any, ops: Any) -> Any:
    """Grey images of a weight with up to three long axes, or None. `ops` is NumPy or the array ops."""
    sizes = [int(size) for size in weight.shape if int(size) != 1]
    if not 1 <= len(sizes) <= 3:
        return None
    order = [0, 1, 2]
    if len(sizes) == 3 and backend.image_data_format() == "channels_last":
        order = [2, 0, 1]
    elif len(sizes) == 1 or len(sizes) == 2 and sizes[0] > sizes[1]:
        order = [0, 2, 1]
    return ops.transpose(ops.reshape(weight, [1] * (3 - len(sizes)) + sizes + [1]), [*order, 3])


def tag_of(weight: Any) -> str:
    return weight.name.replace(":", "_")


def describe_embeddings(writer: FileWriter, tensors: Mapping[str, str], metadata: Any) -> None:
    """`tensors` has the name in the checkpoint for each layer's name."""
    config = protos.ProjectorConfig()
    for layer, name in tensors.items():
        path = metadata.get(layer) if isinstance(metadata, Mapping) else metadata
        config.embeddings.add(tensor_name=name, metadata_path=path)
    visualize_embeddings(writer, config)


def save_embeddings(path: str, embeddings: Mapping[str, np.ndarray], epoch: int) -> None:
    """They get a graph of their own, which leaves the model's as it is."""
    with Session(graph=Graph()) as session:
        variables = [Variable(array.placeholder(x.dtype, x.shape), name=name) for name, x in embeddings.items()]
        for variable, value in zip(variables, embeddings.values()):
            variable.load(value, session)
        Saver(variables).save(session, path, epoch, write_meta_graph=False)


class Board(Callback):
    """Writes the figures after each epoch, and after each `update_freq` samples if that is a number or "batch"."""

    def __init__(self, log_dir: Any, update_freq: int | str) -> None:
        self.log_dir = os.fspath(log_dir)
        self.update_freq: Any = 1 if update_freq == "batch" else update_freq
        self._samples_seen = self._samples_seen_at_last_write = self._total_batches_seen = 0

    def _is_idle(self, hook: Callable[..., None]) -> bool:
        return super()._is_idle(hook) or (hook is Board.on_batch_end and self.update_freq == "epoch")

    def _graph(self) -> Graph:
        return self.model.inputs[0].graph if self.model.inputs else backend.get_graph()

    def _write_figures(self, prefix: str, figures: Logs, step: int) -> None:
        raise NotImplementedError

    def _write_logs(self, prefix: str, logs: Logs | None, step: int) -> None:
        self._write_figures(prefix, {name: x for name, x in (logs or {}).items() if name not in _NO_FIGURES}, step)

    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        self._samples_seen += (logs or {}).get("size", 1)
        if self.update_freq != "epoch" and self._samples_seen - self._samples_seen_at_last_write >= self.update_freq:
            self._write_logs("batch_", logs, self._total_batches_seen)
            self._samples_seen_at_last_write = self._samples_seen
        self._total_batches_seen += 1

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self._write_logs("epoch_", logs, epoch if self.update_freq == "epoch" else self._samples_seen)


def add_scalar(writer: FileWriter, tag: str, value: Any, step: int) -> None:
    summary = protos.Summary()
    summary.value.add(tag=tag, simple_value=np.asarray(value, float).item())
    writer.add_summary(summary, step)
