"""What a guard teaches about sizes must be true of the run at hand."""

import graphjit as tf


def test_a_branch_result_broadcasts_against_a_size_of_one():
    with tf.Graph().as_default(), tf.Session() as session:
        flag = tf.placeholder(tf.float32, [])
        x, y, z = (tf.placeholder(tf.float32, [None]) for _ in range(3))
        # The result's size mentions the predicate, which cancels once x and y are known to have one size.
        result = tf.cond(flag > 0, lambda: x + y, lambda: y * 2) / z
        assert session.run(result, {flag: 1, x: [1, 2], y: [3, 4], z: [2]}).tolist() == [2, 3]
        assert session.run(result, {flag: 0, x: [1, 2], y: [3, 4], z: [2]}).tolist() == [3, 4]
        assert session.run(result, {flag: 1, x: [1, 2], y: [3, 4], z: [4, 2]}).tolist() == [1, 3]
