"""`tf.cond`, `tf.case` and `tf.switch_case`.

Each branch function is called once, to build its ops. A run executes only the branch that is taken.
"""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphjit.graph import (
    IndexedSlices,
    Operation,
    Tensor,
    TensorLike,
    constant,
    constant_value,
    control_dependencies,
    convert_to_tensor,
    dtypes,
    int32,
    int64,
    name_scope,
    static_value,
)
from graphjit.library.control_flow import structures
from graphjit.library.control_flow.contexts import Branch
from graphjit.ops import array, control, math
from graphjit.util import nest

_Function = Callable[[], Any]


def _build_branch(branch: Branch, function: _Function, label: str) -> Any:
    """What `function` returns, with tensors of the branch as its leaves. An op becomes a tensor that waits for it."""

    def as_tensor(leaf: Any) -> Tensor | None:
        if isinstance(leaf, Operation):
            return control.with_dependencies([leaf], branch.pivot)
        return None if leaf is None else branch.capture(convert_to_tensor(leaf))

    with branch.graph.scopes.setting(control_flow_context=branch):
        result = function()
        if result is None:
            raise ValueError(f"{label} must have a return value.")
        return structures.pack(result, [as_tensor(leaf) for leaf in structures.flatten(result)])


def _widen_indices(branch: Branch, result: Any, other: Any) -> None:
    with branch.graph.scopes.setting(control_flow_context=branch):
        for mine, theirs in zip(nest.flatten(result), nest.flatten(other)):
            if isinstance(mine, IndexedSlices) and isinstance(theirs, IndexedSlices) and theirs.indices.dtype is int64:
                mine.indices = math.cast(mine.indices, int64)


def _join(branch: Branch, mine: Tensor | None, theirs: Tensor | None) -> Tensor | None:
    if mine is None or theirs is None:
        return None
    if mine.dtype.base_dtype is not theirs.dtype.base_dtype:
        raise ValueError(
            f"Outputs of true_fn and false_fn must have the same type: {mine.name} is {mine.dtype.name},"
            f" but {theirs.name} is {theirs.dtype.name}"
        )
    return branch.join(mine, theirs)


def _lone(result: Any) -> Any:
    return result[0] if isinstance(result, list | tuple) and len(result) == 1 else result


def cond(
    pred: Any,
    true_fn: Any = None,
    false_fn: Any = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Any = None,
    fn2: Any = None,
) -> Any:
    """`true_fn()` if `pred`, else `false_fn()`. Unless `strict`, a list or tuple of one result gives that result."""
    if (fn1 is not None and true_fn is not None) or (fn2 is not None and false_fn is not None):
        raise TypeError("fn1 and fn2 are older names for true_fn and false_fn; give each function once")
    true_fn, false_fn = true_fn if fn1 is None else fn1, false_fn if fn2 is None else fn2
    structures.check_callable(true_fn=true_fn, false_fn=false_fn)
    if isinstance(pred, bool):
        raise TypeError("pred must not be a Python bool; use an `if` statement, or tf.constant")
    with name_scope(name, "cond", [pred]):
        with name_scope("Switch") as scope:
            pred = convert_to_tensor(pred, name="pred")
            sides = control.switch(pred, pred, scope)
        if_false, if_true = Branch.pair(pred.graph.scopes.control_flow_context, pred)
        if_true.label(sides[0].op)
        if_true.make_pivot(sides[1])
        if_false.make_pivot(sides[0])
        if_true.pred = if_false.pred = array.identity(pred, "pred_id")
        first, second = _build_branch(if_true, true_fn, "true_fn"), _build_branch(if_false, false_fn, "false_fn")
        if not strict:
            first, second = _lone(first), _lone(second)
        structures.check_alike(first, second, "Incompatible return values of true_fn and false_fn")
        _widen_indices(if_true, first, second)
        _widen_indices(if_false, second, first)
        pairs = list(zip(structures.flatten(first), structures.flatten(second)))
        if not pairs:
            raise ValueError("true_fn and false_fn must return at least one result.")
        result = structures.pack(first, [_join(if_true, *pair) for pair in pairs])
    return result if strict else _lone(result)


def smart_constant_value(pred: Any) -> Any:
    """The value of a predicate if it is known without running, or else None."""
    if isinstance(pred, Tensor):
        value = constant_value(pred)
        if value is None and static_value(pred) is not None:
            pred.graph.prevent_feeding(pred)
            value = static_value(pred)
        return None if value is None else value[()]
    if isinstance(pred, TensorLike):
        return None
    if pred not in (0, 1):
        raise TypeError(f"`pred` must be a Tensor, a Python bool, 1 or 0, not {pred!r}")
    return bool(pred)


def smart_cond(pred: Any, true_fn: Any = None, false_fn: Any = None, name: str | None = None) -> Any:
    """`cond`, but if `pred` is known without running, only its function is called."""
    structures.check_callable(true_fn=true_fn, false_fn=false_fn)
    known = smart_constant_value(pred)
    if known is None:
        return cond(pred, true_fn, false_fn, name=name)
    return true_fn() if known else false_fn()


