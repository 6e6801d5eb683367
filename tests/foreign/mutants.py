"""Changes to a GraphDef that keep it well formed: other attrs, other constants, and shapes that are hidden or false."""

import numpy as np

import graphjit as tf
from graphjit.formats.limits import MOST_AXES
from tests.foreign.samples import constant_node

INTEGERS = [0, 0, 1, 1, 2, 3, 5, 7, -1, -1, -2, -3, -7, 33, 70, 2**31 - 1, -(2**31), 2**40, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -1.0, 0.5, 2.0, 1e30, -1e30, 1e-30, np.inf, -np.inf, np.nan]
STRINGS = [
    b"",
    b"{}",
    b"{0.x} {",
    b"%s %n",
    b"'\"\n;@",
    b"\xff\0",
    b"(",
    b"-1",
    b"NCHW",
    b"VALID",
    b"SAME",
    b"EXPLICIT",
]
_TYPES = [tf.float32, tf.float64, tf.float16, tf.int32, tf.int64, tf.uint8, tf.bool, tf.string, tf.complex64]
_TYPES += [tf.resource, tf.variant]


def _other_shape(random, shape):
    if random.random() < 0.02:
        return [1] * (MOST_AXES - len(shape)) + list(shape)
    shape, place = list(shape), random.randrange(max(len(shape), 1))
    match random.randrange(6):
        case 0:
            return shape[:place] + shape[place + 1 :]
        case 1:
            return (shape[:place] + [random.choice([1, 2])] + shape[place:])[:MOST_AXES]
        case 2:
            return [random.randrange(4) for _ in range(random.randrange(4))]
    return (
        shape[:place]
        + [random.choice([0, 1, size + 1, max(size - 1, 0)]) for size in shape[place:][:1]]
        + shape[place + 1 :]
    )


def _other_value(random, value):
    if not value.size or random.random() < (0.3 if value.dtype.kind == "i" else 0.75):
        filler = value if value.size else np.array([b"a" if value.dtype.hasobject else 1], value.dtype)
        return np.resize(filler, _other_shape(random, value.shape))
    choices = {"f": FLOATS, "O": STRINGS}.get(value.dtype.kind, INTEGERS)
    place = random.randrange(value.size) if random.random() < 0.8 else slice(None)
    with np.errstate(over="ignore"):
        value.flat[place] = np.array([random.choice(choices)], object if choices is STRINGS else None).astype(
            value.dtype
        )[0]
    return value


def _change_shape(random, message):
    sizes = _other_shape(random, [dim.size for dim in message.dim])
    message.Clear()
    message.unknown_rank = random.random() < 0.15
    for size in () if message.unknown_rank else sizes:
        message.dim.add(size=size if random.random() < 0.8 else random.choice(INTEGERS))


def _change_attr(random, attr):
    choices = {"i": INTEGERS, "f": FLOATS, "s": STRINGS, "b": [False, True]}
    choices["type"] = [dtype.as_datatype_enum for dtype in _TYPES]
    kind = attr.WhichOneof("value")
    if kind == "shape":
        _change_shape(random, attr.shape)
    elif kind in choices:
        setattr(attr, kind, random.choice(choices[kind]))
    elif kind == "list":
        field = next((field.name for field, _ in attr.list.ListFields()), "i")
        items = getattr(attr.list, field)
        if items and random.random() < 0.2:
            del items[-1]
        elif field == "shape":
            _change_shape(random, random.choice(items) if random.random() < 0.8 else items.add())
        elif items and random.random() < 0.8:
            items[random.randrange(len(items))] = random.choice(choices[field])
        else:
            items.append(random.choice(choices[field]))


def mutate(random, sample, story):
    """A changed copy of the sample's graph, and its feeds. What was done is added to `story`."""
    graph_def, feeds = tf.GraphDef(), {}
    graph_def.CopyFrom(sample.graph_def)
    constants = [node for node in graph_def.node if node.op == "Const"]
    values = {node.name: tf.make_ndarray(node.attr["value"].tensor) for node in constants}
    attrs = [(node, key) for node in graph_def.node if node.op != "Const" for key in sorted(node.attr)]
    attrs = [(node, key) for node, key in attrs if key[0] != "T" or random.random() < 0.1]
    for _ in range(random.choice([1, 1, 2, 3])):
        if attrs and (not values or random.random() < 0.3):
            node, key = random.choice(attrs)
            _change_attr(random, node.attr[key])
            story.append(f"{key}={' '.join(str(node.attr[key]).split())}")
        elif values:
            name = random.choice(list(values))
            shape, values[name] = values[name].shape, _other_value(random, values[name])
            if values[name].shape != shape and random.random() < 0.3:  # inputs that agreed still do
                values |= {
                    k: np.resize(x, values[name].shape) for k, x in values.items() if x.shape == shape and x.size
                }
    hidden = random.choice([0, 0.5, 1, 1])
    for node in constants:
        value = values[node.name]
        shown = value.tolist() if value.size < 9 and value.dtype.kind == "i" else f"{value.dtype.kind}{value.shape}"
        node.CopyFrom(constant_node(node.name, value))
        if random.random() < hidden:
            node.op, feeds[f"{node.name}:0"], shown = "Placeholder", value, f"?{shown}"
            del node.attr["value"]
            sizes = random.choice([None, None, None, [None] * value.ndim, value.shape])
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(sizes).as_proto())
        story.append(str(shown))
    if random.random() < 0.15:
        _hide_a_lie(random, graph_def, feeds, story)
    elif random.random() < 0.1:
        (node,) = [node for node in graph_def.node if node.name == sample.steps[-1]]
        _change_shape(random, node.attr["_output_shapes"].list.shape.add())
        story.append(f"claims {[dim.size for dim in node.attr['_output_shapes'].list.shape[0].dim]}")
    graph_def.versions.producer = tf.GRAPH_DEF_VERSION
    return graph_def, feeds


def swollen(sample):
    """The sample's graph with each constant in turn a billion times as large, which costs the file nothing."""
    for position, original in enumerate(sample.graph_def.node):
        for op_type in ("Const", "Placeholder") if original.op == "Const" else ():
            value, graph_def = tf.make_ndarray(original.attr["value"].tensor), tf.GraphDef()
            graph_def.CopyFrom(sample.graph_def)
            node, shape = graph_def.node[position], tf.TensorShape([2**30, *value.shape[1:]]).as_proto()
            node.CopyFrom(constant_node(node.name, value.reshape(-1)[:1]))
            node.attr["value"].tensor.tensor_shape.CopyFrom(shape)
            if op_type == "Placeholder":
                node.op = op_type
                node.attr["shape"].shape.CopyFrom(shape)
                del node.attr["value"]
            yield graph_def, f"{node.name} is a huge {op_type}"


def _hide_a_lie(random, graph_def, feeds, story):
    """A feed is checked against its placeholder's shape, but nothing checks `_output_shapes` behind that."""
    for node in [node for node in graph_def.node if f"{node.name}:0" in feeds][random.randrange(2) :][:2]:
        value = feeds[f"{node.name}_fed:0"] = feeds.pop(f"{node.name}:0")
        graph_def.node.add(name=f"{node.name}_fed", op="Placeholder").attr["dtype"].CopyFrom(node.attr["dtype"])
        node.CopyFrom(tf.NodeDef(name=node.name, op="Identity", input=[f"{node.name}_fed"]))
        sizes = _other_shape(random, value.shape)
        node.attr["_output_shapes"].list.shape.append(tf.TensorShape(sizes).as_proto())
        story.append(f"{node.name} claims {sizes}")
