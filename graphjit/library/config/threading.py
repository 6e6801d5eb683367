"""`tf.config.threading`: the thread counts of Sessions that are given no ConfigProto. Zero is the default."""

import operator

from graphjit.runtime.devices import DEFAULTS


def get_intra_op_parallelism_threads() -> int:
    return DEFAULTS.intra_op_parallelism_threads


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    DEFAULTS.intra_op_parallelism_threads = operator.index(num_threads)


def get_inter_op_parallelism_threads() -> int:
    return DEFAULTS.inter_op_parallelism_threads


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """Has no effect on a step, whose kernels run one after another."""
    DEFAULTS.inter_op_parallelism_threads = operator.index(num_threads)
