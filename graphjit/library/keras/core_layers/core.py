"""The dense, dropout and flatten layers."""

from __future__ import annotations

from typing import Any

from graphjit.graph import TensorShape, as_dtype, as_shape, convert_to_tensor
from graphjit.library.keras import backend
from graphjit.library.keras.core_layers.bases import Affine, Elementwise, data_format_of
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.specs import InputSpec
from graphjit.ops import array, math, nn


class Dense(Affine):
    """`activation(inputs @ kernel + bias)`, over the last axis."""

    supports_masking = True

    def __init__(
        self, units: int, activation: Any = None, use_bias: bool = True, kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros", kernel_regularizer: Any = None, bias_regularizer: Any = None,
        activity_regularizer: Any = None, kernel_constraint: Any = None, bias_constraint: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(
            activation, use_bias, bias_initializer, bias_regularizer, bias_constraint,
            activity_regularizer=activity_regularizer, **kwargs,
        )  # fmt: skip
        self._configure_weight("kernel", kernel_initializer, kernel_regularizer, kernel_constraint)
        self.units, self.input_spec = int(units), InputSpec(min_ndim=2)

    def get_config(self) -> dict[str, Any]:
        settings = configs.entries(self, "units")
        return super().get_config() | settings | configs.weight_entries(self, "kernel")

    def build(self, input_shape: Any) -> None:
        if not as_dtype(self.dtype or "float32").is_floating:
            raise TypeError(f"Layer {self.name} needs a floating-point dtype, not {self.dtype}")
        self.kernel = self._add_configured("kernel", [self._channels(input_shape, -1), self.units])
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
        shape = as_shape(input_shape).with_rank_at_least(2)
        if shape[-1].value is None:
            raise ValueError(f"The innermost dimension of input_shape must be defined, but it is {shape}")
        return shape[:-1].concatenate([self.units])


class Dropout(Elementwise):
    """While training, zeroes each element with probability `rate`. None in `noise_shape` is the input's size."""

    _mask_shape: tuple[int | None, ...] | None = None  # a subclass's, in place of `noise_shape`

    def __init__(self, rate: Any, noise_shape: Any = None, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "rate", "noise_shape", "seed")

    def _dropped(self, inputs: Any) -> Any:
        sizes = self._mask_shape or self.noise_shape
        if isinstance(sizes, list | tuple):
            sizes = [array.shape(inputs)[axis] if size is None else size for axis, size in enumerate(sizes)]
        return backend.dropout(inputs, self.rate, sizes, self.seed)

    def call(self, inputs: Any, training: Any = None) -> Any:
        return backend.in_train_phase(lambda: self._dropped(inputs), lambda: array.identity(inputs), training)


class Flatten(Layer):
    """Makes a row of each example, with the channels varying fastest in either `data_format`."""

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format, self.input_spec = data_format_of(data_format, 2), InputSpec(min_ndim=1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "data_format")

    def call(self, inputs: Any) -> Any:
        x = convert_to_tensor(inputs)
        batch, width = self.compute_output_shape(x.shape).as_list()
        if self.data_format == "channels_first" and len(x.shape) > 1:
            x = array.transpose(x, [0, *range(2, len(x.shape)), 1])
        return array.reshape(x, [array.shape(x)[0] if batch is None else batch, -1 if width is None else width])

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        shape = as_shape(input_shape)
        return TensorShape([shape[0], shape[1:].num_elements()])
