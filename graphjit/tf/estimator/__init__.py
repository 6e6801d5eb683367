"""`tf.estimator`, for a program's own model function on one machine."""

from typing import TYPE_CHECKING

from graphjit.library.estimator.canned.estimators import (
    BaselineClassifier,
    BaselineEstimator,
    BaselineRegressor,
    DNNClassifier,
    DNNEstimator,
    DNNLinearCombinedClassifier,
    DNNLinearCombinedEstimator,
    DNNLinearCombinedRegressor,
    DNNRegressor,
    LinearClassifier,
    LinearEstimator,
    LinearRegressor,
)
from graphjit.library.estimator.canned.parsing import classifier_parse_example_spec, regressor_parse_example_spec
from graphjit.library.estimator.estimator import Estimator, WarmStartSettings
from graphjit.library.estimator.exporters import BestExporter, Exporter, FinalExporter, LatestExporter
from graphjit.library.estimator.extenders import add_metrics
from graphjit.library.estimator.model_fn import EstimatorSpec, ModeKeys
from graphjit.library.estimator.run_config import RunConfig
from graphjit.library.estimator.training import EvalSpec, TrainSpec, train_and_evaluate
from graphjit.library.train.basic_hooks import (
    FeedFnHook,
    FinalOpsHook,
    GlobalStepWaiterHook,
    LoggingTensorHook,
    NanLossDuringTrainingError,
    NanTensorHook,
    StopAtStepHook,
)
from graphjit.library.train.hooks import (
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from graphjit.library.train.warm_starting import VocabInfo
from graphjit.library.train.writing_hooks import (
    CheckpointSaverHook,
    CheckpointSaverListener,
    ProfilerHook,
    StepCounterHook,
    SummarySaverHook,
)
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.estimator import experimental, export, inputs, tpu

__all__ = [
    "BaselineClassifier", "BaselineEstimator", "BaselineRegressor", "BestExporter", "CheckpointSaverHook",
    "CheckpointSaverListener", "DNNClassifier", "DNNEstimator", "DNNLinearCombinedClassifier",
    "DNNLinearCombinedEstimator", "DNNLinearCombinedRegressor", "DNNRegressor", "Estimator", "EstimatorSpec",
    "EvalSpec", "Exporter", "FeedFnHook", "FinalExporter", "FinalOpsHook", "GlobalStepWaiterHook", "LatestExporter",
    "LinearClassifier", "LinearEstimator", "LinearRegressor", "LoggingTensorHook", "ModeKeys",
    "NanLossDuringTrainingError", "NanTensorHook", "ProfilerHook", "RunConfig", "SecondOrStepTimer", "SessionRunArgs",
    "SessionRunContext", "SessionRunHook", "SessionRunValues", "StepCounterHook", "StopAtStepHook", "SummarySaverHook",
    "TrainSpec", "VocabInfo", "WarmStartSettings", "add_metrics", "classifier_parse_example_spec", "experimental",
    "export", "inputs", "regressor_parse_example_spec", "tpu", "train_and_evaluate",
]  # fmt: skip

publish(__name__)
