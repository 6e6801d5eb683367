"""`tf.train`: optimizers, schedules, moving averages, the global step, checkpoints and monitored training."""

from graphjit.formats.checkpoint.state import (
    checkpoint_exists,
    generate_checkpoint_state_proto,
    get_checkpoint_mtimes,
    get_checkpoint_state,
    latest_checkpoint,
    remove_checkpoint,
    update_checkpoint_state,
)
from graphjit.formats.events import summary_iterator
from graphjit.formats.graph_def import write_graph
from graphjit.formats.meta_graph import export_meta_graph
from graphjit.library.train.accumulating import (
    AdagradDAOptimizer,
    AdagradOptimizer,
    FtrlOptimizer,
    ProximalAdagradOptimizer,
)
from graphjit.library.train.adaptive import AdadeltaOptimizer, AdamOptimizer, RMSPropOptimizer
from graphjit.library.train.averages import ExponentialMovingAverage
from graphjit.library.train.basic_hooks import (
    FeedFnHook,
    FinalOpsHook,
    GlobalStepWaiterHook,
    LoggingTensorHook,
    NanLossDuringTrainingError,
    NanTensorHook,
    StopAtStepHook,
)
from graphjit.library.train.checkpoints import (
    NewCheckpointReader,
    checkpoints_iterator,
    init_from_checkpoint,
    list_variables,
    load_checkpoint,
    load_variable,
)
from graphjit.library.train.cluster import ClusterSpec, replica_device_setter
from graphjit.library.train.coordinator import Coordinator, LooperThread
from graphjit.library.train.descent import GradientDescentOptimizer, MomentumOptimizer, ProximalGradientDescentOptimizer
from graphjit.library.train.hooks import (
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from graphjit.library.train.meta_graphs import import_meta_graph
from graphjit.library.train.monitored import MonitoredSession, MonitoredTrainingSession, SingularMonitoredSession
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.train.queue_runner import QueueRunner, add_queue_runner, start_queue_runners
from graphjit.library.train.saver import Saver
from graphjit.library.train.scaffold import ChiefSessionCreator, Scaffold, SessionCreator, WorkerSessionCreator
from graphjit.library.train.schedules import (
    cosine_decay,
    cosine_decay_restarts,
    exponential_decay,
    inverse_time_decay,
    linear_cosine_decay,
    natural_exp_decay,
    noisy_linear_cosine_decay,
    piecewise_constant,
    piecewise_constant_decay,
    polynomial_decay,
)
from graphjit.library.train.session_manager import SessionManager
from graphjit.library.train.steps import (
    assert_global_step,
    create_global_step,
    get_global_step,
    get_or_create_global_step,
    global_step,
)
from graphjit.library.train.supervisor import Supervisor, basic_train_loop
from graphjit.library.train.writing_hooks import (
    CheckpointSaverHook,
    CheckpointSaverListener,
    StepCounterHook,
    SummarySaverHook,
)
