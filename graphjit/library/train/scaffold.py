"""Scaffold, the standard ops around a model, and the creators that make a ready Session from one."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable
from typing import Any

from graphjit.formats.files import Path
from graphjit.graph import GraphKeys, add_to_collection, get_collection, get_default_graph
from graphjit.library import variables
from graphjit.library.train.saver import Saver
from graphjit.library.train.session_manager import SessionManager
from graphjit.ops import control, summaries
from graphjit.runtime.session import Session

_PARTS = (
    "init_op", "init_feed_dict", "user_init_fn", "ready_op", "ready_for_local_init_op", "local_init_op", "summary_op",
    "saver",
)  # fmt: skip


class Scaffold:
    """`finalize` takes what is not given from the graph's collections, or makes it."""

    def __init__(
        self,
        init_op: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[[Scaffold, Session], Any] | None = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        local_init_op: Any = None,
        summary_op: Any = None,
        saver: Any = None,
        copy_from_scaffold: Scaffold | None = None,
    ) -> None:
        if not isinstance(copy_from_scaffold, Scaffold | None):
            raise TypeError(f"copy_from_scaffold is not a Scaffold instance, but {copy_from_scaffold!r}")
        given = init_op, init_feed_dict, init_fn, ready_op, ready_for_local_init_op, local_init_op, summary_op, saver
        for part, value in zip(_PARTS, given, strict=True):
            setattr(self, f"_{part}", getattr(copy_from_scaffold, f"_{part}", None) if value is None else value)

    init_op = property(lambda self: self._init_op)
    init_feed_dict = property(lambda self: self._init_feed_dict)
    init_fn = property(lambda self: self._user_init_fn and functools.partial(self._user_init_fn, self))
    ready_op = property(lambda self: self._ready_op)
    ready_for_local_init_op = property(lambda self: self._ready_for_local_init_op)
    local_init_op = property(lambda self: self._local_init_op)
    summary_op = property(lambda self: self._summary_op)
    saver = property(lambda self: self._saver)

    def finalize(self) -> Scaffold:
        """Fills in the missing parts, and finalizes the default graph."""
        defaults: list[tuple[str, str, Callable[[], Any]]] = [
            ("init_op", GraphKeys.INIT_OP, lambda: control.group(variables.global_variables_initializer())),
            ("ready_op", GraphKeys.READY_OP, variables.report_uninitialized_variables),
            (
                "ready_for_local_init_op",
                GraphKeys.READY_FOR_LOCAL_INIT_OP,
                lambda: variables.report_uninitialized_variables(variables.global_variables()),
            ),
            ("local_init_op", GraphKeys.LOCAL_INIT_OP, Scaffold.default_local_init_op),
            ("summary_op", GraphKeys.SUMMARY_OP, summaries.merge_all),
            ("saver", GraphKeys.SAVERS, lambda: Saver(sharded=True, allow_empty=True)),
        ]
        for part, key, make in defaults:
            if getattr(self, part) is None:
                setattr(self, f"_{part}", Scaffold.get_or_default(part, key, make))
        self.saver.build()
        get_default_graph().finalize()
        return self

    @staticmethod
    def get_or_default(arg_name: str, collection_key: str, default_constructor: Callable[[], Any]) -> Any:
        """The collection's one item. If it has none, one is made and added."""
        items = get_collection(collection_key)
        if len(items) > 1:
            raise RuntimeError(f"More than one item in the collection '{collection_key}'; give Scaffold its {arg_name}")
        made = items[0] if items else default_constructor()
        if not items and made is not None:
            add_to_collection(collection_key, made)
        return made

    @staticmethod
    def default_local_init_op() -> Any:
        return control.group(variables.local_variables_initializer(), variables.tables_initializer())


class SessionCreator(abc.ABC):
    @abc.abstractmethod
    def create_session(self) -> Session:
        """A Session that is ready to run. It is called again after a run is aborted."""


def _manager(scaffold: Scaffold) -> SessionManager:
    scaffold.finalize()
    return SessionManager(scaffold.local_init_op, scaffold.ready_op, scaffold.ready_for_local_init_op)


class ChiefSessionCreator(SessionCreator):
    """Restores a checkpoint if there is one, and else initialises the variables."""

    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Path | None = None,
        checkpoint_filename_with_path: Path | None = None,
    ) -> None:
        self._scaffold, self._master, self._config = scaffold or Scaffold(), master, config
        self._source = checkpoint_dir, checkpoint_filename_with_path

    def create_session(self) -> Session:
        scaffold = self._scaffold
        return _manager(scaffold).prepare_session(
            self._master, scaffold.init_op, scaffold.saver, *self._source,
            config=self._config, init_feed_dict=scaffold.init_feed_dict, init_fn=scaffold.init_fn,
        )  # fmt: skip


class WorkerSessionCreator(SessionCreator):
    """Initialises only the local variables, so it serves only a graph without global ones."""

    def __init__(
        self, scaffold: Scaffold | None = None, master: str = "", config: Any = None, max_wait_secs: float = 1800
    ) -> None:
        self._scaffold, self._arguments = scaffold or Scaffold(), (master, config, max_wait_secs)

    def create_session(self) -> Session:
        return _manager(self._scaffold).wait_for_session(*self._arguments)
