"""`tf.estimator.tpu`: estimators that were written for TPUs, without one."""

from graphjit.library.tpu.config import InputPipelineConfig, RunConfig, TPUConfig
from graphjit.library.tpu.estimator import TPUEstimator, TPUEstimatorSpec
from graphjit.tf._namespace import publish

__all__ = ["InputPipelineConfig", "RunConfig", "TPUConfig", "TPUEstimator", "TPUEstimatorSpec"]

publish(__name__)
