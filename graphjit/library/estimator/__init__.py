"""`tf.estimator`, for a program's own model function on one machine. There are no canned estimators."""

from graphjit.library.estimator import export, inputs
from graphjit.library.estimator.estimator import Estimator, WarmStartSettings
from graphjit.library.estimator.model_fn import EstimatorSpec, ModeKeys
from graphjit.library.estimator.run_config import RunConfig
from graphjit.library.estimator.training import (
    EvalSpec,
    Exporter,
    FinalExporter,
    LatestExporter,
    TrainSpec,
    train_and_evaluate,
)
