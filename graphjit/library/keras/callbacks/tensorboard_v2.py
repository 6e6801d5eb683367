"""The TensorBoard callback of TensorFlow 2, which 1.14 has in `tensorflow.python.keras.callbacks`."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from graphjit.formats import protos
from graphjit.library.keras import backend
from graphjit.library.keras.callbacks.base import Logs
from graphjit.library.keras.callbacks.boards import (
    Board,
    add_scalar,
    as_images,
    describe_embeddings,
    save_embeddings,
    tag_of,
)
from graphjit.library.summary.writer import FileWriter
from graphjit.ops.summaries import values
from graphjit.util import logs as logging


class TensorBoard(Board):
    """Writes to the folders `train` and `validation`, and shows weights but no outputs."""

    def __init__(
        self, log_dir: Any = "logs", histogram_freq: int = 0, write_graph: bool = True, write_images: bool = False,
        update_freq: int | str = "epoch", profile_batch: int = 2, embeddings_freq: int = 0,
        embeddings_metadata: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        if unknown := kwargs.keys() - {"write_grads", "batch_size", "embeddings_layer_names", "embeddings_data"}:
            raise ValueError(f"Unrecognized arguments of the TensorBoard callback: {sorted(unknown)}")
        for name in kwargs:
            logging.warning(f"This TensorBoard callback ignores `{name}`; tf.keras.callbacks.TensorBoard takes it.")
        super().__init__(log_dir, update_freq)
        self.histogram_freq, self.write_graph, self.write_images = histogram_freq, write_graph, write_images
        self.embeddings_freq, self.embeddings_metadata = embeddings_freq, embeddings_metadata
        self._writers: dict[str, FileWriter] = {}

    def _get_writer(self, run: str) -> FileWriter:
        if run not in self._writers:
            self._writers[run] = FileWriter(os.path.join(self.log_dir, run))
        return self._writers[run]

    def set_model(self, model: Any) -> None:
        self.model = model
        if self.write_graph:
            self._get_writer("train").add_graph(self._graph())

    def _write_figures(self, prefix: str, figures: Logs, step: int) -> None:
        for name, value in figures.items():
            writer = self._get_writer("validation" if name.startswith("val_") else "train")
            add_scalar(writer, prefix + name.removeprefix("val_"), value, step)

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        super().on_epoch_end(epoch, logs)
        if self.histogram_freq and epoch % self.histogram_freq == 0:
            self._write_weights(epoch)
        if self.embeddings_freq and epoch % self.embeddings_freq == 0:
            tables = {x.name: x.embeddings for x in self.model.layers if hasattr(x, "embeddings")}
            if tables:
                names = {layer: table.name for layer, table in tables.items()}
                describe_embeddings(self._get_writer("train"), names, self.embeddings_metadata)
                embeddings = {table.op.name: backend.get_value(table) for table in tables.values()}
                save_embeddings(os.path.join(self.log_dir, "train", "keras_embedding.ckpt"), embeddings, epoch)

    def _write_weights(self, epoch: int) -> None:
        summary, red = protos.Summary(), np.array([255, 0, 0, 255], np.uint8)
        for weight, value in zip(self.model.weights, self.model.get_weights()):
            tag = np.array(tag_of(weight).encode(), object)
            values.add_histogram(summary, tag, value)
            if self.write_images and (images := as_images(value, np)) is not None:
                values.add_images(summary, tag, images, limit=3, bad_color=red)
        self._get_writer("train").add_summary(summary, epoch)

    def on_train_end(self, logs: Logs | None = None) -> None:
        while self._writers:
            self._writers.popitem()[1].close()
