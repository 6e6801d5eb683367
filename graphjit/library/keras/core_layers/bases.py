"""What several kinds of layer have in common."""

from __future__ import annotations

from typing import Any

from graphjit.graph import as_shape
from graphjit.library.keras import activations, backend
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.arguments import one_of
from graphjit.library.keras.engine.base_layer import Layer


def data_format_of(given: str | None, rank: int) -> str:
    """By default, sequences have their channels last, and images and volumes follow Keras' setting."""
    default = "channels_last" if rank == 1 else backend.image_data_format()
    return one_of(given or default, ("channels_last", "channels_first"), "data_format")


class Elementwise(Layer):
    """A layer that keeps its input's shape and mask."""

    supports_masking = True

    def compute_output_shape(self, input_shape: Any) -> Any:
        return as_shape(input_shape)


class Affine(Layer):
    """A layer with an optional bias and an activation. A subclass adds the kernels."""

    def __init__(
        self, activation: Any, use_bias: bool, bias_initializer: Any, bias_regularizer: Any, bias_constraint: Any,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self.activation, self.use_bias = activations.get(activation), use_bias
        self._configure_weight("bias", bias_initializer, bias_regularizer, bias_constraint)

    def get_config(self) -> dict[str, Any]:
        settings = configs.entries(self, "activation", "use_bias", "activity_regularizer")
        return super().get_config() | settings | configs.weight_entries(self, "bias")

    def _add_bias(self, size: int) -> None:
        self.bias = self._add_configured("bias", [size]) if self.use_bias else None

    def _channels(self, input_shape: Any, axis: int) -> int:
        """The size of the axis that the kernel is made for. Later inputs must have it too."""
        size = as_shape(input_shape)[axis].value
        if size is None:
            raise ValueError(
                f"The channel dimension of the inputs should be defined. Found `None`. Layer {self.name} needs the "
                f"size of axis {axis} of its input, of shape {input_shape}"
            )
        self.input_spec.axes = {axis: size}
        return size
