"""The dense, dropout and flatten layers."""

from __future__ import annotations

from typing import Any

from graphjit.graph import (
    Tensor,
    TensorShape,
    as_dtype,
    as_shape,
    convert_to_tensor,
)
from graphjit.library.control_flow import smart_cond
from graphjit.library.layers.arguments import activation_named, data_format_named, initializer_named
from graphjit.library.layers.base import Layer, as_function
from graphjit.library.layers.phase import is_training
from graphjit.library.layers.specs import InputSpec
from graphjit.library.variables.initializers import Zeros
from graphjit.ops import array, math, nn

ZEROS = Zeros()


class Affine(Layer):
    """A layer with a kernel, an optional bias and an activation. `arguments` are those of a subclass's constructor."""

    use_bias: bool
    kernel_roles: tuple[str, ...] = ("kernel",)

    def __init__(self, arguments: dict[str, Any]) -> None:
        shared = {name: arguments[name] for name in ("trainable", "name", "activity_regularizer")}
        super().__init__(**shared, **arguments["kwargs"])
        self.activation, self.use_bias = activation_named(arguments["activation"]), arguments["use_bias"]
        for role in (*self.kernel_roles, "bias"):
            setattr(self, f"{role}_initializer", initializer_named(arguments[f"{role}_initializer"]))
            for name in (f"{role}_regularizer", f"{role}_constraint"):
                if arguments[name] is not None and not callable(arguments[name]):
                    raise ValueError(f"{name} must be a function, not {arguments[name]!r}")
                setattr(self, name, arguments[name])

    def _add(self, role: str, shape: Any, name: str | None = None) -> Any:
        options = {what: getattr(self, f"{role}_{what}") for what in ("initializer", "regularizer", "constraint")}
        return self.add_weight(name or role, shape, **options)

    def _add_bias(self, size: int) -> None:
        self.bias = self._add("bias", [size]) if self.use_bias else None

    def _channels(self, input_shape: Any, axis: int) -> int:
        """The size of the axis that the kernel is made for. Later inputs must have it too."""
        size = as_shape(input_shape)[axis].value
        if size is None:
            raise ValueError(f"Layer {self.name} needs the size of axis {axis} of its input, of shape {input_shape}")
        self.input_spec.axes = {axis: size}
        return size


class Dense(Affine):
    """`activation(inputs @ kernel + bias)`, over the last axis."""

    def __init__(
        self, units: int, activation: Any = None, use_bias: bool = True, kernel_initializer: Any = None,
        bias_initializer: Any = ZEROS, kernel_regularizer: Any = None, bias_regularizer: Any = None,
        activity_regularizer: Any = None, kernel_constraint: Any = None, bias_constraint: Any = None,
        trainable: bool = True, name: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(locals())
        self.units, self.input_spec = int(units), InputSpec(min_ndim=2)

    def build(self, input_shape: Any) -> None:
        if not as_dtype(self.dtype or "float32").is_floating:
            raise TypeError(f"Layer {self.name} needs a floating-point dtype, not {self.dtype}")
        self.kernel = self._add("kernel", [self._channels(input_shape, -1), self.units])
        self._add_bias(self.units)
        self.built = True

    def call(self, inputs: Any) -> Any:
        x = convert_to_tensor(inputs)
        if len(x.shape) == 2:
            y = math.matmul(math.cast(x, self.kernel.dtype.base_dtype), self.kernel)
        else:
            y = math.tensordot(x, self.kernel, [[len(x.shape) - 1], [0]])
        return self.activation(nn.bias_add(y, self.bias) if self.use_bias else y)

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        return as_shape(input_shape).with_rank_at_least(2)[:-1].concatenate([self.units])


class Dropout(Layer):
    """While training, zeroes each element with probability `rate` and scales the rest up."""

    def __init__(
        self, rate: Any = 0.5, noise_shape: Any = None, seed: int | None = None, name: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: Any, training: Any = False) -> Any:
        return smart_cond(
            is_training(training),
            lambda: nn.dropout(inputs, noise_shape=self.noise_shape, seed=self.seed, rate=self.rate),
            lambda: array.identity(inputs),
        )

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        return as_shape(input_shape)


class Flatten(Layer):
    """Makes a row of each example, with the channels varying fastest in either `data_format`."""

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format, self.input_spec = data_format_named(data_format), InputSpec(min_ndim=1)

    def call(self, inputs: Any) -> Any:
        x = convert_to_tensor(inputs)
        batch, width = self.compute_output_shape(x.shape).as_list()
        if self.data_format == "channels_first" and len(x.shape) > 1:
            x = array.transpose(x, [0, *range(2, len(x.shape)), 1])
        return array.reshape(x, [array.shape(x)[0] if batch is None else batch, -1 if width is None else width])

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        shape = as_shape(input_shape)
        return TensorShape([shape[0], shape[1:].num_elements()])


dense = as_function(Dense)


def dropout(
    inputs: Any, rate: Any = 0.5, noise_shape: Any = None, seed: int | None = None, training: Any = False,
    name: Any = None,
) -> Tensor:  # fmt: skip
    """Dropout if `training`, a bool or a bool tensor, is true, and else the input."""
    return Dropout(rate, noise_shape, seed, name)(inputs, training=training)


def flatten(inputs: Any, name: Any = None, data_format: str = "channels_last") -> Tensor:
    """Makes a row of each example."""
    return Flatten(data_format, name=name)(inputs)
