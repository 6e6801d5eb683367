"""What a model function uses to work across TPU cores. Here there is one replica, so a sum over them is a copy."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from graphjit.graph import Tensor, dtypes, float32
from graphjit.library.losses.totals import Reduction
from graphjit.library.tpu.hardware import no_tpu
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.train.wrapping import WrappingOptimizer
from graphjit.library.variables import VariableScope, variable_scope
from graphjit.ops import array, math


class TpuContext:
    """`number_of_shards` is None outside a sharded computation, which is how models tell that they are on no TPU."""

    number_of_shards: int | None = None

    def set_number_of_shards(self, number_of_shards: int | None) -> None:
        self.number_of_shards = number_of_shards


_context = TpuContext()


def get_tpu_context() -> TpuContext:
    return _context


@contextlib.contextmanager
def tpu_shard_context(number_of_shards: int) -> Iterator[None]:
    if _context.number_of_shards is not None:
        raise NotImplementedError("tpu_shard_context cannot be nested")
    _context.set_number_of_shards(number_of_shards)
    try:
        yield
    finally:
        _context.set_number_of_shards(None)


def _check_one_replica(what: str, groups: Any) -> None:
    grouped = sum(map(len, groups)) if isinstance(groups, list | tuple) else 1
    if (count := max(_context.number_of_shards or 1, grouped)) > 1:
        raise no_tpu(f"{what} over {count} replicas")


def cross_replica_sum(x: Any, group_assignment: Any = None, name: str | None = None) -> Tensor:
    _check_one_replica("cross_replica_sum", group_assignment)
    return array.identity(x, name or "CrossReplicaSum")


def outside_compilation(computation: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls the function. Nothing runs inside a TPU computation, so there is none to leave."""
    return computation(*args, **kwargs)


class CrossShardOptimizer(WrappingOptimizer):
    """Applies the gradients with `opt`. Their sum and their mean over one replica are the gradients themselves."""

    def __init__(
        self, opt: Optimizer, reduction: str = Reduction.MEAN, name: str = "CrossShardOptimizer",
        group_assignment: Any = None,
    ) -> None:  # fmt: skip
        if reduction not in (Reduction.SUM, Reduction.MEAN):
            raise ValueError(f"Unsupported reduction {reduction!r}: CrossShardOptimizer takes SUM or MEAN")
        super().__init__(opt, False, name)
        self._group_assignment = group_assignment

    def apply_gradients(self, grads_and_vars: Iterable[Any], global_step: Any = None, name: str | None = None) -> Any:
        _check_one_replica("CrossShardOptimizer", self._group_assignment)
        return self._opt.apply_gradients(list(grads_and_vars), global_step, name)


def _kept_in_float32(getter: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if kwargs["dtype"] != dtypes.bfloat16:
        return getter(*args, **kwargs)
    return math.cast(getter(*args, **kwargs | {"dtype": float32}), dtypes.bfloat16)


@contextlib.contextmanager
def bfloat16_scope() -> Iterator[VariableScope]:
    """Here `get_variable` keeps a bfloat16 variable in float32, and gives it cast."""
    with variable_scope("", custom_getter=_kept_in_float32) as scope:
        yield scope
