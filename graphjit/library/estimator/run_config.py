"""RunConfig: where an Estimator keeps its files, and how often it writes them."""

from __future__ import annotations

import json
import os
from typing import Any

from graphjit.library.train.cluster import ClusterSpec

_UNSET: Any = object()
_COUNTS = (
    "save_summary_steps", "save_checkpoints_steps", "save_checkpoints_secs", "keep_checkpoint_max",
    "keep_checkpoint_every_n_hours", "log_step_count_steps",
)  # fmt: skip


class RunConfig:
    """Each argument is an attribute of the same name. The process is always the chief, and the only worker."""

    master = evaluation_master = ""
    is_chief, task_type, task_id, global_id_in_cluster = True, "worker", 0, 0
    num_ps_replicas, num_worker_replicas, service = 0, 1, None
    cluster_spec = ClusterSpec({})

    def __init__(
        self, model_dir: Any = None, tf_random_seed: int | None = None, save_summary_steps: int | None = 100,
        save_checkpoints_steps: int | None = _UNSET, save_checkpoints_secs: float | None = _UNSET,
        session_config: Any = None, keep_checkpoint_max: int | None = 5, keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100, train_distribute: Any = None, device_fn: Any = None,
        protocol: str | None = None, eval_distribute: Any = None, experimental_distribute: Any = None,
        experimental_max_worker_delay_secs: int | None = None,
    ) -> None:  # fmt: skip
        settings = {name: value for name, value in locals().items() if name != "self"}
        environment = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if environment.get("cluster") or train_distribute or eval_distribute or experimental_distribute:
            raise NotImplementedError("graphjit has no distributed training: leave out the strategy and the cluster")
        if save_checkpoints_secs is _UNSET:
            settings["save_checkpoints_secs"] = 600 if save_checkpoints_steps is _UNSET else None
        if save_checkpoints_steps is _UNSET:
            settings["save_checkpoints_steps"] = None
        if settings["save_checkpoints_secs"] is not None and settings["save_checkpoints_steps"] is not None:
            raise ValueError("Give only one of save_checkpoints_steps and save_checkpoints_secs")
        if negative := [name for name in _COUNTS if (settings[name] or 0) < 0]:
            raise ValueError(f"{negative[0]} cannot be negative")
        folder = environment.get("model_dir") if model_dir is None else os.fsdecode(model_dir)
        if folder == "":
            raise ValueError("model_dir cannot be empty")
        self._settings: dict[str, Any] = settings | {"model_dir": folder}

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_settings", ()):
            raise AttributeError(f"RunConfig has no attribute {name!r}")
        return self._settings[name]

    def replace(self, **kwargs: Any) -> RunConfig:
        """A copy with other settings. Setting one period for checkpoints clears the other."""
        if unknown := sorted(kwargs.keys() - self._settings.keys()):
            raise ValueError(f"RunConfig has no setting {unknown[0]} to replace")
        periods = dict.fromkeys(("save_checkpoints_steps", "save_checkpoints_secs"))
        cleared: dict[str, Any] = periods if any(kwargs.get(name) is not None for name in periods) else {}
        return RunConfig(**self._settings | cleared | kwargs)
