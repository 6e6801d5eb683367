"""TensorFlow's switches between its 1.x and 2.x behaviour. graphjit has only the first: it always builds graphs."""

from typing import Any, NoReturn

from graphjit.library.variables import disable_resource_variables


def executing_eagerly() -> bool:
    return False


def disable_eager_execution() -> None:
    """Eager execution is never on."""


def disable_v2_tensorshape() -> None:
    """A TensorShape always holds Dimensions."""


def disable_v2_behavior() -> None:
    disable_resource_variables()  # the one part of it that can be on


def enable_eager_execution(config: Any = None, device_policy: Any = None, execution_mode: Any = None) -> NoReturn:
    raise NotImplementedError("graphjit has no eager execution: build a graph and run it in a tf.Session")


def enable_v2_behavior() -> NoReturn:
    raise NotImplementedError("TensorFlow 2 behaviour includes eager execution, which graphjit does not have")
