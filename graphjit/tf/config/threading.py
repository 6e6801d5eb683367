"""`tf.config.threading`: the thread counts of Sessions that are given no ConfigProto."""

from graphjit.library.config.threading import (
    get_inter_op_parallelism_threads,
    get_intra_op_parallelism_threads,
    set_inter_op_parallelism_threads,
    set_intra_op_parallelism_threads,
)
from graphjit.tf._namespace import publish

__all__ = [
    "get_inter_op_parallelism_threads", "get_intra_op_parallelism_threads", "set_inter_op_parallelism_threads",
    "set_intra_op_parallelism_threads",
]  # fmt: skip

publish(__name__)
