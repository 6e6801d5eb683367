"""`tf.train.CheckpointManager`: numbers the saves of a Checkpoint, and removes the old ones."""

from __future__ import annotations

import numbers
import os
import time
from typing import Any

from graphjit.formats.checkpoint import state, writer
from graphjit.formats.files import Path, local_path
from graphjit.library.tracking.checkpoint import Checkpoint
from graphjit.library.tracking.restoring import session_or_default


class CheckpointManager:
    """It takes over the checkpoints that an earlier manager left in the folder. It saves from the default session."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: Path,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
    ) -> None:
        if max_to_keep is not None and max_to_keep <= 0:
            raise ValueError(f"max_to_keep must be a positive integer or None, not {max_to_keep}")
        self._checkpoint, self._directory = checkpoint, local_path(directory)
        self._max_to_keep, self._hours = max_to_keep, keep_checkpoint_every_n_hours
        self._prefix = os.path.join(self._directory, checkpoint_name)
        self._times: dict[str, float] = {}  # of the checkpoints that may yet be removed, oldest first
        found, now = state.get_checkpoint_state(self._directory), time.time()
        self._latest: str | None = found and found.model_checkpoint_path
        # Checkpoints up to this time are kept for good. So are those that a Saver listed, which have no times.
        self._preserved = now - 1 if found is None else min(found.last_preserved_timestamp, now)
        if found is not None:
            listed = zip(found.all_model_checkpoint_paths, found.all_model_checkpoint_timestamps)
            self._times = {path: min(moment, now) for path, moment in listed if min(moment, now) > self._preserved}

    @property
    def latest_checkpoint(self) -> str | None:
        return self._latest

    @property
    def checkpoints(self) -> list[str]:
        """Those that `max_to_keep` counts, oldest first."""
        return list(self._times)

    def save(self, checkpoint_number: Any = None) -> str:
        """Gives the new checkpoint's name. The number may be a tensor; by default it is the Checkpoint's counter."""
        session = session_or_default(None)
        number = self._checkpoint.count_save(session)
        if checkpoint_number is not None:
            is_plain = isinstance(checkpoint_number, numbers.Integral)
            number = int(checkpoint_number if is_plain else session.run(checkpoint_number))
        path = self._latest = self._checkpoint.write(f"{self._prefix}-{number}")
        # However it was spelt then, the checkpoint that has just been saved over must not be removed as an old one.
        self._times = {old: at for old, at in self._times.items() if not state.is_same_checkpoint(old, path)}
        self._times[path] = time.time()
        expired = self._expire()
        state.update_checkpoint_state_internal(
            self._directory, path, self.checkpoints, save_relative_paths=True,
            all_model_checkpoint_timestamps=list(self._times.values()), last_preserved_timestamp=self._preserved,
        )  # fmt: skip
        for old in expired:  # last, so that the `checkpoint` file never names a checkpoint that is gone
            writer.remove(old)
        return path

    def _expire(self) -> list[str]:
        """Stops counting the oldest checkpoints, and gives those of them that are not kept for good."""
        expired = []
        for path in self.checkpoints[: -self._max_to_keep] if self._max_to_keep else ():
            moment = self._times.pop(path)
            if self._hours and moment >= self._preserved + self._hours * 3600:
                self._preserved = moment
            else:
                expired.append(path)
        return expired
