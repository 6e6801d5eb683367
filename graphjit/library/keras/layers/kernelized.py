"""Random features whose dot products approximate a kernel function."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import as_shape
from graphjit.library.keras import initializers
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.specs import InputSpec
from graphjit.ops import math, nn


class RandomFourierFeatures(Layer):
    """`cos(x @ kernel / scale + bias)`. Only the scale can be trained."""

    def __init__(
        self, output_dim: int, kernel_initializer: Any = "gaussian", scale: float | None = None,
        trainable: bool = False, name: str | None = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        if output_dim <= 0:
            raise ValueError(f"`output_dim` should be a positive integer. Given: {output_dim}.")
        if isinstance(kernel_initializer, str) and kernel_initializer.lower() not in ("gaussian", "laplacian"):
            raise ValueError(f"Unsupported kernel type: {kernel_initializer!r}. It may be 'gaussian' or 'laplacian'")
        if scale is not None and scale <= 0:
            raise ValueError(f"When provided, `scale` should be a positive float. Given: {scale}.")
        super().__init__(trainable, name, **kwargs)
        self.output_dim, self.kernel_initializer, self.scale = output_dim, kernel_initializer, scale

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "output_dim", "kernel_initializer", "scale")

    def build(self, input_shape: Any) -> None:
        if (sizes := as_shape(input_shape)).rank != 2:
            raise ValueError(f"The rank of the input tensor should be 2. Got {sizes.rank} instead.")
        if (width := sizes[1].value) is None:
            raise ValueError(
                f"The last dimension of the inputs to `{type(self).__name__}` should be defined. Found `None`."
            )
        self.input_spec, shape, make = (
            InputSpec(ndim=2, axes={1: width}),
            (width, self.output_dim),
            self.kernel_initializer,
        )
        kind = make.lower() if isinstance(make, str) else None
        if kind == "gaussian":
            make = initializers.RandomNormal(stddev=1.0)
        elif kind == "laplacian":  # whose Fourier transform is Cauchy's distribution
            make = initializers.Constant(np.tan(np.pi * (np.random.uniform(size=shape) - 0.5)))
        self.scale = self.scale or (np.sqrt(width / 2) if kind == "gaussian" else 1.0)
        kernel = self.add_weight("unscaled_random_features", shape, "float32", make, trainable=False)
        phases = initializers.RandomUniform(0.0, 2 * np.pi)
        self.bias = self.add_weight("random_features_bias", shape[1:], "float32", phases, trainable=False)
        scale = self.add_weight(
            "random_features_scale", [1], "float32", initializers.Constant(self.scale), constraint="NonNeg"
        )
        self.kernel, self.built = 1.0 / scale * kernel, True

    def call(self, inputs: Any) -> Any:
        return math.cos(nn.bias_add(math.matmul(math.cast(inputs, "float32"), self.kernel), self.bias))

    def compute_output_shape(self, input_shape: Any) -> Any:
        return as_shape(input_shape).with_rank(2)[:1].concatenate([self.output_dim])
