"""The TensorList ops."""
import numpy as np
from kit import arr, fed, i32, run, run_raises, submodule, with_grads


def _lists(tf):
    return submodule(tf, "python.ops.list_ops")


def a_list_is_a_value(tf, tmp):
    lists, x = _lists(tf), fed(tf, arr(3, 2), shape=None)
    first = lists.tensor_list_from_tensor(x, None)
    second = lists.tensor_list_set_item(first, fed(tf, i32(1)), x[0] * 2)
    third = lists.tensor_list_push_back(lists.tensor_list_set_item(second, 1, x[2] * 3), x[0])
    rest, last = lists.tensor_list_pop_back(first, tf.float32)
    stacked = [lists.tensor_list_stack(each, tf.float32) for each in (first, second, third, rest)]
    return with_grads(tf, tf.concat(stacked + [last[None]], 0), [x])


def unset_elements_are_zeros(tf, tmp):
    lists, x = _lists(tf), fed(tf, arr(2))
    shaped = lists.tensor_list_reserve([2], fed(tf, i32(3)), tf.float32)
    unshaped = lists.tensor_list_set_item(lists.tensor_list_reserve(None, 3, tf.float32), 1, x)
    longer = lists.tensor_list_resize(unshaped, fed(tf, i32(4)))
    return run(tf, [
        lists.tensor_list_get_item(shaped, 2, tf.float32),
        lists.tensor_list_stack(longer, tf.float32),
        lists.tensor_list_length(longer),
        [lists.tensor_list_element_shape(each, tf.int32) for each in (shaped, unshaped)],
    ])


def scatter_gather_split_and_concat(tf, tmp):
    lists, x = _lists(tf), fed(tf, arr(3, 2))
    scattered = lists.tensor_list_scatter(x, fed(tf, i32([4, 0, 2])), [2])
    changed = lists.tensor_list_scatter(x[:1] * 5, [0], input_handle=scattered)
    pieces = lists.tensor_list_split(x, [None, 2], fed(tf, np.int64([2, 0, 1])))
    y = tf.concat([
        lists.tensor_list_gather(changed, fed(tf, i32([2, 1, 0])), tf.float32, [2]),
        lists.tensor_list_concat(pieces, tf.float32, [None, 2]),
        lists.tensor_list_get_item(pieces, 2, tf.float32),
    ], 0)
    both = lists.tensor_list_concat_lists(scattered, changed, tf.float32)
    return [run(tf, [y, tf.gradients(y * y, [x])]), run(tf, lists.tensor_list_concat(both, tf.float32))]


def a_loop_carries_lists(tf, tmp):
    lists, x, w = _lists(tf), fed(tf, arr(4, 2, 3), shape=[None, None, 3]), fed(tf, arr(3, 3, seed=1))
    inputs, count = lists.tensor_list_from_tensor(x, [None, 3]), tf.shape(x)[0]

    def body(i, h, outputs):
        h = tf.tanh(tf.matmul(h, w) + lists.tensor_list_get_item(inputs, i, tf.float32))
        return i + 1, h, lists.tensor_list_set_item(outputs, i, h)

    start = [0, x[0], lists.tensor_list_reserve([None, 3], count, tf.float32)]
    outputs = tf.while_loop(lambda i, *_: i < count, body, start)[2]
    return run(tf, lists.tensor_list_stack(outputs, tf.float32))


def a_loop_that_updates_a_variable_carries_a_list(tf, tmp):
    lists, total = _lists(tf), tf.Variable(0.0, use_resource=True)

    def body(i, seen):
        with tf.control_dependencies([i]):
            value = tf.identity(total.assign_add(2.0))
        with tf.control_dependencies([value]):
            return i + 1, lists.tensor_list_push_back(seen, value)

    seen = tf.while_loop(lambda i, _: i < 3, body, [0, lists.empty_tensor_list([], tf.float32)])[1]
    return run(tf, lists.tensor_list_stack(seen, tf.float32))


def lists_of_lists_and_of_strings(tf, tmp):
    lists = _lists(tf)
    words = lists.tensor_list_from_tensor(fed(tf, np.array([b"a", b"bc"], object)), [])
    outer = lists.tensor_list_push_back(lists.empty_tensor_list([], tf.variant), words)
    inner = lists.tensor_list_pop_back(outer, tf.variant)[1]
    return run(tf, lists.tensor_list_stack(inner, tf.string))


def wrong_uses(tf, tmp):
    lists, x = _lists(tf), fed(tf, arr(2), shape=None)
    empty = lists.empty_tensor_list([3], tf.float32, max_num_elements=0)
    one = lists.tensor_list_from_tensor(x[None], None)
    uses = [
        lists.tensor_list_pop_back(empty, tf.float32)[1],
        lists.tensor_list_length(lists.tensor_list_push_back(empty, [1.0, 2.0, 3.0])),
        lists.tensor_list_length(lists.tensor_list_push_back(lists.empty_tensor_list([3], tf.float32), x)),
        lists.tensor_list_get_item(one, fed(tf, i32(1)), tf.float32),
        lists.tensor_list_stack(lists.tensor_list_push_back(one, x[:1]), tf.float32),
        lists.tensor_list_stack(lists.tensor_list_reserve(None, 2, tf.float32), tf.float32),
    ]
    return [run_raises(tf, use) for use in uses]