def _read_pairs(pairs: Any, python_preds: bool) -> list[tuple[Any, _Function]]:
    if isinstance(pairs, collections.OrderedDict):
        pairs = list(pairs.items())
    elif isinstance(pairs, Mapping):
        pairs = sorted(pairs.items(), key=lambda pair: pair[0].name)
    if not isinstance(pairs, list | tuple) or not all(isinstance(x, tuple) and len(x) == 2 for x in pairs):
        raise TypeError(f"pred_fn_pairs must be a dict, or a list or tuple of (pred, fn) tuples, not {pairs!r}")
    for pred, function in pairs:
        is_bool = pred.dtype.base_dtype == dtypes.as_dtype(bool) if isinstance(pred, TensorLike) else False
        if not (is_bool or (python_preds and isinstance(pred, bool))):
            raise TypeError(f"Each pred must be a Tensor of type bool, not {pred!r}")
        structures.check_callable(fn=function)
    return list(pairs)


def _assert_at_most(count: int, preds: Sequence[Any], message: str) -> Operation:
    stacked = array.stack(list(preds), name="preds_c")
    found = math.reduce_sum(math.cast(stacked, int32), name="num_true_conds")
    names = ", ".join(getattr(pred, "name", str(pred)) for pred in preds)
    data = [f"{message}: more than {count} conditions ({names}) evaluated as True:", stacked]
    return control.Assert(found <= constant(count, name="n_true_conds"), data, len(preds))


def _checked_default(pred: Any, function: _Function) -> Any:
    message = "Input error: None of conditions evaluated as True, and there is no default"
    with control_dependencies([control.Assert(pred, [message])]):
        return function()


def _case(choose: Callable[..., Any], pairs: list[Any], default: Any, exclusive: bool, name: str | None) -> Any:
    preds = [pred for pred, _ in pairs]
    if default is not None:
        structures.check_callable(default=default)
    elif pairs:
        default = functools.partial(_checked_default, *pairs.pop())
    else:
        raise ValueError("case needs a default, or at least one (pred, fn) pair")
    with name_scope(name, "case", preds):
        for pred, function in reversed(pairs):
            default = functools.partial(choose, pred, function, default)
        if not (exclusive and preds):
            return default()
        with control_dependencies([_assert_at_most(1, preds, "Input error: exclusive=True")]):
            return default()


def case(
    pred_fn_pairs: Any, default: Any = None, exclusive: bool = False, strict: bool = False, name: str | None = "case"
) -> Any:
    """The result of the function of the first true predicate. With `exclusive`, a second true one is an error."""
    return _case(functools.partial(cond, strict=strict), _read_pairs(pred_fn_pairs, False), default, exclusive, name)


def smart_case(pred_fn_pairs: Any, default: Any = None, exclusive: bool = False, name: str = "smart_case") -> Any:
    """`case` by way of `smart_cond`."""
    return _case(smart_cond, _read_pairs(pred_fn_pairs, True), default, exclusive, name)


def _indexed_functions(branch_fns: Any) -> list[_Function]:
    if not isinstance(branch_fns, list | tuple | Mapping):
        raise TypeError(f"branch_fns must be a list, a tuple or a dict, not {branch_fns!r}")
    if not branch_fns:
        raise ValueError("branch_fns must hold at least one function")
    pairs = list(branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns)
    if all(map(callable, pairs)):
        pairs = list(enumerate(pairs))
    for pair in pairs:
        if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], int) and callable(pair[1])):
            raise TypeError(
                f"Each item of branch_fns is a key, which must be a Python `int`, and a callable; not {pair!r}"
            )
    if (keys := sorted(key for key, _ in pairs)) != list(range(len(pairs))):
        raise ValueError(f"The indices of branch_fns must form contiguous numbers from 0, but are {keys}")
    return [function for _, function in sorted(pairs, key=lambda pair: pair[0])]


def switch_case(branch_index: Any, branch_fns: Any, default: Any = None, name: str | None = "switch_case") -> Any:
    """The result of `branch_fns[branch_index]`. An index out of range picks `default`, or else the last function."""
    if not (isinstance(branch_index, Tensor) and branch_index.dtype.is_integer):
        raise TypeError(f"branch_index must be an integer Tensor, not {branch_index!r}")
    functions = _indexed_functions(branch_fns) + ([] if default is None else [default])
    structures.check_callable(default=functions[-1])

    def between(first: int, last: int) -> Any:
        if first == last:
            return functions[first]()
        middle = (first + last) // 2
        return cond(index <= middle, lambda: between(first, middle), lambda: between(middle + 1, last), strict=True)

    with name_scope(name, "switch_case", [branch_index]):
        index = array.where(branch_index < 0, constant(len(functions), branch_index.dtype), branch_index)
        return between(0, len(functions) - 1)
