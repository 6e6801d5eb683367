"""`tf.contrib.learn`: its text preprocessing and data set readers."""

from typing import TYPE_CHECKING

from graphjit.library.contrib.learn.arrays import (
    infer_real_valued_columns_from_input,
    infer_real_valued_columns_from_input_fn,
)
from graphjit.library.contrib.learn.canned import (
    DNNClassifier,
    DNNLinearCombinedClassifier,
    DNNLinearCombinedRegressor,
    DNNRegressor,
    LinearClassifier,
    LinearRegressor,
)
from graphjit.library.contrib.learn.estimator import Estimator, NotFittedError, RunConfig, SKCompat
from graphjit.library.contrib.learn.experiment import Experiment
from graphjit.library.contrib.learn.model_fn import MetricSpec, ModelFnOps, PredictionKey
from graphjit.library.contrib.learn.modes import ModeKeys
from graphjit.library.train.basic_hooks import NanLossDuringTrainingError
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib.learn import datasets, io, learn_runner, monitors, preprocessing

__all__ = [
    "DNNClassifier", "DNNLinearCombinedClassifier", "DNNLinearCombinedRegressor", "DNNRegressor", "Estimator",
    "Experiment", "LinearClassifier", "LinearRegressor", "MetricSpec", "ModeKeys", "ModelFnOps",
    "NanLossDuringTrainingError", "NotFittedError", "PredictionKey", "RunConfig", "SKCompat", "datasets",
    "infer_real_valued_columns_from_input", "infer_real_valued_columns_from_input_fn", "io", "learn_runner", "monitors",
    "preprocessing",
]  # fmt: skip

publish(__name__)
