"""What libraries import from below tensorflow.python, and from contrib.eager."""

import pickle

from kit import after, arr, fed, raised, run, submodule


def jacobians(tf, tmp):
    gradients = submodule(tf, "python.ops.parallel_for.gradients")
    x, unused = fed(tf, arr(2, 3)), tf.constant(1.0)
    y = tf.tanh(tf.matmul(x, arr(3, 2)))
    whole, nothing = gradients.jacobian(y, [x, unused])
    by_example = gradients.batch_jacobian(y, x)
    return [whole.shape.as_list(), nothing, run(tf, [whole, by_example, tf.gradients(by_example**2, x)])]


def a_map_over_rows(tf, tmp):
    rows = {"a": fed(tf, arr(3, 2), [None, 2]), "b": tf.range(3)}
    return run(tf, tf.vectorized_map(lambda row: (tf.reduce_sum(row["a"]), row["b"] * 2), rows))


def a_composite_of_the_programs_own(tf, tmp):
    base = submodule(tf, "python.framework.composite_tensor").CompositeTensor

    class Interval(base):
        _is_graph_tensor = True

        def __init__(self, low, high):
            self.low, self.high = low, high

        def _to_components(self):
            return self.low, self.high

        @classmethod
        def _from_components(cls, components, metadata):
            return cls(*components)

        def _shape_invariant_to_components(self, shape=None):
            return self.low.shape, self.high.shape

    start = Interval(tf.constant(1.0), tf.constant(2.0))
    doubled = tf.nest.map_structure(lambda x: 2 * x, start, expand_composites=True)
    chosen = tf.cond(fed(tf, False), lambda: start, lambda: doubled)
    return [run(tf, [chosen.low, chosen.high]), isinstance(tf.SparseTensor([[0]], [1], [1]), base)]


def functions_of_gradients(tf, tmp):
    eager = tf.contrib.eager
    x, weight = tf.constant(3.0), eager.Variable(2.0)
    loss, pairs = eager.implicit_value_and_gradients(lambda x: weight * weight * x)(x)
    return run(tf, [
        eager.gradients_function(lambda a, b: a * a * b)(x, x),
        eager.value_and_gradients_function(lambda a, b: a * b, ["b"])(x, 5.0, dy=2.0),
        [loss, pairs[0][0]],
        eager.defun(lambda a: a + 1)(x),
    ])  # fmt: skip


def a_case_with_the_callers_own_cond(tf, tmp):
    helper = submodule(tf, "python.ops.control_flow_ops")._case_helper
    pairs = [(False, lambda: "first"), (True, lambda: "second")]
    return helper(lambda pred, true_fn, false_fn: (true_fn if pred else false_fn)(), pairs, str, False, "case", True)


def constants_are_found_without_running(tf, tmp):
    evaluate = submodule(tf, "python.pywrap_tensorflow").TF_TryEvaluateConstant_wrapper
    found = [evaluate(x.graph._c_graph, x._as_tf_output()) for x in (tf.constant(1) < 2, fed(tf, 1) < 2)]
    return [bool(found[0]), found[1]]


def bounded_specs(tf, tmp):
    bounded = submodule(tf, "python.framework.tensor_spec").BoundedTensorSpec
    spec, widest = bounded([2], tf.int32, 0, [3, 4]), bounded.from_spec(tf.TensorSpec([], tf.uint8))
    return [
        [spec.minimum, spec.maximum, widest.maximum, pickle.loads(pickle.dumps(spec)) == spec, spec == widest],
        raised(tf, lambda: bounded([2], tf.int32, [0, 0, 0], 1), "not compatible"),
    ]


def a_decorator_can_be_given_another_target(tf, tmp):
    decorators = submodule(tf, "python.util.tf_decorator")

    def wrapper(x):
        return wrapper.__wrapped__(x) + 1

    def first(x):
        return x

    decorated = decorators.make_decorator(first, wrapper)
    return [decorated(5), decorators.rewrap(decorated, first, lambda x: -x)(5)]


def private_settings_of_a_scope(tf, tmp):
    with tf.variable_scope("outer") as scope:
        scope.set_dtype(dtype=tf.float64)
        scope._initializer = tf.ones_initializer()
        weight = tf.get_variable("weight", [2])
    return [scope._dtype.name, run(tf, weight), weight.initial_value.op.colocation_groups()]


def a_variable_that_grows_can_copy_its_old_elements(tf, tmp):
    rows = tf.Variable([1.0, 2.0], validate_shape=False)

    def grow():
        old = rows.value()
        with tf.control_dependencies([old]):
            cleared = tf.assign(rows, tf.zeros([4]), validate_shape=False)
        with tf.control_dependencies([cleared]):
            return tf.group(rows[:2].assign(old[:2]))

    return after(tf, tf.cond(fed(tf, True), grow, tf.no_op), rows)


def small_utilities(tf, tmp):
    by_name = submodule(tf, "python.util.keyword_args").keyword_args_only(lambda size: size)
    identities, first, equal = submodule(tf, "python.training.tracking.object_identity"), [1], [1]
    table, members = identities.ObjectIdentityDictionary(), identities.ObjectIdentitySet([first])
    table[first] = "found"
    nest = submodule(tf, "python.util.nest")
    return [
        [by_name(size=2), raised(tf, lambda: by_name(2), "keyword args")],
        [table[first], equal in table, first in members, equal in members],
        [nest._sequence_like({"b": 0, "a": 0}, [1, 2]), list(nest._yield_value({"b": 1, "a": 2}))],
        submodule(tf, "python.util.tf_stack").extract_stack()[-1][2],
    ]
