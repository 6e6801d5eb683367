"""`tf.test`: a TestCase for graphs, numeric checks of gradients, and the questions that programs ask about GPUs."""

from unittest import mock

from graphjit.library.benchmark import Benchmark, benchmark_config
from graphjit.library.gradient_checker import compute_gradient, compute_gradient_error
from graphjit.library.testing import (
    StubOutForTesting,
    TestCase,
    assert_equal_graph_def,
    get_temp_dir,
    gpu_device_name,
    is_built_with_cuda,
    is_gpu_available,
    main,
    test_src_dir_path,
)
from graphjit.tf._namespace import publish

__all__ = [
    "Benchmark", "StubOutForTesting", "TestCase", "assert_equal_graph_def", "benchmark_config", "compute_gradient",
    "compute_gradient_error", "get_temp_dir", "gpu_device_name", "is_built_with_cuda", "is_gpu_available", "main",
    "mock", "test_src_dir_path",
]  # fmt: skip

publish(__name__)
