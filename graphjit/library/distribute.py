"""`tf.distribute` for one device. There is then one replica: values stay plain tensors, and a reduction is a copy.

Several devices would change the batch that a step sees, so a strategy for them raises. Horovod is the way to use them.
"""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import enum
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from graphjit.graph import Tensor, constant, convert_to_tensor, int32
from graphjit.library.device_lib import list_local_devices
from graphjit.library.variables import get_variable_scope, variable_scope
from graphjit.ops import array, control, math
from graphjit.util import nest


class ReduceOp(enum.Enum):
    SUM = "SUM"
    MEAN = "MEAN"


class InputReplicationMode(enum.Enum):
    PER_WORKER = "PER_WORKER"


@dataclasses.dataclass(frozen=True)
class InputContext:
    num_input_pipelines: int = 1
    input_pipeline_id: int = 0
    num_replicas_in_sync: int = 1

    def get_per_replica_batch_size(self, global_batch_size: int) -> int:
        if global_batch_size % self.num_replicas_in_sync:
            raise ValueError(f"A batch of {global_batch_size} cannot be split among {self.num_replicas_in_sync}")
        return global_batch_size // self.num_replicas_in_sync


class CrossDeviceOps:
    """A way to add up values across devices. With one device it is never used, so its settings have no effect."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass


class _Current(threading.local):
    strategy: Strategy | None = None
    in_replica = True


_current = _Current()


@contextlib.contextmanager
def _entered(strategy: Strategy | None, in_replica: bool) -> Iterator[None]:
    outer = _current.strategy, _current.in_replica
    _current.strategy, _current.in_replica = strategy, in_replica
    try:
        yield
    finally:
        _current.strategy, _current.in_replica = outer


class _Iterator:
    def __init__(self, dataset: Any) -> None:
        self._iterator = dataset.make_initializable_iterator()
        self.initializer = [self._iterator.initializer]

    def initialize(self) -> list[Any]:
        return self.initializer

    def get_next(self, name: str | None = None) -> Any:
        return self._iterator.get_next(name)


@dataclasses.dataclass(frozen=True)
class _DistributedDataset:
    dataset: Any

    def make_initializable_iterator(self) -> _Iterator:
        return _Iterator(self.dataset)

    def make_one_shot_iterator(self) -> Any:
        return self.dataset.make_one_shot_iterator()


class Strategy:
    num_replicas_in_sync = 1

    def __init__(self, devices: Sequence[Any] = ("/device:CPU:0",)) -> None:
        if len(devices) != 1:
            raise NotImplementedError(
                f"graphjit has strategies for one device only, not for {len(devices)}; to use several, run with Horovod"
            )
        self.worker_devices = self.parameter_devices = tuple(devices)

    @property
    def extended(self) -> Strategy:
        return self

    @contextlib.contextmanager
    def scope(self) -> Iterator[Strategy]:
        """As in TensorFlow, `get_variable` makes resource variables here."""
        with _entered(self, False), variable_scope(get_variable_scope(), use_resource=True, auxiliary_name_scope=False):
            yield self

    @contextlib.contextmanager
    def replica(self) -> Iterator[None]:
        """Where the one replica's ops are built."""
        with self.scope(), _entered(self, True):
            yield

    def experimental_run_v2(self, fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        with self.replica():
            return fn(*args, **kwargs or {})

    call_for_each_replica = experimental_run_v2

    def experimental_run(self, fn: Callable[..., Any], input_iterator: Any = None) -> Any:
        return self.experimental_run_v2(fn, () if input_iterator is None else (input_iterator.get_next(),))

    def experimental_distribute_dataset(self, dataset: Any) -> _DistributedDataset:
        return _DistributedDataset(dataset)

    def make_dataset_iterator(self, dataset: Any) -> _Iterator:
        return _Iterator(dataset)

    def make_input_fn_iterator(
        self, input_fn: Callable[..., Any], replication_mode: Any = InputReplicationMode.PER_WORKER
    ) -> _Iterator:
        return _Iterator(input_fn(InputContext()))

    def reduce(self, reduce_op: ReduceOp | str, value: Any, axis: int | None = None) -> Any:
        """Over the replicas, and along `axis` if one is given."""
        is_sum = ReduceOp(reduce_op.upper() if isinstance(reduce_op, str) else reduce_op) is ReduceOp.SUM
        if axis is None:
            return convert_to_tensor(value)
        return math.reduce_sum(value, axis) if is_sum else math.reduce_mean(value, axis)

    def reduce_to(self, reduce_op: ReduceOp | str, value: Any, destinations: Any) -> Any:
        return value  # there is one replica

    def batch_reduce_to(self, reduce_op: ReduceOp | str, value_destination_pairs: Sequence[Any]) -> list[Any]:
        return [value for value, _ in value_destination_pairs]

    def update(
        self, var: Any, fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Any = None, group: bool = True
    ) -> Any:
        result = fn(var, *args, **kwargs or {})
        return result if group else nest.map_structure(self.unwrap, result)

    def experimental_local_results(self, value: Any) -> tuple[Any]:
        return (value,)

    unwrap = experimental_local_results

    def group(self, value: Any, name: str | None = None) -> Any:
        return control.group(*nest.flatten(value), name=name)

    def update_config_proto(self, config_proto: Any) -> Any:
        return copy.deepcopy(config_proto)


class OneDeviceStrategy(Strategy):
    def __init__(self, device: str) -> None:
        super().__init__([device])


class MirroredStrategy(Strategy):
    """By default for the machine's GPUs, or else its CPU."""

    def __init__(self, devices: Sequence[Any] | None = None, cross_device_ops: Any = None) -> None:
        if devices is None:
            devices = [x.name for x in list_local_devices() if x.device_type == "GPU"] or ["/device:CPU:0"]
        super().__init__(devices)


class ContribMirroredStrategy(MirroredStrategy):
    """The older form, which can be given a number of GPUs."""

    def __init__(
        self, devices: Sequence[Any] | None = None, num_gpus: int | None = None, num_gpus_per_worker: int | None = None,
        cross_device_ops: Any = None, auto_shard_dataset: bool = False, cross_tower_ops: Any = None,
    ) -> None:  # fmt: skip
        count = num_gpus_per_worker if num_gpus is None else num_gpus
        if count is not None and devices is not None:
            raise ValueError("Give only one of devices and num_gpus")
        if count is not None:
            devices = [f"/device:GPU:{number}" for number in range(count)] or ["/device:CPU:0"]
        super().__init__(devices)


@dataclasses.dataclass(frozen=True)
class ReplicaContext:
    strategy: Strategy
    num_replicas_in_sync = 1

    @property
    def replica_id_in_sync_group(self) -> Tensor:
        return constant(0, int32)

    def merge_call(self, merge_fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        with _entered(_current.strategy, False):
            return merge_fn(self.strategy, *args, **kwargs or {})

    def all_reduce(self, reduce_op: ReduceOp | str, value: Any) -> Any:
        return nest.map_structure(array.identity, value)


_DEFAULT = Strategy()


def get_strategy() -> Strategy:
    return _current.strategy or _DEFAULT


def has_strategy() -> bool:
    return _current.strategy is not None


def in_cross_replica_context() -> bool:
    return not _current.in_replica


def get_replica_context() -> ReplicaContext | None:
    return ReplicaContext(get_strategy()) if _current.in_replica else None


def get_cross_replica_context() -> Strategy | None:
    return None if _current.in_replica else get_strategy()
