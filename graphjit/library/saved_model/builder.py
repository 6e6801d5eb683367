"""Writes a SavedModel. The file `saved_model.pb` comes last, so a folder that has it is complete."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections.abc import Iterable, Mapping
from typing import Any

from graphjit.formats import protos
from graphjit.formats.files import Path, file_errors, local_path
from graphjit.formats.messages import write_message
from graphjit.graph import Graph, GraphKeys, Operation, Tensor, get_default_graph, string
from graphjit.library.saved_model import constants, tag_constants
from graphjit.library.saved_model.signature_constants import DEFAULT_SERVING_SIGNATURE_DEF_KEY
from graphjit.library.saved_model.signature_def_utils import op_signature_def, predict_signature_def
from graphjit.library.train.saver import Saver


def _check_signatures(signatures: Mapping[str, Any]) -> None:
    for key, signature in signatures.items():
        if key in (constants.INIT_OP_SIGNATURE_KEY, constants.TRAIN_OP_SIGNATURE_KEY):
            raise KeyError(f"The signature key '{key}' is reserved")
        for name, info in [*signature.inputs.items(), *signature.outputs.items()]:
            if info.WhichOneof("encoding") is None or not info.dtype:
                raise AssertionError(f"'{name}' of the signature '{key}' needs the name and the dtype of a tensor")


def _set_main_op(graph: Graph, main_op: Operation | None) -> None:
    if main_op is None:
        return
    if not isinstance(main_op, Operation):
        raise TypeError(f"main_op must be an Operation, not {main_op!r}")
    for key in constants.MAIN_OP_KEY, constants.LEGACY_INIT_OP_KEY:
        if graph.get_collection(key):
            raise ValueError(f"Graph already contains a main op, in the collection '{key}'")
    graph.add_to_collection(constants.MAIN_OP_KEY, main_op)


def _asset_path(tensor: Any) -> str:
    if not (isinstance(tensor, Tensor) and tensor.op.type == "Const" and tensor.dtype is string and tensor.shape == []):
        raise TypeError(f"An asset must be a constant that holds one path, not {tensor!r}")
    return os.fsdecode(tensor.op.attrs["value"].item())


class SavedModelBuilder:
    """Call `add_meta_graph_and_variables` once, `add_meta_graph` for each further graph, and then `save`."""

    def __init__(self, export_dir: Path) -> None:
        self._export_dir = local_path(export_dir)
        self._model = protos.SavedModel(saved_model_schema_version=constants.SAVED_MODEL_SCHEMA_VERSION)
        self._has_saved_variables = False
        with file_errors(export_dir) as folder:
            os.makedirs(folder, exist_ok=True)
            if os.listdir(folder):
                raise AssertionError(f"Export directory already exists, and is not empty: {folder}")

    def add_meta_graph_and_variables(
        self,
        sess: Any,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Iterable[Tensor] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Any = None,
    ) -> None:
        """Adds the session's graph, and writes the values of its variables."""
        if self._has_saved_variables:
            raise AssertionError("The variables are saved already; add further graphs with add_meta_graph")
        with sess.graph.as_default():
            saver = self._prepare(signature_def_map, assets_collection, main_op or legacy_init_op, saver)
            with file_errors(os.path.join(self._export_dir, constants.VARIABLES_DIRECTORY)) as folder:
                os.makedirs(folder, exist_ok=True)
            prefix = os.path.join(folder, constants.VARIABLES_FILENAME)
            saver.save(sess, prefix, write_meta_graph=False, write_state=False)
            self._add(saver, tags, signature_def_map, clear_devices, strip_default_attrs)
        self._has_saved_variables = True

    def add_meta_graph(
        self,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Iterable[Tensor] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Any = None,
    ) -> None:
        """Adds the default graph, which will be restored from the variables that were written first."""
        if not self._has_saved_variables:
            raise AssertionError("No variables are saved yet; call add_meta_graph_and_variables first")
        saver = self._prepare(signature_def_map, assets_collection, main_op or legacy_init_op, saver)
        self._add(saver, tags, signature_def_map, clear_devices, strip_default_attrs)

    def save(self, as_text: bool = False) -> bytes:
        """Writes the graphs, and gives the file's path."""
        name = constants.SAVED_MODEL_FILENAME_PBTXT if as_text else constants.SAVED_MODEL_FILENAME_PB
        path = os.path.join(self._export_dir, name)
        write_message(self._model, path, as_text)
        return os.fsencode(path)

    def _prepare(self, signatures: Any, assets: Iterable[Tensor] | None, main_op: Operation | None, saver: Any) -> Any:
        graph = get_default_graph()
        _check_signatures(signatures or {})
        for tensor in assets or ():
            asset = protos.AssetFileDef(
                filename=self._copy_asset(_asset_path(tensor)), tensor_info={"name": tensor.name}
            )
            packed = protos.CollectionDef.AnyList().value.add()
            packed.Pack(asset)
            graph.add_to_collection(constants.ASSETS_KEY, packed)
        _set_main_op(graph, main_op)
        return saver or Saver(sharded=True, allow_empty=True)

    def _copy_asset(self, path: str) -> str:
        """Gives the copy's name, which has a suffix if a different file has the plain one."""
        folder, name, count = os.path.join(self._export_dir, constants.ASSETS_DIRECTORY), os.path.basename(path), 0
        with file_errors(path) as source:
            os.makedirs(folder, exist_ok=True)
            while os.path.exists(copy := os.path.join(folder, name)) and not filecmp.cmp(source, copy, shallow=False):
                count += 1
                name = f"{os.path.basename(path)}_{count}"
            shutil.copyfile(source, copy)
        return name

    def _add(self, saver: Any, tags: Iterable[str], signatures: Any, clear_devices: bool, strip: bool) -> None:
        meta = saver.export_meta_graph(clear_devices=clear_devices, strip_default_attrs=strip)
        meta.meta_info_def.tags.extend(tags)
        for key, signature in (signatures or {}).items():
            meta.signature_def[key].CopyFrom(signature)
        self._model.meta_graphs.append(meta)


