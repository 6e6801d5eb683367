"""`tf.test`: a TestCase for graphs, numeric checks of gradients, and the questions that programs ask about GPUs."""

from graphjit.library.testing import (
    TestCase,
    compute_gradient,
    compute_gradient_error,
    get_temp_dir,
    gpu_device_name,
    is_built_with_cuda,
    is_gpu_available,
    main,
)
from graphjit.tf._namespace import publish

__all__ = [
    "TestCase", "compute_gradient", "compute_gradient_error", "get_temp_dir", "gpu_device_name", "is_built_with_cuda",
    "is_gpu_available", "main",
]  # fmt: skip

publish(__name__)
