"""Puts a program's inputs, targets and weights in the model's order, and checks their shapes.

An "array" here is anything with a shape and rows: NumPy's, SciPy's sparse matrices, HDF5 datasets, or a tensor.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphjit.graph import TensorShape, is_tensor
from graphjit.ops import array
from graphjit.util import logs

Shape = tuple[int | None, ...]


def shape_of(data: Any) -> Shape | None:
    if type(data) is np.ndarray:
        return data.shape
    if data is None:
        return None
    shape = data.shape if hasattr(data, "shape") else data.dense_shape
    return shape.sizes if isinstance(shape, TensorShape) else tuple(shape)


def row_count(data: Any) -> int | None:
    """None for a tensor, whose rows only a run can count."""
    if type(data) is np.ndarray:
        return len(data)
    return None if is_tensor(data) else (shape_of(data) or (None,))[0]


def as_array(data: Any) -> Any:
    """Lists and pandas' tables become NumPy arrays."""
    if type(data) is np.ndarray or data is None or hasattr(data, "dense_shape"):
        return data
    return data if hasattr(data, "shape") and not hasattr(data, "iloc") else np.asarray(data)


def check_keys(what: str, given: Mapping[str, Any], names: Sequence[str]) -> None:
    if unknown := [key for key in given if key not in names]:
        raise ValueError(f"Unknown entries in {what} dictionary: {unknown}. Only expected following keys: {[*names]}")


def as_list(data: Any, count: int | None) -> list[Any]:
    """Tells a list of arrays from an array that is written as a list. `count` arrays are expected, if it is known."""
    if isinstance(data, int | float):
        raise AttributeError(f"The number {data} has no shape: a model takes arrays with a row for each sample")
    if not isinstance(data, list | tuple) or hasattr(data, "dense_shape"):
        return [as_array(data)]
    are_rows = len(data) > 1 and count == 1 and isinstance(data[0], list | tuple)
    return [np.asarray(data)] if are_rows or (data and np.isscalar(data[0])) else [*map(as_array, data)]


def in_order(data: Any, names: Sequence[str], role: str) -> list[Any]:
    """One array for each name, from an array, a list or a dict."""
    if isinstance(data, Mapping):
        if missing := [name for name in names if name not in data]:
            raise ValueError(f'No data provided for "{missing[0]}": the model needs a {role} for each of {[*names]}')
        return [as_array(data[name]) for name in names]
    given = [each for each in as_list(data, len(names)) if each is not None]
    if len(given) != len(names):
        wanted = f"{len(names)} array(s), for {[*names]}" if names else "no data"
        raise ValueError(f"Error when checking model {role}: expected {wanted}, but got {len(given)} array(s)")
    return given


def with_last_axis(data: Any) -> Any:
    if hasattr(data, "dense_shape"):
        return data
    return array.expand_dims(data, -1) if is_tensor(data) else np.expand_dims(data, -1)


def fits(shape: Shape | None, expected: Shape | None) -> bool:
    """Whether the two agree in all but the number of rows."""
    if shape is None or expected is None or shape[1:] == expected[1:] and shape and expected:
        return True
    return len(shape) == len(expected) and all(None in (a, b) or a == b for a, b in zip(shape[1:], expected[1:]))


def as_column(data: Any, expected: Shape | None) -> Any:
    """A vector stands for a column, unless a vector is expected."""
    shape = shape_of(data)
    return with_last_axis(data) if shape and len(shape) == 1 and (expected is None or len(expected) > 1) else data


def check_input(data: Any, name: str, expected: Shape | None) -> None:
    if fits(shape := shape_of(data), expected):
        return
    assert shape is not None and expected is not None
    if len(shape) != len(expected):
        cause = f"{len(expected)} dimensions, but got array with shape {shape}"
    else:
        cause = f"shape {expected[1:]} but got array with shape {shape[1:]}"
    raise ValueError(f"Error when checking input: expected {name} to have {cause}")


def check_row_counts(inputs: Sequence[Any], targets: Sequence[Any], weights: Sequence[Any]) -> None:
    if len({*map(row_count, (*inputs, *targets, *weights)), None}) > 2:
        groups = {"inputs": inputs, "targets": targets, "sample weights": weights}
        counts = {role: [row_count(each) for each in group if each is not None] for role, group in groups.items()}
        found = "; ".join(f"the {role} have {numbers}" for role, numbers in counts.items() if numbers)
        raise ValueError(f"All arrays should have the same number of samples, but {found}")


def for_each_output(given: Any, names: Sequence[str], what: str) -> list[Any]:
    """The `sample_weight` or `class_weight` of each output that has a target, or None."""
    if given is None or isinstance(given, list | tuple) and not given:
        return [None] * len(names)
    if not names:
        logs.warning("As in TensorFlow 1.14, `%s` is ignored, since the model is not fed any target.", what)
        return []
    if len(names) == 1:
        if isinstance(given, Mapping) and names[0] in given:
            return [given[names[0]]]
        return [*given] if isinstance(given, list | tuple) and len(given) == 1 else [given]
    if isinstance(given, Mapping):
        check_keys(what, given, names)
        return [given.get(name) for name in names]
    if not isinstance(given, list | tuple):
        raise TypeError(f"The model has multiple outputs, so `{what}` must be a list or a dict, not {type(given)}")
    if len(given) != len(names):
        raise ValueError(f"`{what}` is a list of {len(given)} elements, but the model has {len(names)} outputs")
    return [*given]


def _weights_of_classes(target: Any, class_weight: Mapping[Any, Any]) -> np.ndarray:
    if is_tensor(target):
        raise ValueError("`class_weight` needs targets that are arrays; with tensors, give a weight for each sample")
    target = target.toarray() if hasattr(target, "toarray") else np.asarray(target[:])
    if target.ndim > 2:
        raise ValueError("`class_weight` is not supported for 3+ dimensional targets; use `sample_weight`")
    labels = target.argmax(1) if target.ndim == 2 and target.shape[1] > 1 else target.reshape(-1)
    classes, positions = np.unique(labels, return_inverse=True)
    if missing := {label for label in classes.tolist() if label not in class_weight}:
        raise ValueError(f"`class_weight` must contain all classes in the data, but it lacks {missing}")
    return np.asarray([class_weight[label] for label in classes.tolist()])[positions]


def weights_for(target: Any, sample_weight: Any, class_weight: Any, is_temporal: bool) -> Any:
    """The product of the two kinds of weights, or None. As in TensorFlow, only a dict counts as `class_weight`."""
    shape = shape_of(target)
    if is_temporal and shape is not None and len(shape) < 3:
        raise ValueError(f'sample_weight_mode="temporal" needs targets with at least 3 dimensions, not shape {shape}')
    if sample_weight is not None:
        sample_weight = as_array(sample_weight)
        own = shape_of(sample_weight)
        if own is not None and len(own) != 1 + is_temporal:
            cure = 'It has a weight for each sample, or with sample_weight_mode="temporal" for each step of each sample'
            raise ValueError(f"Found a sample_weight array with shape {own}, which is not {1 + is_temporal}D. {cure}")
        if own and shape and not is_tensor(sample_weight) and not is_tensor(target) and own != shape[: len(own)]:
            raise ValueError(f"A sample_weight array with shape {own} cannot be broadcast to targets of shape {shape}")
    if not isinstance(class_weight, Mapping):
        return sample_weight
    by_class = _weights_of_classes(target, class_weight)
    return by_class if sample_weight is None else by_class * sample_weight
