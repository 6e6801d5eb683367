"""`tf.train.SyncReplicasOptimizer`. The replicas are the runs of one Session, in one thread or in several."""

from __future__ import annotations

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from graphjit.graph import GraphKeys, IndexedSlices, Operation, Tensor, control_dependencies, int32, name_scope
from graphjit.library import variables
from graphjit.library.train.accumulators import ConditionalAccumulator, SparseConditionalAccumulator
from graphjit.library.train.hooks import SessionRunHook
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.train.queue_runner import QueueRunner
from graphjit.library.train.wrapping import WrappingOptimizer
from graphjit.ops import array, control, state
from graphjit.ops.queues import FIFOQueue


class SyncReplicasOptimizer(Optimizer):
    """A training run hands in its gradients and waits for a token.

    A thread applies the mean of every `replicas_to_aggregate` gradients, and then hands out new tokens. The hook from
    `make_session_run_hook` starts that thread.
    """

    def __init__(
        self,
        opt: Optimizer,
        replicas_to_aggregate: int,
        total_num_replicas: int | None = None,
        variable_averages: Any = None,
        variables_to_average: Any = None,
        use_locking: bool = False,
        name: str = "sync_replicas",
    ) -> None:
        super().__init__(use_locking, name)
        self._opt = opt
        self._replicas_to_aggregate = replicas_to_aggregate
        self._total_num_replicas = replicas_to_aggregate if total_num_replicas is None else total_num_replicas
        self._variable_averages, self._variables_to_average = variable_averages, variables_to_average
        self._runner: QueueRunner | None = None

    # Libraries require that each optimizer in `tf.train` derives directly from Optimizer, as in TensorFlow.
    compute_gradients, variables = WrappingOptimizer.compute_gradients, WrappingOptimizer.variables
    get_slot, get_slot_names = WrappingOptimizer.get_slot, WrappingOptimizer.get_slot_names

    def _accumulate(self, grad: Any, var: Any) -> tuple[Any, Operation, Any]:
        """A new accumulator, the op that hands the gradient in, and the mean."""
        name, count = f"{var.name}/grad_accum", self._replicas_to_aggregate
        if isinstance(grad, IndexedSlices):
            rows = SparseConditionalAccumulator(grad.dtype, (), name)
            return rows, rows.apply_indexed_slices_grad(grad, self._local_step), rows.take_indexed_slices_grad(count)
        whole = ConditionalAccumulator(grad.dtype, var.shape, name)
        return whole, whole.apply_grad(grad, self._local_step), whole.take_grad(count)

    def apply_gradients(  # type: ignore[override]
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Tensor:
        pairs = [(grad, var) for grad, var in grads_and_vars if grad is not None]
        if not pairs or global_step is None:
            raise ValueError("SyncReplicasOptimizer needs gradients, and a global step to tell stale ones by")
        dtype, self._global_step = global_step.dtype.base_dtype, global_step
        self._local_step = variables.Variable(
            0, False, [GraphKeys.LOCAL_VARIABLES], name="sync_rep_local_step", dtype=dtype
        )
        self.local_step_init_op = state.assign(self._local_step, global_step)
        self.ready_for_local_init_op = variables.report_uninitialized_variables(variables.global_variables())
        with name_scope(None, self._name):
            accumulators, handed_in, means = zip(*[self._accumulate(*pair) for pair in pairs])
            starts = [accumulator.set_global_step(global_step, "SetGlobalStep") for accumulator in accumulators]
            self.chief_init_op = control.group(self.local_step_init_op, *starts)
        with name_scope(""):
            update = self._opt.apply_gradients(zip(means, (var for _, var in pairs)), global_step)
            self._tokens = FIFOQueue(-1, dtype, (), shared_name="sync_token_q", name="sync_token_q")
            with control_dependencies(handed_in):
                token = self._tokens.dequeue()
            with control_dependencies([update]):
                sync = self._issue(max(self._total_num_replicas, self._replicas_to_aggregate))
            if self._variable_averages is not None:
                with control_dependencies([sync]):
                    sync = self._variable_averages.apply(self._variables_to_average)
            # A runner closes its queue when it stops, and that must not be the queue of tokens.
            self._runner = QueueRunner(FIFOQueue(1, int32, (), shared_name="dummy_queue", name="dummy_queue"), [sync])
            return state.assign(self._local_step, token)

    def _issue(self, count: int) -> Operation:
        return self._tokens.enqueue_many([array.fill([count], self._global_step.read_value())])

    def get_chief_queue_runner(self) -> QueueRunner:
        if self._runner is None:
            raise ValueError("SyncReplicasOptimizer.apply_gradients should be called first")
        return self._runner

    def get_init_tokens_op(self, num_tokens: int = -1) -> Operation:
        """The op that hands out the tokens for the first step: by default, `replicas_to_aggregate` of them."""
        self.get_chief_queue_runner()
        count = self._replicas_to_aggregate if num_tokens == -1 else num_tokens
        if count < (needed := self._replicas_to_aggregate - self._total_num_replicas):
            raise ValueError(f"Too few tokens to finish the first step: it needs {needed}, not {count}")
        return self._issue(count) if count > 0 else control.no_op("no_init_tokens")

    def make_session_run_hook(self, is_chief: bool, num_tokens: int = -1) -> SessionRunHook:
        return _SyncReplicasOptimizerHook(self, is_chief, num_tokens)


class _SyncReplicasOptimizerHook(SessionRunHook):
    def __init__(self, sync_optimizer: SyncReplicasOptimizer, is_chief: bool, num_tokens: int) -> None:
        self._optimizer, self._is_chief, self._num_tokens = sync_optimizer, is_chief, num_tokens

    def begin(self) -> None:
        optimizer = self._optimizer
        self._runner = optimizer.get_chief_queue_runner()
        self._starts = [optimizer.local_step_init_op]
        if self._is_chief:
            self._starts = [optimizer.chief_init_op, optimizer.get_init_tokens_op(self._num_tokens)]

    def after_create_session(self, session: Any, coord: Any) -> None:
        for op in self._starts:
            session.run(op)
        if self._is_chief:
            # The thread waits for gradients until the Session closes, so the coordinator must not wait for it.
            members = {name: getattr(coord, name) for name in ("should_stop", "request_stop", "wait_for_stop")}
            unlisted: Any = SimpleNamespace(register_thread=lambda thread: None, **members)
            self._runner.create_threads(session, coord=unlisted, daemon=True, start=True)
