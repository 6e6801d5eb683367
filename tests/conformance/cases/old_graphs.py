"""Op types that only old files hold, and those that graph tools put in."""
import numpy as np
from kit import arr

FLOAT, INT, STRING = "type: DT_FLOAT", "type: DT_INT32", "type: DT_STRING"


def _import(tf, constants, nodes, producer):
    """Each node is (name, type, inputs, attrs). An attr is the text of its value."""
    from google.protobuf import text_format

    with tf.Graph().as_default() as source:
        for name, value in constants.items():
            tf.constant(value, name=name)
    graph_def = source.as_graph_def()
    graph_def.versions.producer = producer
    for name, op_type, inputs, attrs in nodes:
        node = graph_def.node.add(name=name, op=op_type, input=inputs.split())
        for key, text in attrs.items():
            text_format.Merge(text, node.attr[key])
    tf.import_graph_def(graph_def, name="")
    return tf.Session()


def first_tensor_arrays_and_stacks(tf, tmp):
    nodes = [
        ("array", "TensorArray", "two", {"dtype": FLOAT}),
        ("filled", "TensorArrayUnpack", "array x zero", {"T": FLOAT}),
        ("handle", "RefSwitch", "array yes", {"T": STRING}),
        ("row", "TensorArrayRead", "handle:1 one filled", {"dtype": FLOAT}),
        ("other", "TensorArrayV2", "two", {"dtype": FLOAT}),
        ("written", "TensorArrayScatterV2", "other order x zero", {"T": FLOAT}),
        ("joined", "TensorArrayConcatV2", "other written", {"dtype": FLOAT}),
        ("stack", "Stack", "", {"elem_type": FLOAT}),
        ("push", "StackPush", "stack x", {"T": FLOAT}),
        ("pop", "StackPop", "stack ^push", {"elem_type": FLOAT}),
    ]
    constants = {"x": arr(2, 3), "one": 1, "two": 2, "zero": 0.0, "yes": True, "order": [1, 0]}
    return _import(tf, constants, nodes, 12).run(["row:0", "joined:0", "joined:1", "pop:0"])


def first_queues_tables_and_readers(tf, tmp):
    strings, pairs = "list { type: DT_STRING }", {"Tkey": STRING, "Tval": "type: DT_INT64"}
    nodes = [
        ("queue", "FIFOQueue", "", {"component_types": strings}),
        ("fill", "QueueEnqueueMany", "queue words", {"Tcomponents": strings}),
        ("size", "QueueSize", "queue", {}),
        ("reader", "IdentityReader", "", {}),
        ("read", "ReaderRead", "reader queue", {}),
        ("table", "HashTable", "", {"key_dtype": STRING, "value_dtype": "type: DT_INT64"}),
        ("load", "InitializeTable", "table words numbers", pairs),
        ("found", "LookupTableFind", "table read:1 missing", {"Tin": STRING, "Tout": "type: DT_INT64"}),
    ]
    sess = _import(tf, {"words": ["a", "b"], "numbers": np.int64([5, 6]), "missing": np.int64(-1)}, nodes, 17)
    sess.run(["fill", "load"])
    return [sess.run("found:0"), sess.run("size:0"), sess.run("found:0")]


def first_numeric_ops(tf, tmp):
    floats, window = {"T": FLOAT}, {"T": FLOAT, "strides": "list { i: [1, 1, 1, 1, 1] }", "padding": "s: 'SAME'"}
    normalization = {"T": FLOAT, "variance_epsilon": "f: 0.5", "scale_after_normalization": "b: true"}
    nodes = [
        ("inverse", "BatchMatrixInverse", "matrices", floats),
        ("diagonal", "BatchMatrixDiagPart", "matrices", floats),
        ("norm", "BatchNormWithGlobalNormalizationGrad", "image mean variance mean image", normalization),
        ("by_input", "Conv3DBackpropInput", "volume kernel volume", window),
        ("by_filter", "Conv3DBackpropFilter", "volume kernel volume", window),
    ]
    constants = {
        "matrices": arr(2, 2, 2), "image": arr(1, 4, 2, 3),
        "mean": arr(3), "variance": arr(3) + 2, "volume": arr(1, 2, 2, 2, 2),
        "kernel": arr(2, 1, 2, 2, 2),
    }  # fmt: skip
    fetches = [node[0] + ":0" for node in nodes] + ["norm:%d" % k for k in range(1, 5)]
    return _import(tf, constants, nodes, 1).run(fetches)


def convolutions_that_a_tool_has_fused(tf, tmp):
    window = {"T": FLOAT, "strides": "list { i: [1, 1, 2, 1] }", "padding": "s: 'VALID'", "mode": "s: 'REFLECT'"}
    nodes = [
        ("padded", "FusedPadConv2D", "image paddings kernel", window),
        ("resized", "FusedResizeAndPadConv2D", "image size paddings kernel", window),
    ]
    constants = {"image": arr(1, 3, 3, 2), "kernel": arr(2, 2, 2, 1), "size": [4, 5]}
    constants["paddings"] = [[0, 0], [1, 1], [2, 0], [0, 0]]
    return _import(tf, constants, nodes, 38).run(["padded:0", "resized:0"])


def retired_linear_algebra(tf, tmp):
    nodes = [
        ("eig", "SelfAdjointEig", "matrix", {"T": FLOAT}),
        ("lower", "Cholesky", "matrix", {"T": FLOAT}),
        ("grad", "CholeskyGrad", "lower other", {"T": FLOAT}),
        ("exponential", "MatrixExponential", "other", {"T": FLOAT}),
        ("nearest", "NearestNeighbors", "matrix other two", {}),
    ]
    constants = {"matrix": arr(3, 3).dot(arr(3, 3).T) + np.float32(np.eye(3)), "other": arr(3, 3, seed=1), "two": np.int64(2)}
    eig, *rest = _import(tf, constants, nodes, 10).run(["eig:0", "grad:0", "exponential:0", "nearest:0", "nearest:1"])
    return [abs(eig), rest]


def quantized_weights(tf, tmp):
    nodes = []
    for dtype, values in ("DT_QUINT8", [0, 7, 255]), ("DT_QINT8", [-128, 7, 127]):
        tensor = "tensor { dtype: %s tensor_shape { dim { size: 3 } } int_val: %s }" % (dtype, values)
        nodes.append((dtype, "Const", "", {"dtype": "type: " + dtype, "value": tensor}))
        for mode in "MIN_COMBINED", "MIN_FIRST", "SCALED":
            attrs = {"T": "type: " + dtype, "mode": "s: '%s'" % mode}
            nodes.append((dtype + mode, "Dequantize", dtype + " least most", attrs))
    sess = _import(tf, {"least": -1.7, "most": 0.6}, nodes, 38)
    return sess.run([node[0] + ":0" for node in nodes if node[1] == "Dequantize"])
