"""The functions of `tf.keras.utils` that take a whole model."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from typing import Any

import numpy as np

from graphjit.graph import device, name_scope
from graphjit.library.keras import backend, extra
from graphjit.library.keras.cloning import clone_model
from graphjit.library.keras.layers.core import Lambda
from graphjit.library.keras.layers.merge import concatenate
from graphjit.library.keras.layers.wrappers import Wrapper
from graphjit.library.keras.models import Model
from graphjit.library.keras.saving.conversions import convert_kernel
from graphjit.ops import array
from graphjit.util import nest


def _label(layer: Any, show_shapes: bool, show_layer_names: bool) -> str:
    name, kind = layer.name, type(layer).__name__
    if isinstance(layer, Wrapper):
        name, kind = f"{name}({layer.layer.name})", f"{kind}({type(layer.layer).__name__})"
    label = f"{name}: {kind}" if show_layer_names else kind
    if show_shapes:
        before, after = (getattr(layer, f"{side}_shape", "multiple") for side in ("input", "output"))
        label += f"\n|{{input:|output:}}|{{{{{before}}}|{{{after}}}}}"
    return label


def model_to_dot(model: Any, show_shapes: bool = False, show_layer_names: bool = True, rankdir: str = "TB") -> Any:
    """The graph of layers as a `pydot.Dot`."""
    pydot = extra.required("pydot", "A plot of a model")
    dot = pydot.Dot(rankdir=rankdir, concentrate=True)
    dot.set_node_defaults(shape="record")
    numbers = {layer: str(number) for number, layer in enumerate(model._sublayers())}
    for layer, number in numbers.items():
        dot.add_node(pydot.Node(number, label=_label(layer, show_shapes, show_layer_names)))
    if model._is_graph_network:
        edges = [(source.layer, node.layer) for node in model._keras_topology.nodes for source in node.sources]
    else:
        chain = getattr(model, "_keras_chain", [])
        edges = list(zip(chain, chain[1:]))
    for source, target in edges:
        if source in numbers:
            dot.add_edge(pydot.Edge(numbers[source], numbers[target]))
    return dot


def plot_model(
    model: Any,
    to_file: Any = "model.png",
    show_shapes: bool = False,
    show_layer_names: bool = True,
    rankdir: str = "TB",
) -> Any:
    """Draws the model with Graphviz, in the format that the file's name ends with. Gives an image for a notebook."""
    from IPython import display

    dot, path = model_to_dot(model, show_shapes, show_layer_names, rankdir), os.fspath(to_file)
    if shutil.which("dot") is None:
        raise ImportError("plot_model needs Graphviz's program `dot`: install Graphviz with your system's packages")
    kind = os.path.splitext(path)[1][1:] or "png"
    dot.write(path, format=kind)
    return display.Image(filename=path, format=kind) if kind in ("png", "jpg", "jpeg", "gif") else None


def _share_of_batch(data: Any, i: int, parts: int) -> Any:
    size = array.shape(data)[0] // parts
    return data[size * i :] if i == parts - 1 else data[size * i : size * (i + 1)]


def multi_gpu_model(
    model: Any, gpus: int | Iterable[int], cpu_merge: bool = True, cpu_relocation: bool = False
) -> Model:
    """A model that gives each GPU a share of the batch. It has the weights of `model`, unless `cpu_relocation`."""
    numbers = list(range(gpus) if isinstance(gpus, int) else gpus)
    if len(numbers) < 2:
        raise ValueError(f"multi_gpu_model needs at least two GPUs, but was given gpus={gpus}")
    present = ["/" + each.name.lower().rpartition("device:")[2] for each in backend.get_session().list_devices()]
    if missing := [name for number in numbers if (name := f"/gpu:{number}") not in present]:
        raise ValueError(f"multi_gpu_model needs the devices {missing}. However this machine only has: {present}")
    if cpu_relocation:
        with device("/cpu:0"):
            model = clone_model(model)
    towers = []
    for i, number in enumerate(numbers):
        with device(f"/gpu:{number}"), name_scope(f"replica_{number}"):
            shares = [Lambda(_share_of_batch, arguments={"i": i, "parts": len(numbers)})(x) for x in model.inputs]
            towers.append(nest.flatten(model(shares)))
    with device("/cpu:0" if cpu_merge else f"/gpu:{numbers[0]}"):
        outputs = [concatenate(list(parts), axis=0, name=name) for name, parts in zip(model.output_names, zip(*towers))]
        return Model(model.inputs, outputs)


def convert_all_kernels_in_model(model: Any) -> None:
    """Flips the kernels of the convolutions, which turns Theano's into TensorFlow's."""
    kinds = ("Conv1D", "Conv2D", "Conv3D", "Conv2DTranspose")
    kernels = [layer.kernel for layer in model.layers if type(layer).__name__ in kinds]
    backend.batch_set_value(zip(kernels, map(convert_kernel, backend.batch_get_value(kernels))))


def convert_dense_weights_data_format(
    dense: Any, previous_feature_map_shape: Any, target_data_format: str = "channels_first"
) -> None:
    """Reorders the rows of a Dense layer that follows a Flatten. The shape is that in the target format."""
    if target_data_format not in ("channels_first", "channels_last"):
        raise ValueError(f"Unknown data format: {target_data_format!r}")
    kernel = backend.get_value(dense.kernel)
    old, new = (2, 0) if target_data_format == "channels_first" else (0, 2)
    sizes = list(previous_feature_map_shape)
    sizes.insert(old, sizes.pop(new))
    backend.set_value(dense.kernel, np.moveaxis(kernel.reshape(*sizes, -1), old, new).reshape(kernel.shape))
