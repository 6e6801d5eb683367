"""`tf.profiler`: reports of a graph's parameters and arithmetic, and of the time that traced runs took."""

from typing import TYPE_CHECKING

from graphjit.library.profiler.options import ProfileOptionBuilder
from graphjit.library.profiler.reports import Profiler, advise, profile, write_op_log
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.formats.protos import AdviceProto, GraphNodeProto, MultiGraphNodeProto, OpLogProto

__all__ = [
    "AdviceProto", "GraphNodeProto", "MultiGraphNodeProto", "OpLogProto", "ProfileOptionBuilder", "Profiler", "advise",
    "profile", "write_op_log",
]  # fmt: skip

publish(__name__)
