"""SessionManager, which makes a Session and restores its variables from a checkpoint or else initialises them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.formats.checkpoint.state import get_checkpoint_state
from graphjit.formats.files import Path
from graphjit.graph import Graph, get_default_graph
from graphjit.library.train.checkpoints import wait_for_new_checkpoint
from graphjit.runtime.session import Session
from graphjit.util import as_str_any


def _unready(session: Session, test: Any) -> str:
    """Why the model is not ready, or "". The test gives the names of uninitialised variables, or else fails."""
    if test is None:
        return ""
    try:
        names = session.run(test)
    except errors.FailedPreconditionError as error:
        if "uninitialized" not in error.message:
            raise
        return error.message
    if names is None or np.size(names) == 0 or np.asarray(names).dtype.kind not in "OS":
        return ""
    return f"Variables not initialized: {', '.join(map(as_str_any, np.ravel(names)))}"


class SessionManager:
    def __init__(
        self,
        local_init_op: Any = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        graph: Graph | None = None,
        recovery_wait_secs: float = 30,
        local_init_run_options: Any = None,
    ) -> None:
        if ready_for_local_init_op is not None and local_init_op is None:
            raise ValueError("If you pass a ready_for_local_init_op you must also pass a local_init_op for it to guard")
        self._local_init_op, self._local_init_run_options = local_init_op, local_init_run_options
        self._ready_op, self._ready_for_local_init_op = ready_op, ready_for_local_init_op
        self._graph, self._recovery_wait_secs = graph or get_default_graph(), recovery_wait_secs

    def _restored(
        self, master: str, config: Any, saver: Any, folder: Path | None, prefix: Path | None, wait_secs: float
    ) -> tuple[Session, bool]:
        if folder and prefix:
            raise ValueError("Give only one of checkpoint_dir and checkpoint_filename_with_path")
        session = Session(master, self._graph, config)
        if saver is None:
            return session, False
        if prefix:
            saver.restore(session, prefix)
            return session, True
        if folder and wait_secs:
            wait_for_new_checkpoint(folder, seconds_to_sleep=self._recovery_wait_secs, timeout=wait_secs)
        # Not latest_checkpoint: if the files that it names are gone, to start afresh would hide the loss.
        state = get_checkpoint_state(folder) if folder else None
        if state is not None:
            saver.restore(session, state.model_checkpoint_path)
            saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
        return session, state is not None

    def _finish(self, session: Session) -> str:
        """Initialises the local variables if it can. If the model is then not ready, gives the end of that sentence."""
        if self._local_init_op is not None:
            if cause := _unready(session, self._ready_for_local_init_op):
                return f" for local_init. {cause}"
            session.run(self._local_init_op, options=self._local_init_run_options)
        return (cause := _unready(session, self._ready_op)) and f". {cause}"

    def prepare_session(
        self,
        master: str,
        init_op: Any = None,
        saver: Any = None,
        checkpoint_dir: Path | None = None,
        checkpoint_filename_with_path: Path | None = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[[Session], Any] | None = None,
    ) -> Session:
        """Restores if it can, and else runs `init_op` and `init_fn`. Raises RuntimeError if variables are left out."""
        source = checkpoint_dir, checkpoint_filename_with_path
        session, restored = self._restored(master, config, saver, *source, max_wait_secs if wait_for_checkpoint else 0)
        if not restored:
            if init_op is None and init_fn is None and self._local_init_op is None:
                raise RuntimeError("Nothing was restored, and no init_op or init_fn or local_init_op was given")
            if init_op is not None:
                session.run(init_op, init_feed_dict)
            if init_fn is not None:
                init_fn(session)
        if cause := self._finish(session):
            done = "Restoring the checkpoint" if restored else "Init operations"
            raise RuntimeError(f"{done} did not make model ready{cause}")
        return session

    def recover_session(
        self,
        master: str,
        saver: Any = None,
        checkpoint_dir: Path | None = None,
        checkpoint_filename_with_path: Path | None = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
    ) -> tuple[Session, bool]:
        """A session, and whether a checkpoint has made it ready."""
        source = checkpoint_dir, checkpoint_filename_with_path
        session, restored = self._restored(master, config, saver, *source, max_wait_secs if wait_for_checkpoint else 0)
        return session, not self._finish(session) and restored

    def wait_for_session(self, master: str, config: Any = None, max_wait_secs: float | None = math.inf) -> Session:
        """A session that needs only its local variables initialised. Sessions share nothing, so waiting cannot help."""
        session = Session(master, self._graph, config)
        if cause := self._finish(session):
            message = f"Session was not ready after waiting{cause}. graphjit has no chief in another process"
            raise errors.DeadlineExceededError(None, None, message)
        return session
