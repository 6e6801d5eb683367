"""References and handles of variables, and TensorArrays, where a program usually has a plain tensor."""

from kit import elements, passes, run


def a_loop_updates_a_variable_through_a_loop_variable(tf, tmp):
    total = tf.Variable(0)
    count, ref = tf.while_loop(lambda i, v: v < 10, lambda i, v: (i + 1, tf.assign_add(v, i)), [0, tf.assign(total, 1)])
    return ref.dtype.name, run(tf, [count, ref])


def a_loop_variable_goes_on_as_another_reference(tf, tmp):
    first, other = tf.Variable(1), tf.Variable(5)
    return run(tf, tf.while_loop(lambda v: v < 9, lambda v: tf.assign_add(other, 1), [tf.assign(first, 2)]))


def a_reference_comes_back_through_a_cond(tf, tmp):
    def body(v):
        return tf.cond(v < 9, lambda: tf.assign_add(v, 1), lambda: v)

    return run(tf, tf.while_loop(lambda v: v < 5, body, [tf.assign(tf.Variable(1), 2)]))


def a_custom_gradient_takes_a_handle(tf, tmp):
    variable = tf.Variable([1.0, 2.0], use_resource=True)

    @tf.custom_gradient
    def scaled(handle, x):
        return tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32) * x, lambda grad: [None, grad * 7]

    x = tf.constant([3.0, 4.0])
    y = scaled(variable.handle, x)
    return run(tf, [y, tf.gradients(y, x)])


def tensor_arrays_pass_between_maps(tf, tmp):
    def counted(n):
        return tf.TensorArray(tf.int64, tf.cast(n, tf.int32), element_shape=[]).unstack(tf.range(n))

    return elements(tf, tf.data.Dataset.range(1, 4).map(counted).map(lambda array: (array.size(), array.stack())))


def a_tensor_array_is_the_state_of_a_scan(tf, tmp):
    def append(array, x):
        longer = array.write(array.size(), x)
        return longer, longer.stack()

    empty = tf.TensorArray(tf.int64, 0, dynamic_size=True, element_shape=[])
    return passes(tf, tf.data.Dataset.range(3).apply(tf.data.experimental.scan(empty, append)))


def static_values_stop_at_a_stack_along_a_later_axis(tf, tmp):
    rows = [tf.constant([1, 2]), tf.constant([3, 4])]
    return [tf.get_static_value(tf.stack(rows, axis)) for axis in (0, 1)]


def xlogy_rounds_a_half_logarithm(tf, tmp):
    x, y = tf.constant([0.1, 3.5, -5.0, 30.0], tf.float16), tf.constant([0.1, 3.5, 4.0, 2.0], tf.float16)
    return run(tf, tf.equal(tf.math.xlogy(x, y), x * tf.log(y)))
