"""`tf.estimator`, for a program's own model function on one machine. There are no canned estimators."""

from graphjit.estimator import export, inputs
from graphjit.estimator.estimator import Estimator, WarmStartSettings
from graphjit.estimator.model_fn import EstimatorSpec, ModeKeys
from graphjit.estimator.run_config import RunConfig
from graphjit.estimator.training import (
    EvalSpec,
    Exporter,
    FinalExporter,
    LatestExporter,
    TrainSpec,
    train_and_evaluate,
)
