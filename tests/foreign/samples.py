"""Small graphs around one op each, cut out of the conformance cases with the values that the op was given."""

import contextlib
import io
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

import graphjit as tf
from graphjit.graph import build, registry
from tests.conformance import kit
from tests.conformance import run as conformance

CASES = str(Path(conformance.__file__).parent)
_PER_TYPE, _MOST_ELEMENTS = 2, 400
# Mutants must not write files or call this process's functions.
_LEFT_OUT = (
    "WriteFile", "Save", "SaveSlices", "SaveV2", "MergeV2Checkpoints", "PrintV2", "Print", "PyFunc", "PyFuncStateless",
    "Const",
)  # fmt: skip
_FILE_WRITERS = {"CacheDataset", "ExperimentalDatasetToTFRecord"}  # anywhere in a sample
_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_SETTERS = ("MakeIterator", "InitializeTable", "LookupTableImport", "QueueEnqueue")


class Sample(NamedTuple):
    op_type: str
    graph_def: object
    steps: list  # the names of the nodes to run, in order


def constant_node(name, value):
    node = tf.NodeDef(name=name, op="Const")
    node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
    node.attr["dtype"].type = node.attr["value"].tensor.dtype
    return node


def _is_handle(tensor):
    is_flow = tensor.op.type.startswith("TensorArray") and tensor.shape.rank == 0 and "Read" not in tensor.op.type
    return tensor.dtype.is_ref or tensor.dtype in (tf.resource, tf.variant) or is_flow


def _cut_out(target, evaluate):
    graph_def, steps, names = tf.GraphDef(), [], {}

    def value_node(tensor):
        value = evaluate(tensor)
        value = np.asarray(value, tensor.dtype.base_dtype.as_numpy_dtype)
        if value.size > _MOST_ELEMENTS:
            raise ValueError("too large")
        graph_def.node.append(constant_node(f"c{len(graph_def.node)}", value))
        return graph_def.node[-1].name

    def copy(op, values=None):
        if op in names:
            return names[op]
        name = names[op] = f"{op.type.lstrip('_')}{len(names)}"
        node = op.node_def
        node.name, node.device = name, ""
        node.attr.pop("_class", None)
        node.input[:] = [
            f"{copy(x.op)}:{x.value_index}" if _is_handle(x) else value_node(x if values is None else values)
            for x in op.inputs
        ]
        graph_def.node.append(node)
        if op.type in _VARIABLES:
            (variable,) = [v for v in tf.global_variables() + tf.local_variables() if v.op is op]
            steps.append(copy(variable.initializer, variable.initial_value))
        elif op.outputs and op is not target and _is_handle(op.outputs[0]):
            steps.extend([copy(x) for x in op.outputs[0].consumers() if x.type.startswith(_SETTERS)][:1])
        return name

    last = copy(target)
    return Sample(target.type, graph_def, [*[name for name in steps if name != last], last])


def collect(areas, every=1):
    """Runs every nth case of the areas, and takes samples from the graphs as their sessions close."""
    samples, counts, feeds, plain_run, plain_close = [], Counter(), {}, tf.Session.run, tf.Session.close

    sys.modules.setdefault("kit", kit)  # as the cases know it

    def run(session, fetches, feed_dict=None, *args, **options):
        feeds.update(feed_dict or {})
        return plain_run(session, fetches, feed_dict, *args, **options)

    def close(session):
        def evaluate(tensor):
            return plain_run(session, tensor, feeds, options=tf.RunOptions(timeout_in_ms=50))

        for op in session.graph.get_operations():
            source = op.inputs[0].op.type if op.type == "MakeIterator" else ""
            if source:  # one sample for each kind of dataset
                op = next((x for x in op.inputs[1].consumers() if x.type == "IteratorGetNext"), op)
            if counts[op.type, source] < _PER_TYPE and op.type not in _LEFT_OUT and op.control_flow_context is None:
                with contextlib.suppress(ValueError, TypeError, RuntimeError, tf.errors.OpError):
                    sample = _cut_out(op, evaluate)
                    samples.extend([sample] * _FILE_WRITERS.isdisjoint(node.op for node in sample.graph_def.node))
                    counts[op.type, source] += 1
        plain_close(session)

    with (
        mock.patch.multiple(tf.Session, run=run, close=close),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        for area in areas:
            module = conformance.load_area(CASES, area)
            for name in conformance.case_names(CASES, area)[::every]:
                feeds.clear()
                with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), tf.Graph().as_default():  # noqa: SIM117
                    with contextlib.suppress(Exception):  # the extra runs upset a few cases
                        getattr(module, name)(tf, os.path.realpath(folder))
    return samples


