"""Dtypes, shapes, arrays and nested structures."""

import collections
import pickle

import numpy as np
import pytest

from graphjit.graph import Dimension, IndexedSlices, TensorShape, as_dtype, broadcast_shape, dtypes, to_array
from graphjit.util import nest


@pytest.mark.parametrize(
    ("arguments", "dtype", "expected"),
    [
        (([1, 2.5],), "float32", [1, 2.5]),
        (([True, 2],), "int32", [1, 2]),
        ((2**31,), "int64", 2**31),
        ((np.float64(1),), "float64", 1),
        (([np.float64(1)],), "float32", [1]),
        ((1e40,), "float32", np.inf),
        ((2**70, "float32"), "float32", 2**70),
        ((np.array(1.5), "int32"), "int32", 1),
        ((-1, "uint8"), "uint8", 255),
        (([],), "float32", []),
        (([1, 2], None, [2, 2]), "int32", [[1, 2], [2, 2]]),
        (([-1, Dimension(3)], "int32"), "int32", [-1, 3]),
        ((TensorShape([2, 3]),), "int32", [2, 3]),
        (([b"a\0", "\u00e9"],), "object", [b"a\0", b"\xc3\xa9"]),
        ((b"a\0", None, [2]), "object", [b"a\0", b"a\0"]),
        (([b"a\0", b"b\0"], None, [3]), "object", [b"a\0", b"b\0", b"b\0"]),
        ((np.array(["a"]),), "object", [b"a"]),
    ],
)
def test_values_get_tensorflows_dtypes(arguments, dtype, expected):
    array = to_array(*arguments)
    assert (array.dtype, array.tolist(), array.flags.writeable) == (dtype, expected, False)


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (TypeError, (1.0, "int32")),
        (TypeError, (1, "bool")),
        (TypeError, ("1", "float32")),
        (TypeError, (1, "string")),
        (TypeError, ([1, "a"],)),
        (TypeError, ([1, None],)),
        (TypeError, ([Dimension(None)], "int32")),
        (TypeError, (2**64,)),
        (TypeError, ({1: 2},)),
        (ValueError, (None,)),
        (ValueError, ([[1], [2, 3]],)),
        (ValueError, ([["a"], ["b", "c"]],)),
        (ValueError, ([1, 2, 3], None, [2])),
    ],
)
def test_values_that_do_not_fit_are_refused(error, arguments):
    with pytest.raises(error):
        to_array(*arguments)


def test_arrays_are_private_and_fills_take_no_memory():
    source = np.ones(3, np.float32)
    assert not np.shares_memory(to_array(source), source)
    assert source.flags.writeable
    assert to_array(0.0, shape=[10**5, 10**5]).strides == (0, 0)


def test_dtypes_compare_with_whatever_names_them():
    ref = as_dtype("float32_ref")
    assert dtypes.float32 == np.float32 and dtypes.float32 == "float" and dtypes.float32 != ref
    assert dtypes.float32.is_compatible_with(ref) and not ref.is_compatible_with(dtypes.float32)
    assert pickle.loads(pickle.dumps(ref)) is ref is dtypes.DType(101)
    assert (dtypes.uint8.max, str(dtypes.bool), as_dtype(np.longlong)) == (255, "<dtype: 'bool'>", dtypes.int64)


def test_unknown_sizes_spread_and_equal_nothing():
    shape = TensorShape([None, 4])
    assert repr(shape[0] * 2) == "Dimension(None)"
    assert (shape[0] == shape[0]) is None
    assert shape != [None, 4] and shape[1:] == [4] and 9 - shape[1] == 5
    assert shape.merge_with([2, None]).sizes == (2, 4)
    assert np.zeros(TensorShape([2, 3])).size == int(np.prod(TensorShape([2, 3]))) == 6


def test_broadcasting_keeps_what_is_known():
    assert broadcast_shape([None, 1, None, 5], [3, None, 1, 7, None]).sizes == (3, None, 1, 7, 5)
    assert broadcast_shape([None, 1], [1, None]).sizes == (None, None)
    assert broadcast_shape([], None).sizes is None
    with pytest.raises(ValueError):
        broadcast_shape([2], [3])


def test_structures_flatten_by_sorted_key_and_keep_their_types():
    Pair = collections.namedtuple("Pair", "left right")
    structure = collections.OrderedDict(b=Pair(1, [2]), a=("xy",))
    assert nest.flatten(structure) == ["xy", 1, 2]
    doubled = nest.map_structure(lambda x, y: x + y, structure, structure)
    assert repr(doubled) == repr(collections.OrderedDict(b=Pair(2, [4]), a=("xyxy",)))
    assert nest.flatten_up_to({"a": 0, "b": 0}, structure) == [("xy",), Pair(1, [2])]
    assert nest.flatten_with_joined_string_paths(structure)[2] == ("b/right/0", 2)
    assert nest.map_structure(abs, IndexedSlices(-1, -2), expand_composites=True).indices == 2
    for error, other in [(TypeError, (1,)), (ValueError, [[1]]), (ValueError, [1, 2])]:
        with pytest.raises(error):
            nest.assert_same_structure([1], other)
