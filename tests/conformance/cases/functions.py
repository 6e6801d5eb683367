"""Defun, the ops that call functions, and graphs that hold them."""
import numpy as np
from kit import arr, f32, fed, feeds, i32, raised, run, session, submodule, with_grads


def _modules(tf):
    return submodule(tf, "python.framework.function").Defun, submodule(tf, "python.ops.functional_ops")


def calls_and_their_gradients(tf, tmp):
    Defun, _ = _modules(tf)

    @Defun(tf.float32, tf.float32, tf.float32)
    def inner(a, b, unused):
        return tf.tanh(tf.matmul(a, b)), tf.size(a)

    @Defun()
    def outer(a, b):
        return inner(a, b, a)[0] * inner(a * 2, b, b)[0]

    x, w, z = fed(tf, arr(2, 3)), fed(tf, arr(3, 2, seed=1)), fed(tf, arr(2))
    y, count = inner(x, w, z, name="call")
    return [y.name, run(tf, count), with_grads(tf, y + outer(x, w), [x, w, z])]


def stated_gradients(tf, tmp):
    Defun, _ = _modules(tf)

    @Defun(tf.float32, tf.float32)
    def halved(x, grad):
        return grad * x / 2

    stated = Defun(tf.float32, func_name="Stated", grad_func=halved)(lambda x: x * x)
    nested = Defun(tf.float32, func_name="Nested")(lambda x: stated(x + 1))

    @Defun(tf.float32, python_grad_func=lambda op, grad: grad * op.outputs[0] + op.inputs[0])
    def in_python(x):
        return x * 3

    x = fed(tf, arr(3))
    return [with_grads(tf, f(x), [x]) for f in (stated, in_python, nested)]


def captured_tensors_and_variables(tf, tmp):
    Defun, _ = _modules(tf)
    scale, table = fed(tf, f32(3)), tf.Variable(arr(4, 2))

    @Defun(tf.float32)
    def rows(weights):
        bias = tf.get_variable("bias", initializer=f32([1, 2]), use_resource=True)
        return tf.matmul(weights, table) * scale + bias

    with tf.variable_scope("layer"):
        y = rows(fed(tf, arr(3, 4)))
    grads = tf.gradients(y, [scale] + tf.trainable_variables())
    return [[v.name for v in tf.trainable_variables()], [type(g).__name__ for g in grads], run(tf, [y, grads])]


def updates_run_although_no_result_needs_them(tf, tmp):
    Defun, _ = _modules(tf)
    count = tf.Variable(0, use_resource=True)

    @Defun(tf.int32)
    def counted(x):
        count.assign_add(x, read_value=False)
        return x + 1

    y = counted(fed(tf, i32(5)))
    with session(tf) as sess:
        return [sess.run(y, feeds(tf)), sess.run(count)]


def calls_inside_branches_and_loops(tf, tmp):
    Defun, _ = _modules(tf)

    @Defun(tf.float32, tf.float32, shape_func=lambda op: [op.inputs[0].shape])
    def step(h, w):
        return tf.sin(h) * w + 1

    x, w = fed(tf, arr(3)), fed(tf, arr(3, seed=1))

    def body(i, h):
        return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: step(h, w), lambda: h * 2)

    y = tf.while_loop(lambda i, h: i < 3, body, [0, x])[1]
    grads = tf.gradients(y, [x, w])
    here = run(tf, [y, grads])
    graph_def = tf.get_default_graph().as_graph_def()
    again = tf.import_graph_def(graph_def, {x.name: x, w.name: w}, [t.name for t in [y] + grads])
    return [here, run(tf, again)]


def functional_branches_and_loops(tf, tmp):
    Defun, ops = _modules(tf)
    twice, negated = Defun(tf.float32)(lambda x: x * 2), Defun(tf.float32)(lambda x: -x)
    x = fed(tf, arr(2))
    truths = [fed(tf, value) for value in (True, f32(0), i32([0]), np.zeros((0, 2), np.float32))]
    branches = [ops.If(truth, [x], twice, negated) for truth in truths]
    more = Defun(tf.int32, tf.float32)(lambda n, total: n)
    add = Defun(tf.int32, tf.float32)(lambda n, total: (n - 1, tf.concat([total, [tf.cast(n, tf.float32)]], 0)))
    weigh = Defun(tf.int32, tf.float32)(lambda i, total: total * 2 + tf.cast(i, tf.float32))
    loops = [ops.While([fed(tf, i32(3)), x], more, add), ops.For(0, 5, 2, [x], weigh), ops.For(3, 0, -1, [x], weigh)]
    return run(tf, [branches, loops, ops.Gradient([x, x], twice), ops.partitioned_call([x], negated)])