def _rare_ops():
    """Op types that old files hold, and that the cases seldom make."""
    image, matrix, row = kit.arr(4, 2, 2, 4), kit.arr(3, 4), kit.arr(4)
    yield from (build(kind, image, block_size=2) for kind in ("DepthToSpace", "SpaceToDepth"))
    yield from (build(kind, image, [[0, 0], [0, 0]], block_size=2) for kind in ("BatchToSpace", "SpaceToBatch"))
    yield from (build(kind, matrix, matrix) for kind in ("LowerBound", "UpperBound", "Mod", "InvGrad"))
    yield from (build(f"TensorScatter{kind}", matrix, [[1]], row[None]) for kind in ("Add", "Update"))
    yield build("NonMaxSuppression", matrix, row[:3], 2)
    yield build("BatchMatMul", image, image, adj_y=True)
    yield build(
        "BatchNormWithGlobalNormalization", image, *[row] * 4, variance_epsilon=1.0, scale_after_normalization=True
    )
    yield build("BiasAddV1", matrix, row)
    yield build("Bitcast", matrix[:, :2], type=tf.float64)
    yield build("BroadcastArgs", [1, 2], [3, 1])
    yield build("Concat", 1, [matrix, matrix])
    yield build("ConcatOffset", 1, [[2, 3], [2, 4]])[0]
    yield build("EnsureShape", matrix, shape=[3, None])
    yield build("Gather", matrix, [0, 2])
    yield build("InTopK", matrix, [0, 1, 2], k=2)
    yield build("PadV2", matrix, [[1, 0], [0, 2]], 1.0)
    yield build("ParallelConcat", [row[None], row[None]], shape=[2, 4])
    yield build("Reverse", matrix, [True, False])
    yield build("Roll", matrix, [1], [1])
    yield build("SelectV2", row > 0, matrix, 0.0)
    yield build("TopK", matrix, k=2)[0]
    yield build("UniqueWithCounts", row)[0]
    steps, state, params = tf.reshape(matrix, [3, 2, 2]), tf.ones([1, 2, 1]), tf.ones([20])
    outputs = build("CudnnRNNV3", steps, state, state, params, [3, 1])
    yield outputs[0]
    yield build("CudnnRNNBackpropV3", *outputs[0].op.inputs, *outputs[:3], *outputs[:3], *outputs[3:])[0]
    weights, biases = build("CudnnRNNParamsToCanonical", 1, 1, 2, params, num_params=8)
    yield weights[0]
    yield build("CudnnRNNCanonicalToParams", 1, 1, 2, weights, biases)
    yield build("ParameterizedTruncatedNormal", [4, 2], row, 1.0, -1.0, 2.0)
    yield build("ScaleAndTranslate", matrix[None, :, :, None], [2, 5], [0.5, 1.0], [0.0, 1.0])
    values = {"grad": matrix, "delta": matrix, "indices": [0, 2, 1], "global_step": np.int64(1)}
    for kind, definition in sorted(registry.registered().items()):
        if "Apply" in kind and "Accumulator" not in kind:
            resource = kind.startswith("Resource")
            variables = [x.name for x in definition.input_args if x.is_ref or x.dtype is tf.resource]
            made = {name: tf.Variable(matrix, use_resource=resource).op.outputs[0] for name in variables}
            yield build(kind, *[(values | made).get(x.name, 0.5) for x in definition.input_args])


def collect_rare():
    with tf.Graph().as_default(), tf.Session() as session:
        return [_cut_out(getattr(x, "op", x), session.run) for x in list(_rare_ops())]
