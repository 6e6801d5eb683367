"""The settings of a TPUEstimator. Those of the TPU itself are checked and kept, and have no effect."""

from __future__ import annotations

import re
from typing import Any, NamedTuple, Self

from graphjit.library.estimator import run_config


class InputPipelineConfig:
    PER_SHARD_V1, PER_HOST_V1, PER_HOST_V2, BROADCAST, SLICED = 1, 2, 3, 4, 5


def check_positive_integer(value: Any, name: str) -> None:
    if not isinstance(value, int):
        raise TypeError(f"{name} must be int, not {value!r}")
    if value <= 0:
        raise ValueError(f"{name} must be positive, not {value}")


class IterationsPerLoopCounter(NamedTuple):
    value: int
    unit: str


def parse_iterations_per_loop(iterations_per_loop: int | str) -> IterationsPerLoopCounter:
    """A number of steps, or a time such as "90s", "5m" or "1h"."""
    match = re.fullmatch(r"([1-9]\d*)([smh]?)", str(iterations_per_loop))
    if match is None:
        raise ValueError(f"iterations_per_loop must be positive, or a time such as '5m', not {iterations_per_loop!r}")
    number, unit = match.groups()
    return IterationsPerLoopCounter(int(number) * {"m": 60, "h": 3600}.get(unit, 1), "seconds" if unit else "count")


class _TPUConfigFields(NamedTuple):
    iterations_per_loop: int | str = 2
    num_shards: int | None = None
    num_cores_per_replica: int | None = None
    per_host_input_for_training: int = True
    tpu_job_name: str | None = None
    initial_infeed_sleep_secs: int | None = None
    input_partition_dims: Any = None
    eval_training_input_configuration: int = InputPipelineConfig.PER_HOST_V1


class TPUConfig(_TPUConfigFields):
    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        given = _TPUConfigFields(*args, **kwargs)
        parse_iterations_per_loop(given.iterations_per_loop)
        if given.num_shards is not None:
            check_positive_integer(given.num_shards, "TPUConfig num_shards")
        if given.num_cores_per_replica not in (None, 1, 2, 4, 8, 16):
            raise ValueError(f"num_cores_per_replica must be 1, 2, 4, 8, or 16, not {given.num_cores_per_replica}")
        pipeline = given.per_host_input_for_training
        if isinstance(pipeline, bool):
            pipeline = InputPipelineConfig.PER_HOST_V1 if pipeline else InputPipelineConfig.PER_SHARD_V1
        return super().__new__(cls, *given._replace(per_host_input_for_training=pipeline))


class RunConfig(run_config.RunConfig):
    """An Estimator's RunConfig, with a `tpu_config`. A Session refuses any master but a local one."""

    def __init__(
        self, tpu_config: TPUConfig | None = None, evaluation_master: str | None = None, master: str | None = None,
        cluster: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        if master is not None and cluster is not None:
            raise ValueError("Both master and cluster are set; give only one")
        if cluster and cluster.cluster_spec():
            raise NotImplementedError("graphjit cannot train on a cluster: give RunConfig cluster=None")
        self._tpu_config, self._cluster, self._master = tpu_config or TPUConfig(), cluster, master or ""
        self._evaluation_master = self._master if evaluation_master is None else evaluation_master

    def replace(self, **kwargs: Any) -> Self:
        tpu_config = kwargs.pop("tpu_config", self._tpu_config)
        other = super().replace(**kwargs)
        other._tpu_config = tpu_config
        return other