def an_export_holds_calls_and_their_gradients(tf, tmp):
    Defun, _ = _modules(tf)
    slope = Defun(tf.float32, tf.float32, func_name="Slope")(lambda x, grad: grad * 7)
    square = Defun(tf.float32, func_name="Square2", grad_func=slope)(lambda x: x * x)
    with tf.Graph().as_default() as source:
        square(tf.placeholder(tf.float32, [2], "x"), name="y")
    graph_def = source.as_graph_def()
    x = fed(tf, arr(2))
    (y,) = tf.import_graph_def(graph_def, {"x:0": x}, ["y:0"])
    names = sorted(f.signature.name for f in tf.get_default_graph().as_graph_def().library.function)
    return [graph_def.node[-1].op, names, with_grads(tf, y, [x])]


def each_call_draws_its_own_numbers(tf, tmp):
    Defun, _ = _modules(tf)
    tf.set_random_seed(1)
    noise = Defun(func_name="Noise")(lambda: tf.random_uniform([8]))
    return bool(np.array_equal(*run(tf, [noise(), noise()])))


def functions_come_back_from_a_library(tf, tmp):
    module = submodule(tf, "python.framework.function")
    with tf.Graph().as_default() as source:
        module.Defun(tf.float32, func_name="Cube")(lambda x: x * x * x).add_to_graph(source)
    (cube,), x = module.from_library(source.as_graph_def().library), fed(tf, arr(2))
    return with_grads(tf, cube(x), [x])


def wrong_calls(tf, tmp):
    Defun, _ = _modules(tf)
    one = Defun(tf.float32)(lambda x: x)
    return [
        raised(tf, lambda: one(1.0, 2.0), "arguments"),
        raised(tf, lambda: Defun(tf.float32)(lambda x, y=1: x), "defaults"),
        raised(tf, lambda: Defun(tf.float32, func_name="F")(lambda x: (x, None))(1.0), "None"),
    ]


def datasets_come_back_from_a_file(tf, tmp):
    with tf.Graph().as_default() as source:
        offset = tf.placeholder(tf.int64, [], "offset")
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(np.int64([1, 2]), np.int64([10, 20])), 0)
        numbers = tf.data.Dataset.range(6).map(lambda n: table.lookup(n) + offset).filter(lambda n: n < 115)
        pairs = numbers.flat_map(lambda n: tf.data.Dataset.range(2).map(lambda k: n + k)).batch(4)
        iterator = pairs.make_initializable_iterator()
        tf.group(iterator.initializer, name="begin"), tf.group(tf.tables_initializer(), name="tables")
        tf.identity(iterator.get_next(), "pairs")
        once = tf.data.Dataset.from_tensor_slices(arr(3, 2)).map(lambda row: row * 2).make_one_shot_iterator()
        tf.identity(once.get_next(), "once")
    tf.import_graph_def(source.as_graph_def(), name="in")
    with tf.Session() as sess:
        sess.run("in/tables")
        sess.run("in/begin", {"in/offset:0": 100})
        return [sess.run(["in/pairs:0", "in/once:0"]) for _ in range(3)]


def tf_function_keeps_the_order_of_its_updates(tf, tmp):
    total = tf.Variable(1.0, use_resource=True)

    def doubled():
        total.assign(total * 2)
        return 0

    def step(i):
        total.assign_add(tf.cast(i, tf.float32))
        tf.cond(i > 0, doubled, lambda: 0)
        return i + 1

    @tf.function(autograph=False)
    def update(x, count):
        before = total.read_value()
        total.assign_add(x)
        tf.while_loop(lambda i: i < count, step, [0])
        return {"before": before, "after": total.read_value(), "count": count}

    @tf.function(autograph=False)
    def reset():
        total.assign(5.0)

    results = update(fed(tf, f32(2)), 3)
    with session(tf) as sess:
        return [sess.run(results, feeds(tf)), sess.run(reset()), sess.run(results, feeds(tf))]


def datasets_with_state_and_windows_come_back_from_a_file(tf, tmp):
    with tf.Graph().as_default() as source:
        data, step = tf.data.experimental, tf.placeholder_with_default(np.int64(2), [])
        totals = tf.data.Dataset.range(7).apply(data.scan(np.int64(0), lambda total, n: (total + n * step, total)))
        grouped = totals.apply(data.group_by_window(lambda n: n % 3, lambda key, window: window.batch(2), 2))
        windows = totals.window(3).map(lambda window: window.skip(1)).flat_map(lambda window: window.batch(2))
        for name, dataset in ("grouped", grouped), ("windows", windows):
            tf.identity(dataset.reduce(np.int64([]), lambda seen, part: tf.concat([seen, part], 0)), name)
    return run(tf, tf.import_graph_def(source.as_graph_def(), return_elements=["grouped:0", "windows:0"]))