class _SavedModelBuilder(SavedModelBuilder):
    """Writes TensorFlow 2's layout, in which the assets and the initializer are not in collections."""

    def add_meta_graph_and_variables(  # type: ignore[override]
        self, sess: Any, tags: Iterable[str], signature_def_map: Mapping[str, Any] | None = None,
        assets_list: Iterable[Tensor] | None = None, clear_devices: bool = False, init_op: Any = None,
        train_op: Any = None, strip_default_attrs: bool = False, saver: Any = None,
    ) -> None:  # fmt: skip
        options = {"clear_devices": clear_devices, "strip_default_attrs": strip_default_attrs, "saver": saver}
        super().add_meta_graph_and_variables(sess, tags, signature_def_map, **options)
        self._complete(assets_list, init_op, train_op)

    def add_meta_graph(  # type: ignore[override]
        self, tags: Iterable[str], signature_def_map: Mapping[str, Any] | None = None,
        assets_list: Iterable[Tensor] | None = None, clear_devices: bool = False, init_op: Any = None,
        train_op: Any = None, saver: Any = None,
    ) -> None:  # fmt: skip
        super().add_meta_graph(tags, signature_def_map, None, None, clear_devices, None, True, saver)
        self._complete(assets_list, init_op, train_op)

    def _complete(self, assets: Iterable[Tensor] | None, init_op: Any, train_op: Any) -> None:
        meta = self._model.meta_graphs[-1]
        for tensor in assets or ():
            meta.asset_file_def.add(filename=self._copy_asset(_asset_path(tensor)), tensor_info={"name": tensor.name})
        for key, op in (constants.INIT_OP_SIGNATURE_KEY, init_op), (constants.TRAIN_OP_SIGNATURE_KEY, train_op):
            if op is not None:
                meta.signature_def[key].CopyFrom(op_signature_def(op, key))


def simple_save(
    session: Any,
    export_dir: Path,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    legacy_init_op: Operation | None = None,
) -> None:
    """Writes the session's graph under the tag "serve", with one prediction signature."""
    signatures = {DEFAULT_SERVING_SIGNATURE_DEF_KEY: predict_signature_def(inputs, outputs)}
    assets = session.graph.get_collection(GraphKeys.ASSET_FILEPATHS)
    builder = SavedModelBuilder(export_dir)
    builder.add_meta_graph_and_variables(
        session, [tag_constants.SERVING], signatures, assets, main_op=legacy_init_op, clear_devices=True
    )
    builder.save()
