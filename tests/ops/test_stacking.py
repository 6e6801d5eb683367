"""Stacking arrays that are not tensors yet."""

import numpy as np
import pytest

import graphjit as tf


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_arrays_keep_their_dtype(session, dtype):
    rows = [np.array([2**40 + 1, 3], dtype)] * 2
    found = session.run(tf.stack(rows))
    assert found.dtype == dtype and np.array_equal(found, rows)
