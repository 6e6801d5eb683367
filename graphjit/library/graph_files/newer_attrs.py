"""The attrs that releases after TensorFlow 1.14 added to its op types. A node may have one if it changes nothing."""

from __future__ import annotations

from typing import Any

from graphjit.graph import dtypes

# These steer optimizers, placement or scheduling, name a dtype that the inputs give, or turn a check on or off.
_WITHOUT_EFFECT = frozenset(
    {
        "algorithm", "allowed_devices", "auto_shard_policy", "buffer_size_min", "cpu_budget", "debug_name",
        "deterministic", "external_state_policy", "force_synchronous", "grad_a", "grad_b", "grad_x", "grad_y",
        "incompatible_shape_error", "is_async", "is_files", "legacy_autotune", "log_warning", "metadata",
        "optimization_configs", "parallel_copy", "ram_budget", "replicate_on_split", "slack_period", "T_threshold",
        "Tk", "Tsegmentids", "Tshape", "use_default_device", "use_unbounded_threadpool", "validate_shape",
    }
)  # fmt: skip
_DEFAULTS: dict[str, Any] = {
    "allow_missing_files": False,
    "axis": -1,
    "bad_indices_policy": "",
    "blank_index": -1,
    "drop_remainder": True,
    "dtype": dtypes.float32,
    "explicit_paddings": (),
    "exponential_avg_factor": 1.0,
    "fill_mode": "CONSTANT",
    "index_type": dtypes.int32,
    "multiply_linear_by_lr": False,
    "narrow_range": False,
    "num_proj": 0,
    "offset": 0,
    "perturb_singular": False,
    "ragged_keys": (),
    "ragged_split_types": (),
    "ragged_value_types": (),
    "reshuffle_each_iteration": True,
    "resize_if_index_out_of_bounds": False,
    "shape_type": dtypes.int32,
    "sparse_gradient": False,
    "stop_on_empty_dataset": False,
    "T": dtypes.float32,
    "Tcomplex": dtypes.complex64,
    "Treal": dtypes.float32,
    "Tsplits": dtypes.int64,
}


def check_newer_attr(name: str, value: Any) -> None:
    """Raises ValueError unless an op that lacks this attr gives the results that the node asks for."""
    if name in _WITHOUT_EFFECT:
        return
    if name not in _DEFAULTS:
        raise ValueError(f"TensorFlow 1.14's op has no attr named '{name}'")
    if type(value) is not type(_DEFAULTS[name]) or value != _DEFAULTS[name]:
        raise ValueError(
            f"its attr '{name}' is newer than TensorFlow 1.14, and graphjit takes it only with its default value"
            f" {_DEFAULTS[name]!r}, not with {value!r}"
        )
