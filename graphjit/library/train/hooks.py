"""The SessionRunHook interface, the values that a monitored session passes to hooks, and the timer of periodic hooks.
"""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from graphjit.library.train.steps import get_global_step, step_before_run


class SessionRunArgs(NamedTuple):
    """The arguments of a run, or what a hook adds to them."""

    fetches: Any
    feed_dict: Any = None
    options: Any = None


class SessionRunValues(NamedTuple):
    """`results` are those of the hook's own fetches, in their structure."""

    results: Any
    options: Any
    run_metadata: Any


class SessionRunContext:
    """One run. `session` is the plain Session, whose runs call no hook."""

    def __init__(self, original_args: SessionRunArgs, session: Any) -> None:
        self.original_args, self.session, self.stop_requested = original_args, session, False

    def request_stop(self) -> None:
        """Makes `should_stop()` true after this run."""
        self.stop_requested = True


class SessionRunHook:
    """Subclasses override what they need."""

    def begin(self) -> None:
        """Called once, while ops can still be added to the default graph."""

    def after_create_session(self, session: Any, coord: Any) -> None:
        """Called for the first session, and for each that replaces an aborted one. The graph is finalized."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """What to add to the coming run."""
        return None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Called unless the run raised."""

    def end(self, session: Any) -> None:
        """Called before the session closes, unless an exception other than the end of the input closes it."""


class SecondOrStepTimer:
    """Is due at first, and then whenever so many seconds, or so many steps, have passed since it was last updated."""

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError("Exactly one of every_secs and every_steps must be given")
        self._every_secs, self._every_steps = every_secs, every_steps
        self.reset()

    def reset(self) -> None:
        self._last_step: int | None = None
        self._last_time = 0.0

    def should_trigger_for_step(self, step: int) -> bool:
        last = self._last_step
        if last is None or last == step:
            return last is None
        if self._every_steps is not None:
            return bool(step >= last + self._every_steps)
        return time.time() >= self._last_time + (self._every_secs or 0)

    def update_last_triggered_step(self, step: int) -> tuple[float, int] | tuple[None, None]:
        """Gives the seconds and the steps since the last update, if there was one."""
        last_step, last_time = self._last_step, self._last_time
        self._last_step, self._last_time = step, time.time()
        return (None, None) if last_step is None else (self._last_time - last_time, step - last_step)

    def last_triggered_step(self) -> int | None:
        return self._last_step


class NeverTriggerTimer:
    def should_trigger_for_step(self, step: int) -> bool:
        return False

    def update_last_triggered_step(self, step: int) -> tuple[None, None]:
        return None, None

    def last_triggered_step(self) -> None:
        return None


class GlobalStepHook(SessionRunHook):
    """A hook that acts at certain values of the global step, which it fetches along with every run.

    As in TensorFlow, it takes each run to add one, and reads the step again only if that would make it act. So after
    a run that adds more, it may act one run late.
    """

    _steps_per_run = 1

    def _set_steps_per_run(self, steps_per_run: int) -> None:
        self._steps_per_run = steps_per_run

    def begin(self) -> None:
        self._global_step_tensor = step = get_global_step()
        if step is None:
            raise RuntimeError(f"Global step should be created to use {type(self).__name__}.")
        self._request = SessionRunArgs(step_before_run(step))

    def _read_step(self, session: Any) -> int:
        return int(session.run(self._global_step_tensor))

    def _is_due(self, step: int) -> bool:
        raise NotImplementedError

    def _act(self, run_context: SessionRunContext, step: int) -> None:
        raise NotImplementedError

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        return self._request

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        expected = int(run_values.results) + self._steps_per_run
        if self._is_due(expected) and self._is_due(step := self._read_step(run_context.session)):
            self._act(run_context, step)
