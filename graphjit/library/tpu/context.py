"""Where a TPUEstimator runs each mode, and with what batch size.

Programs that carry a changed copy of TensorFlow's TPUEstimator use these too, so they have TensorFlow's names.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from graphjit.library.estimator.model_fn import ModeKeys
from graphjit.library.estimator.run_config import RunConfig
from graphjit.library.tpu.hardware import no_tpu


@dataclasses.dataclass(frozen=True)
class _Context:
    config: RunConfig
    batch_sizes: dict[str, int | None]
    use_tpu: bool
    eval_on_tpu: bool
    mode: str = ModeKeys.TRAIN

    @contextlib.contextmanager
    def with_mode(self, mode: str) -> Iterator[_Context]:
        yield dataclasses.replace(self, mode=mode)

    def is_running_on_cpu(self, is_export_mode: bool = False) -> bool:
        """True, or else it raises."""
        if self.use_tpu and not is_export_mode and (self.eval_on_tpu or self.mode != ModeKeys.EVAL):
            raise no_tpu("A TPUEstimator with use_tpu=True")
        return True

    @property
    def global_batch_size(self) -> int | None:
        return self.batch_sizes.get(self.mode)

    batch_size_for_input_fn = batch_size_for_model_fn = global_batch_size


def _get_tpu_context(
    config: RunConfig, train_batch_size: int | None, eval_batch_size: int | None, predict_batch_size: int | None,
    use_tpu: bool, eval_on_tpu: bool, embedding_config_spec: Any = None,
) -> _Context:  # fmt: skip
    sizes = {ModeKeys.TRAIN: train_batch_size, ModeKeys.EVAL: eval_batch_size, ModeKeys.PREDICT: predict_batch_size}
    return _Context(config, sizes, use_tpu, eval_on_tpu)


class ErrorRendezvous:
    """Keeps the errors of a run's parts, to raise the first at the end."""

    def __init__(self, num_sources: int) -> None:
        self._errors: list[BaseException] = []

    def record_error(self, source: str, exc_info: Any, session: Any = None) -> None:
        self._errors.append(exc_info[1])

    def record_done(self, source: str) -> None:
        """Without a TPU a run has one part, so there is nothing to wait for."""

    def raise_errors(self, timeout_sec: float = 0) -> None:
        if self._errors:
            raise self._errors[0]
