"""`python.eager.context`, `python.tf2` and `python.compat.compat`: the answers of a TensorFlow that builds graphs."""

from __future__ import annotations

import contextlib
import datetime
import types
from collections.abc import Iterator
from typing import NoReturn

from graphjit.library.modes import enable_eager_execution, executing_eagerly
from graphjit.runtime import devices

GRAPH_MODE, EAGER_MODE = 0, 1
_horizon = types.SimpleNamespace(date=datetime.date(2019, 11, 1))

in_eager_mode = enabled = executing_eagerly


def graph_mode() -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def eager_mode() -> NoReturn:
    enable_eager_execution()


def IS_IN_GRAPH_MODE() -> bool:
    return True


def list_devices() -> list[str]:
    return [device.name for device in devices.local_devices()]


def num_gpus() -> int:
    return sum(device.device_type == "GPU" for device in devices.local_devices())


def shared_name(name: str | None = None) -> str | None:
    return name


class Context:
    executing_eagerly = staticmethod(executing_eagerly)
    devices = staticmethod(list_devices)
    num_gpus = staticmethod(num_gpus)


def context() -> Context:
    return Context()


context_safe = context


def forward_compatible(year: int, month: int, day: int) -> bool:
    return _horizon.date > datetime.date(year, month, day)


@contextlib.contextmanager
def forward_compatibility_horizon(year: int, month: int, day: int) -> Iterator[None]:
    """Changes the answers of `forward_compatible`. The ops that graphjit builds stay the same."""
    before, _horizon.date = _horizon.date, datetime.date(year, month, day)
    try:
        yield
    finally:
        _horizon.date = before
