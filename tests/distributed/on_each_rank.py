"""The checks that run inside a job. Starting one takes seconds, so all share it; each notes its outcome in a file."""

import json
import sys
import traceback
from pathlib import Path

import horovod.tensorflow as hvd
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

from graphjit.distributed.world import World
from graphjit.kernels import system
from graphjit.runtime.session import thread_count

hvd.init()
RANK, SIZE = hvd.rank(), hvd.size()


def check_ranks_and_cores(session):
    assert hvd.allgather_object((RANK, hvd.local_rank())) == [(k, k) for k in range(SIZE)]
    assert (hvd.local_size(), hvd.cross_size(), hvd.broadcast_object({"from": RANK}, 1)) == (SIZE, 1, {"from": 1})
    assert thread_count() <= max(len(system.allowed_cores()) // SIZE, 1)


def values(rank, dtype, rows=3):
    return (np.arange(rows * 7).reshape(rows, 7) % 3 + rank).astype(dtype)


def check_values(session):
    """Even ranks run native plans, and odd ones, which have nothing to compile, call MPI from Python."""
    for dtype in np.float32, np.float64, np.float16, np.int32, np.int64, np.uint8:
        x, ragged = tf.placeholder(dtype, [None, 7]), tf.placeholder(dtype, [None, 7])
        fetches = [hvd.allreduce(x, op=op) for op in (hvd.Sum, hvd.Average, hvd.Max)]
        fetches += [hvd.broadcast(x, SIZE - 1), hvd.allgather(ragged), tf.cast(x, tf.float64) * 3]
        for rows in 5, 0:
            everyone = np.stack([values(rank, dtype, rows) for rank in range(SIZE)])
            pieces = [values(rank, dtype, rank) for rank in range(SIZE)]
            total = everyone.sum(0, dtype)
            expected = [total, (total / SIZE).astype(dtype), everyone.max(0), everyone[-1], np.concatenate(pieces)]
            for chosen in [0, 3, 4, 5][: 4 - RANK % 2], [1, 2]:
                results = session.run([fetches[k] for k in chosen], {x: everyone[RANK], ragged: pieces[RANK]})
                for k, result in zip([k for k in chosen if k < 5], results):
                    assert_array_equal(result, expected[k], strict=True)
    assert session.run(hvd.allgather(RANK == 1)).tolist() == [k == 1 for k in range(SIZE)]
    assert session.run(hvd.allreduce(3.0, average=False, prescale_factor=2, postscale_factor=5)) == 30 * SIZE


def check_gradients(session):
    x, weight, mean = tf.constant(np.ones((RANK + 1, 2), np.float32)), RANK + 1.0, (SIZE + 1) / 2
    y, rows = tf.constant([1.0, 2.0]), np.arange(SIZE * (SIZE + 1) // 2, dtype=np.float32)[:, None]
    losses = hvd.allreduce(y, op=hvd.Sum), hvd.allreduce(y), hvd.broadcast(y, 1), hvd.allgather(x) * rows
    summed, averaged, spread, gathered = session.run([
        tf.gradients(tf.reduce_sum(loss) * weight, source)[0] for loss, source in zip(losses, (y, y, y, x))
    ])  # fmt: skip
    assert_allclose([summed, averaged, spread], [[mean * SIZE] * 2, [mean] * 2, [mean * (RANK == 1)] * 2])
    assert_allclose(gathered[:, :1], mean * rows[RANK * (RANK + 1) // 2 :][: RANK + 1])


def trained(optimizer, embedded, batches, passes=1):
    with tf.Graph().as_default(), tf.Session() as session:
        distributed = isinstance(optimizer, hvd.DistributedOptimizer)
        tf.set_random_seed(RANK if distributed else 0)
        ids, target = tf.placeholder(tf.int32, [None, 3]), tf.placeholder(tf.float32, [None, 1])
        x = tf.nn.embedding_lookup(tf.get_variable("table", [30, 8]), ids) if embedded else tf.one_hot(ids, 30)
        hidden = tf.layers.dense(tf.layers.dense(tf.layers.flatten(x), 300, tf.tanh), 300, tf.tanh)
        step = tf.train.get_or_create_global_step()
        train = optimizer.minimize(tf.losses.mean_squared_error(target, tf.layers.dense(hidden, 1)), step)
        session.run(tf.global_variables_initializer())
        if distributed:
            session.run(hvd.broadcast_global_variables(0))
        start, calls, run = session.run(tf.trainable_variables()), [], World.run
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(World, "run", lambda *arguments: calls.append(1) or run(*arguments))
            for batch in batches:
                calls.clear()
                for part in np.split(batch[RANK::SIZE] if distributed else batch, passes):
                    session.run(train, {ids: part, target: np.sin(part[:, :1])})
        assert not calls and session.run(step) == len(batches) * passes
        return [now - before for now, before in zip(session.run(tf.trainable_variables()), start)]


def compare_with_one_process(embedded, rate=0.02, tolerance=1e-4, **options):
    batches = np.random.default_rng(0).integers(0, 30, (5, 24, 3))
    optimizer = hvd.DistributedOptimizer(tf.train.MomentumOptimizer(rate, 0.5), **options)
    shared = trained(optimizer, embedded, batches, options.get("backward_passes_per_step", 1))
    assert len(set(hvd.allgather_object(b"".join(x.tobytes() for x in shared)))) == 1
    for got, want in zip(shared, trained(tf.train.MomentumOptimizer(0.02, 0.5), embedded, batches), strict=True):
        assert np.linalg.norm(got - want) < tolerance * np.linalg.norm(want)


def check_dense_model(session):
    compare_with_one_process(False)


def check_model_with_embeddings(session):
    compare_with_one_process(True)


def check_sum(session):
    compare_with_one_process(True, 0.02 / SIZE, op=hvd.Sum)


def check_compression(session):
    compare_with_one_process(False, tolerance=5e-3, compression=hvd.Compression.fp16, gradient_predivide_factor=2.0)


def check_several_passes(session):
    compare_with_one_process(False, 0.01, backward_passes_per_step=2)
    compare_with_one_process(False, backward_passes_per_step=3, average_aggregated_gradients=True)


def check_gradients_are_made_in_place_and_sent_early(session):
    y = tf.placeholder(tf.float32, [None, 300])
    for _ in range(8):
        y = tf.layers.dense(y, 300, tf.nn.relu)
    report = session.explain(hvd.DistributedOptimizer(tf.train.AdamOptimizer()).minimize(tf.nn.l2_loss(y)))
    lines = str(report).rpartition("\nPlan\n")[2].splitlines()
    sent = [number for number, line in enumerate(lines) if "Allreduce" in line]
    assert 2 <= len(sent) <= 5 and not report.host_ops
    assert sum(line.count("(within") for line in lines) == 16
    assert all(later - earlier > 3 for earlier, later in zip(sent, sent[1:]))


def check_a_rank_that_needs_another_plan_sends_nothing_twice(session):
    x = tf.placeholder(tf.float32, [None])
    total = hvd.allreduce(tf.reduce_sum(x), op=hvd.Sum)
    mixed = tf.boolean_mask(x * total, x * total > 0) + tf.boolean_mask(x, x < 0)
    last = tf.foldl(tf.add, tf.range(1500.0), total)  # outgrows the keyed store
    fetches = [total, hvd.allreduce(tf.reduce_sum(mixed), op=hvd.Sum), hvd.allreduce(last * 0 + 1, op=hvd.Sum)]
    for odd_one in None, 0, 1, None:
        value = [4, -1, -1] if odd_one == RANK else [2, 2, -1, -1]  # one positive element broadcasts
        expected = SIZE * (8 * SIZE - 2) + 8 * SIZE * (odd_one is not None)
        assert session.run(fetches, {x: value}) == [2 * SIZE, expected, SIZE]


def check_collectives_in_loops_and_branches(session):
    x = tf.placeholder(tf.float32, [])
    looped = tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, hvd.allreduce(y, op=hvd.Sum)), (0, x))[1]
    y = tf.cond(looped > 0, lambda: hvd.allreduce(looped, op=hvd.Sum), lambda: looped)
    assert [session.run(y, {x: value}) for value in (1, -1, 2)] == [SIZE**3, -(SIZE**2), 2 * SIZE**3]


def check_results_reach_host_calls_and_failed_checks(session):
    x = tf.placeholder(tf.int32, [])
    total = hvd.allreduce(x * 2, op=hvd.Sum)
    assert session.run(tf.as_string(total), {x: 1}) == b"%d" % (2 * SIZE)
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"= {2 * SIZE} is not in"):
        session.run(tf.gather([1, 2], total), {x: 1})


def check_disagreements_are_named(session):
    x, last = tf.placeholder(tf.float32, [None, None]), RANK == SIZE - 1
    cases = [
        (hvd.allreduce(x * 2, name="shapes"), (3, 2), r"shapes.*\[2, 3\].*shapes.*\[3, 2\]"),
        (hvd.allgather(x, name="columns"), (2, 4), r"columns.*\[\?, 3\].*\[\?, 4\]"),
        (hvd.allreduce(tf.cast(x, tf.float64 if last else tf.float32), name="types"), (2, 3), "float32.*float64"),
        (hvd.broadcast(x, int(last), name="roots"), (2, 3), "from rank 0 'roots'.*from rank 1"),
        (hvd.allreduce(x, name="this" if last else "that"), (2, 3), "that.*this"),
    ]
    for fetch, shape, message in cases:
        with pytest.raises(tf.errors.FailedPreconditionError, match=f"(?s){message}.*on_each_rank.py"):
            session.run(fetch, {x: np.ones(shape if last else (2, 3))})
    assert session.run(cases[0][0], {x: [[1]]}) == 2


def check_a_rank_that_leaves_is_named(session):
    y = hvd.allreduce(tf.random_uniform([]))
    if RANK:
        for message in "rank 0 has shut down", "has been shut down":
            with pytest.raises(tf.errors.UnknownError, match=message):
                session.run(y)
    hvd.shutdown()
    hvd.init()
    assert session.run(y) >= 0


outcomes = {}
for name in sys.argv[2:]:
    try:
        with tf.Graph().as_default(), tf.Session() as own_session:
            globals()[f"check_{name}"](own_session)
        outcomes[name] = "ok"
    except BaseException:
        outcomes[name] = traceback.format_exc()
    Path(sys.argv[1], f"{RANK}.json").write_text(json.dumps(outcomes))
