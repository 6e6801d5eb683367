"""`tf.keras.callbacks.TensorBoard`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.graph import Tensor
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
from graphjit.library.keras.training import arrays
from graphjit.library.summary.writer import FileWriter
from graphjit.ops import array, summaries
from graphjit.util import nest


class TensorBoard(Board):
    """Writes to `log_dir`. Every `histogram_freq` epochs, each batch of validation also writes all summaries.

    Every `embeddings_freq` epochs, it saves the outputs of some layers for `embeddings_data`.
    """

    def __init__(
        self, log_dir: Any = "./logs", histogram_freq: int = 0, batch_size: int = 32, write_graph: bool = True,
        write_grads: bool = False, write_images: bool = False, embeddings_freq: int = 0,
        embeddings_layer_names: Sequence[str] | None = None, embeddings_metadata: Any = None,
        embeddings_data: Any = None, update_freq: int | str = "epoch", profile_batch: int = 2,
    ) -> None:  # fmt: skip
        super().__init__(log_dir, update_freq)
        self.histogram_freq, self.batch_size = histogram_freq, batch_size
        self.write_graph, self.write_grads, self.write_images = write_graph, write_grads, write_images
        self.embeddings_freq, self.embeddings_layer_names = embeddings_freq, embeddings_layer_names
        self.embeddings_metadata, self.embeddings_data = embeddings_metadata, embeddings_data
        self.merged: Tensor | None = None
        self._wants_histograms, self._total_val_batches_seen = False, 0
        self._embed: Any = None

    def set_model(self, model: Any) -> None:
        if model is not self.model:
            self.merged = self._embed = None
        self.model = model
        self._init_writer(model)

    def _init_writer(self, model: Any) -> None:
        self.writer = FileWriter(self.log_dir, self._graph() if self.write_graph else None)

    def _write_figures(self, prefix: str, figures: Logs, step: int) -> None:
        self._write_custom_summaries(step, {prefix + name: value for name, value in figures.items()})

    def _write_custom_summaries(self, step: int, logs: Logs | None = None) -> None:
        """Programs override this, to send the figures of validation elsewhere."""
        for tag, value in (logs or {}).items():
            add_scalar(self.writer, tag, value, step)

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._wants_histograms = bool(self.histogram_freq) and epoch % self.histogram_freq == 0

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        super().on_epoch_end(epoch, logs)
        if self.embeddings_freq and epoch % self.embeddings_freq == 0:
            self._write_embeddings(epoch)

    def on_train_end(self, logs: Logs | None = None) -> None:
        self.writer.close()

    # Histograms

    def _summarize(self, layer: Any) -> None:
        for weight in layer.weights:
            summaries.histogram(tag_of(weight), weight)
            if self.write_images and (images := as_images(weight, array)) is not None:
                summaries.image(tag_of(weight), images)
        if self.write_grads and (weights := layer.trainable_weights):
            for weight, grad in zip(weights, backend.gradients(self.model.total_loss, weights)):
                if grad is not None:
                    summaries.histogram(f"{tag_of(weight)}_grad", getattr(grad, "values", grad))
        # The `output` of a layer that is shared may belong to another model, whose inputs are not fed.
        outputs = nest.flatten(getattr(layer, "output", [])) if len(layer._inbound_nodes) <= 1 else []
        for number, output in enumerate(outputs):
            if isinstance(output, Tensor) and (output.dtype.is_floating or output.dtype.is_integer):
                summaries.histogram(f"{layer.name}_out" + f"_{number}" * (len(outputs) > 1), output)

    def on_test_begin(self, logs: Logs | None = None) -> None:
        if not self._wants_histograms:
            return
        self.model._make_test_function()
        if self.merged is None:
            with self._graph().as_default():
                for layer in self.model.layers:
                    self._summarize(layer)
                self.merged = summaries.merge_all()
        if self.merged is not None and self.merged not in self.model.test_function.fetches:
            self.model.test_function.fetches.append(self.merged)
            self.model.test_function.fetch_callbacks[self.merged] = self._write_merged

    def _write_merged(self, summary: bytes) -> None:
        self.writer.add_summary(summary, self._total_val_batches_seen)
        self._total_val_batches_seen += 1

    def on_test_end(self, logs: Logs | None = None) -> None:
        if self._wants_histograms and self.model.test_function.fetch_callbacks.pop(self.merged, None):
            self.model.test_function.fetches.remove(self.merged)
        self._wants_histograms = False

    # Embeddings

    def _write_embeddings(self, epoch: int) -> None:
        if self.embeddings_data is None:
            raise ValueError("To visualize embeddings, TensorBoard needs embeddings_data to run the model on")
        model = self.model
        names = self.embeddings_layer_names or [x.name for x in model.layers if type(x).__name__ == "Embedding"]
        if not names:
            raise ValueError("The model has no Embedding layer to visualize; name others in embeddings_layer_names")
        if self._embed is None:
            self._embed = backend.function(model._feed_inputs, [model.get_layer(name).output for name in names])
            describe_embeddings(self.writer, {x: f"{x}_embedding:0" for x in names}, self.embeddings_metadata)
        data = model._standardize_user_data(self.embeddings_data)[0]
        starts = range(0, arrays.row_count(data[0]) or 0, self.batch_size)
        batches = [self._embed([x[start : start + self.batch_size] for x in data]) for start in starts]
        outputs = [np.concatenate(parts) for parts in zip(*batches)]
        embeddings = {f"{name}_embedding": x.reshape(len(x), -1) for name, x in zip(names, outputs)}
        save_embeddings(os.path.join(self.log_dir, "keras_embedding.ckpt"), embeddings, epoch)
