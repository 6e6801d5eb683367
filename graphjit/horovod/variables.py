"""Gives every rank the variables of one of them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphjit.graph import GraphKeys, Operation, get_collection, get_default_graph, name_scope
from graphjit.horovod.collectives import broadcast
from graphjit.horovod.ranks import global_process_set
from graphjit.library.train.hooks import SessionRunHook
from graphjit.ops import control


def broadcast_variables(
    variables: Iterable[Any], root_rank: int, process_set: Any = global_process_set, inplace: bool = False
) -> Operation:
    with name_scope("HorovodBroadcast") as scope:
        values = [(v, broadcast(v, root_rank, v.op.name, process_set=process_set)) for v in variables]
        return control.group(*[v.assign(value) for v, value in values], name=scope)


def broadcast_global_variables(root_rank: int) -> Operation:
    return broadcast_variables(get_collection(GraphKeys.GLOBAL_VARIABLES), root_rank)


class BroadcastGlobalVariablesHook(SessionRunHook):
    """Broadcasts once the session has initialised or restored its variables, so only `root_rank` needs a checkpoint."""

    def __init__(self, root_rank: int, device: str = "") -> None:
        self.root_rank, self.device = root_rank, device
        self.bcast_op: Operation | None = None

    def begin(self) -> None:
        if self.bcast_op is None or self.bcast_op.graph is not get_default_graph():
            self.bcast_op = broadcast_global_variables(self.root_rank)

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(self.bcast_op)
