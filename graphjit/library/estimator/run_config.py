"""RunConfig: where an Estimator keeps its files, and how often it writes them."""

from __future__ import annotations

import copy
import json
import os
from typing import Any, Self

from graphjit.library.train.cluster import ClusterSpec

_UNSET: Any = object()
_PERIODS = "save_checkpoints_steps", "save_checkpoints_secs"
_COUNTS = (
    "save_summary_steps", *_PERIODS, "keep_checkpoint_max", "keep_checkpoint_every_n_hours", "log_step_count_steps",
)  # fmt: skip
_SETTINGS = (
    "model_dir", "tf_random_seed", *_COUNTS, "session_config", "train_distribute", "device_fn", "protocol",
    "eval_distribute", "experimental_distribute", "experimental_max_worker_delay_secs",
)  # fmt: skip


class TaskType:
    MASTER, PS, WORKER, CHIEF, EVALUATOR = "master", "ps", "worker", "chief", "evaluator"


class RunConfig:
    """Each argument is an attribute of the same name. The process is always the chief, and the only worker."""

    _master = _evaluation_master = ""
    _is_chief, _task_type, _task_id, _global_id_in_cluster = True, TaskType.WORKER, 0, 0
    _num_ps_replicas, _num_worker_replicas, _service = 0, 1, None
    _cluster_spec = ClusterSpec({})

    def __init__(
        self, model_dir: Any = None, tf_random_seed: int | None = None, save_summary_steps: int | None = 100,
        save_checkpoints_steps: int | None = _UNSET, save_checkpoints_secs: float | None = _UNSET,
        session_config: Any = None, keep_checkpoint_max: int | None = 5, keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100, train_distribute: Any = None, device_fn: Any = None,
        protocol: str | None = None, eval_distribute: Any = None, experimental_distribute: Any = None,
        experimental_max_worker_delay_secs: int | None = None,
    ) -> None:  # fmt: skip
        settings = {name: value for name, value in locals().items() if name in _SETTINGS}
        environment = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if environment.get("cluster"):
            raise NotImplementedError("graphjit cannot train on a cluster: leave 'cluster' out of TF_CONFIG")
        if save_checkpoints_secs is _UNSET:
            settings["save_checkpoints_secs"] = 600 if save_checkpoints_steps is _UNSET else None
        if save_checkpoints_steps is _UNSET:
            settings["save_checkpoints_steps"] = None
        if model_dir is None:
            settings["model_dir"] = environment.get("model_dir")
        self._set(settings)

    def _set(self, settings: dict[str, Any]) -> None:
        # Programs assign to these attributes, so each setting is kept under the name that TensorFlow gives it.
        vars(self).update({f"_{name}": value for name, value in settings.items()})
        if self.model_dir is not None:
            self._model_dir = os.fsdecode(self.model_dir)
        if self.model_dir == "":
            raise ValueError("model_dir cannot be empty")
        if self.experimental_distribute:
            raise NotImplementedError("graphjit cannot train on a cluster: leave out experimental_distribute")
        if self.save_checkpoints_secs is not None and self.save_checkpoints_steps is not None:
            raise ValueError("Give only one of save_checkpoints_steps and save_checkpoints_secs")
        if negative := [name for name in _COUNTS if (getattr(self, name) or 0) < 0]:
            raise ValueError(f"{negative[0]} cannot be negative")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self, f"_{name}"):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self, f"_{name}")

    def replace(self, **kwargs: Any) -> Self:
        """A copy with other settings. Setting one period for checkpoints clears the other."""
        if unknown := sorted(kwargs.keys() - set(_SETTINGS)):
            raise ValueError(f"RunConfig has no setting {unknown[0]} to replace")
        cleared = dict.fromkeys(_PERIODS) if any(kwargs.get(name) is not None for name in _PERIODS) else {}
        other = copy.copy(self)
        other._set(cleared | kwargs)
        return other
