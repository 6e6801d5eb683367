"""Small cases of the faults that the long run of random graphs has found."""

import numpy as np
import pytest

import graphjit as tf


@pytest.mark.parametrize(("wide", "narrow"), [(np.float32, np.float16), (np.int32, np.int16), (np.int64, np.int32)])
@pytest.mark.parametrize("columns", [17, 33, 65])
def test_a_last_vector_of_one_narrowed_lane_leaves_the_next_row_alone(session, wide, narrow, columns):
    start = np.arange(5 * columns).reshape(5, columns).astype(narrow)
    v, x = tf.Variable(start), tf.placeholder(wide, [5, 1])
    step = v.assign(tf.cast(tf.cast(v, wide) + x, narrow))
    session.run(v.initializer)
    np.testing.assert_array_equal(session.run(step, {x: np.ones((5, 1))}), start + 1)
