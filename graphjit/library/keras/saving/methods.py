"""The methods by which a Model writes and reads itself."""

from __future__ import annotations

import os
from typing import Any

from graphjit.formats.checkpoint.state import update_checkpoint_state_internal
from graphjit.library.keras import backend
from graphjit.library.keras.backend.state import graph_state
from graphjit.library.keras.engine.network import Network
from graphjit.library.keras.saving import hdf5, model_config, save, weights
from graphjit.library.tracking.base import is_trackable
from graphjit.util import logs

_FORMATS = {"tf": "tf", "tensorflow": "tf", "h5": "h5", "hdf5": "h5", "keras": "h5"}


def _is_hdf5_filepath(path: str) -> bool:
    return path.endswith((".h5", ".hdf5", ".keras"))


class Saving(Network):
    _keras_saver: Any = None

    def _updated_config(self) -> dict[str, Any]:
        return model_config.described(self)

    def to_json(self, **kwargs: Any) -> str:
        """The model without its weights. The arguments go to `json.dumps`."""
        return model_config.to_json(self._updated_config(), **kwargs)

    def to_yaml(self, **kwargs: Any) -> str:
        return model_config.to_yaml(self._updated_config(), **kwargs)

    def save(
        self, filepath: Any, overwrite: bool = True, include_optimizer: bool = True, save_format: str | None = None
    ) -> None:
        save.save_model(self, filepath, overwrite, include_optimizer, save_format)

    @property
    def _trackable_saver(self) -> Any:
        from graphjit.library.tracking.checkpoint import TrackableSaver  # which knows the dependencies of models

        self._keras_saver = self._keras_saver or TrackableSaver(self)
        return self._keras_saver

    def save_weights(self, filepath: Any, overwrite: bool = True, save_format: str | None = None) -> None:
        """Writes HDF5 if the name ends in .h5, .hdf5 or .keras, and otherwise a checkpoint of TensorFlow's."""
        self._assert_weights_created()
        path = os.fsdecode(filepath)
        implied = "h5" if _is_hdf5_filepath(path) else "tf"
        if (chosen := _FORMATS.get((save_format or implied).lower().strip())) is None:
            raise ValueError(f"Unknown format {save_format!r}: it must be 'tf' or 'h5'")
        if chosen == "h5":
            if save.may_write(path, overwrite):
                with hdf5.writing(path) as file:
                    weights.save_weights_to_hdf5_group(file, self.layers)
        elif implied == "h5":
            raise ValueError(f"save_weights got save_format={save_format!r}, but {path} looks like an HDF5 file")
        elif save.may_write(f"{path}.index", overwrite):
            if (optimizer := getattr(self, "optimizer", None)) and not is_trackable(optimizer):
                logs.warning("This model was compiled with a Keras optimizer (%s) whose state is not saved", optimizer)
            self._trackable_saver.save(path, session=backend.get_session(self.weights))
            update_checkpoint_state_internal(os.path.dirname(path), path, [path], save_relative_paths=True)

    def load_weights(self, filepath: Any, by_name: bool = False) -> Any:
        """Reads either format. For a checkpoint it gives the status, and weights that are made later are loaded too."""
        path = os.fsdecode(filepath)
        is_checkpoint = os.path.exists(f"{path}.index") or not hdf5.has_signature(path)
        if is_checkpoint and not _is_hdf5_filepath(path):
            return self._load_checkpoint(path, by_name)
        self._assert_weights_created()
        with hdf5.reading(path) as file:
            with hdf5.watching(file, "its weights"):
                is_whole_model = "layer_names" not in file.attrs and "model_weights" in file
                group = hdf5.member(file, "model_weights") if is_whole_model else file
            load = weights.load_weights_from_hdf5_group_by_name if by_name else weights.load_weights_from_hdf5_group
            load(group, self.layers)
        return None

    def _load_checkpoint(self, path: str, by_name: bool) -> Any:
        session = backend.get_session(self.weights if self.built else ())
        with session.graph.as_default():
            status = self._trackable_saver.restore(path)
        if by_name:
            raise NotImplementedError(
                "by_name=True needs an HDF5 file; a checkpoint is matched by the model's structure"
            )
        if not hasattr(status, "run_new_restore_ops"):
            raise NotImplementedError(
                f"Streaming restore not supported from name-based checkpoints, such as {path}. Use a tf.train.Saver"
            )
        status.assert_nontrivial_match()
        status.run_new_restore_ops(session)
        graph_state(session.graph).late_loads[id(self)] = status.run_new_restore_ops
        return status
