"""Monitored sessions, their hooks, Coordinator, SessionManager and Supervisor."""

import logging
import os
import threading

from kit import events, raised, session


def _advance(tf, by=1, **options):
    """The step goes up after hooks' reads, as under an optimizer; TensorFlow leaves a bare assign_add to chance."""
    with tf.variable_scope("", **options):
        step = tf.train.get_or_create_global_step()
    with tf.control_dependencies([tf.py_func(lambda: threading.Event().wait(0.01), [], tf.bool)]):
        return tf.identity(tf.assign_add(step, by))


def _story(tf, folder):
    return [
        (e.step, e.session_log.status, e.session_log.checkpoint_path, [v.tag for v in e.summary.value])
        for e in events(tf, folder)
        if e.HasField("summary") or e.HasField("session_log")
    ]


def _recorder(tf, log):
    class Recorder(tf.train.SessionRunHook):
        def after_create_session(self, sess, coord):
            log.append("created")

        def after_run(self, context, values):
            log.append(("ran", values.results, context.original_args.feed_dict))

        def end(self, sess):
            log.append("end")

    return Recorder()


def saves_and_summaries_by_steps(tf, tmp):
    out = []
    for folder, use_resource in (("ref", False), ("resource", True)):
        for _ in range(2):
            with tf.Graph().as_default():
                advance = _advance(tf, use_resource=use_resource)
                tf.summary.scalar("x", 1.0)
                with tf.train.MonitoredTrainingSession(
                    checkpoint_dir=folder,
                    save_checkpoint_steps=3,
                    save_summaries_steps=2,
                    log_step_count_steps=4,
                    hooks=[tf.train.StopAtStepHook(num_steps=7)],
                ) as sess:
                    while not sess.should_stop():
                        out.append(sess.run(advance))
        tf.summary.FileWriterCache.clear()
        out += [_story(tf, folder), sorted(f for f in os.listdir(folder) if not f.startswith("events"))]
    return out


def hooks_when_a_run_adds_several_steps_or_none(tf, tmp):
    out = []
    for use_resource in (False, True):
        for strides in ([2], [3], [0, 1], [5, 0, 1]):
            with tf.Graph().as_default():
                folder, stride, runs = "run%d" % len(out), tf.placeholder(tf.int64, []), 0
                advance = _advance(tf, stride, use_resource=use_resource)
                tf.summary.scalar("x", 1.0)
                with tf.train.MonitoredTrainingSession(
                    checkpoint_dir=folder,
                    save_checkpoint_steps=4,
                    save_summaries_steps=3,
                    log_step_count_steps=5,
                    hooks=[tf.train.StopAtStepHook(last_step=14)],
                ) as sess:
                    while not sess.should_stop():
                        sess.run(advance, {stride: strides[runs % len(strides)]})
                        runs += 1
            tf.summary.FileWriterCache.clear()
            out.append([runs, _story(tf, folder), tf.train.latest_checkpoint(folder)])
    return out


def saves_and_summaries_can_be_off_or_elsewhere(tf, tmp):
    advance = _advance(tf)
    with tf.train.MonitoredTrainingSession(
        checkpoint_dir="m", summary_dir="elsewhere", save_checkpoint_secs=None
    ) as sess:
        sess.run(advance)
    tf.summary.FileWriterCache.clear()
    return [os.listdir("."), _story(tf, "elsewhere"), tf.get_default_graph().finalized]


def listener_can_stop_training(tf, tmp):
    advance, log = _advance(tf), []

    class Listener(tf.train.CheckpointSaverListener):
        def begin(self):
            log.append("begin")

        def before_save(self, sess, step):
            log.append(("before", int(step)))

        def after_save(self, sess, step):
            return step >= 4

        def end(self, sess, step):
            log.append(("end", int(step)))

    hook = tf.train.CheckpointSaverHook("listened", save_steps=2, checkpoint_basename="net", listeners=[Listener()])
    with tf.train.SingularMonitoredSession([hook]) as sess:
        while not sess.should_stop():
            sess.run(advance)
        log.append(raised(tf, lambda: sess.run(advance), "should_stop"))
    tf.summary.FileWriterCache.clear()
    return [log, tf.train.latest_checkpoint("listened")]


def fetches_and_feeds_keep_their_structure(tf, tmp):
    x, log = tf.placeholder(tf.int32, []), []
    y, idle = x + 1, tf.no_op()
    final = tf.train.FinalOpsHook({"y": y}, {x: 10})
    with tf.train.MonitoredSession(
        hooks=[tf.train.FeedFnHook(lambda: {x: 1}), _recorder(tf, log), tf.train.NanTensorHook(y), final]
    ) as sess:
        out = [sess.run(fetches) for fetches in (y, [y, idle], (y, [x, y]), {"a": y}, [], y.name)]
        out.append(raised(tf, lambda: sess.run(y, {x: 2}), "Same tensor is fed"))
    return [out, log, final.final_ops_values, sess.should_stop(), sess.graph]


def how_a_block_ends(tf, tmp):
    out = []
    for error in (tf.errors.OutOfRangeError(None, None, "done"), StopIteration(), KeyError("bug")):

        def block():
            with tf.train.MonitoredSession(hooks=[_recorder(tf, out)]):
                raise error

        out.append(raised(tf, block))
    return out


def aborted_run_starts_a_new_session(tf, tmp):
    advance, log, failures = _advance(tf), [], [False, True, False, False, True]

    class Fragile(tf.train.SessionRunHook):
        def before_run(self, context):
            if failures.pop(0):
                raise tf.errors.AbortedError(None, None, "preempted")

    with tf.train.MonitoredSession(hooks=[Fragile(), _recorder(tf, log)]) as sess:
        steps = [sess.run(advance) for _ in range(3)]
    with tf.train.SingularMonitoredSession([Fragile()]) as sess:
        return [steps, log, raised(tf, lambda: sess.run(advance)), type(sess.raw_session()).__name__]


def plain_session_inside_is_reachable(tf, tmp):
    _advance(tf)
    saver = tf.train.Saver()
    with tf.train.MonitoredTrainingSession() as sess:
        out = [
            raised(tf, lambda: saver.save(sess, "a/m")),
            saver.save(sess._sess._sess._sess._sess, "a/m"),
            saver.save(sess._tf_sess(), "a/n"),
        ]
        return [out, saver.restore(sess, "a/m")]


def step_functions(tf, tmp):
    advance, log = _advance(tf), []

    def step(step_context):
        if step_context.session.run(advance) > 3:
            step_context.request_stop()
        return step_context.run_with_hooks(advance)

    with tf.train.MonitoredSession(hooks=[_recorder(tf, log)]) as sess:
        log.append(raised(tf, lambda: sess.run_step_fn(lambda context: None)))
        while True:
            log.append(sess.run_step_fn(step))
    return log


def nan_loss(tf, tmp):
    loss = tf.placeholder(tf.float32, [])
    with tf.train.MonitoredSession(hooks=[tf.train.NanTensorHook(loss, fail_on_nan_loss=False)]) as sess:
        out = [(sess.run([], {loss: value}), sess.should_stop()) for value in (float("inf"), float("nan"))]
    with tf.train.MonitoredSession(hooks=[tf.train.NanTensorHook(loss * 2)]) as sess:
        return [out, raised(tf, lambda: sess.run([], {loss: float("nan")}), "NaN loss")]


def logged_tensors(tf, tmp):
    advance, lines, logger = tf.identity(_advance(tf), "count"), [], logging.getLogger("tensorflow")
    hooks = [
        tf.train.LoggingTensorHook({"z": tf.constant([1e-6, 0.5]), "n": "count:0"}, every_n_iter=2),
        tf.train.LoggingTensorHook(["count"], at_end=True, formatter=lambda values: "last = %d" % values["count"]),
    ]
    catch, level = lambda record: lines.append(record.getMessage()), logger.level
    logger.setLevel(logging.INFO), logger.addFilter(catch)
    try:
        with tf.train.MonitoredSession(hooks=hooks) as sess:
            [sess.run(advance) for _ in range(4)]
    finally:
        logger.setLevel(level), logger.removeFilter(catch)
    return [line.split(" (")[0] for line in lines if " = " in line]


def hooks_check_their_arguments(tf, tmp):
    T = tf.train
    wrong = [
        T.StopAtStepHook,
        lambda: T.StopAtStepHook(1, 2),
        T.SecondOrStepTimer,
        lambda: T.SecondOrStepTimer(1, 1),
        lambda: T.LoggingTensorHook([]),
        lambda: T.LoggingTensorHook([], 0),
        lambda: T.SummarySaverHook(1),
        lambda: T.StepCounterHook(every_n_secs=1),
        lambda: T.CheckpointSaverHook("a"),
        lambda: T.CheckpointSaverHook("a", 1, saver=object(), scaffold=T.Scaffold()),
        T.StopAtStepHook(1).begin,
        T.GlobalStepWaiterHook(1).begin,
        lambda: T.MonitoredTrainingSession(checkpoint_dir="a", save_checkpoint_secs=1, save_checkpoint_steps=1),
        lambda: T.Scaffold(copy_from_scaffold=1),
    ]
    timer = T.SecondOrStepTimer(every_steps=3)
    ticks = [
        timer.should_trigger_for_step(0),
        timer.update_last_triggered_step(5),
        [timer.should_trigger_for_step(s) for s in (5, 7, 8)],
        timer.update_last_triggered_step(9)[1],
        timer.last_triggered_step(),
    ]
    return [[raised(tf, x) for x in wrong], ticks]


def scaffold_initialises_only_without_a_checkpoint(tf, tmp):
    start, log = tf.placeholder(tf.float32, []), []
    w = tf.Variable(start, name="w")
    local = tf.Variable(7, collections=[tf.GraphKeys.LOCAL_VARIABLES])
    base = tf.train.Scaffold(init_feed_dict={start: 2}, init_fn=lambda scaffold, sess: log.append(sess.run(w)))
    for path in (None, "a/m"):
        scaffold = tf.train.Scaffold(copy_from_scaffold=base)
        with tf.train.SingularMonitoredSession(scaffold=scaffold, checkpoint_filename_with_path=path) as sess:
            log.append(sess.run([w, local]))
            w.load(5, sess.raw_session())
            os.makedirs("a", exist_ok=True)
            scaffold.saver.save(sess.raw_session(), "a/m")
    return [log, scaffold.summary_op, scaffold.saver is tf.get_collection("savers")[0], base.saver]


def session_manager(tf, tmp):
    v, w = tf.Variable(1, name="v"), tf.Variable(2, name="forgotten")
    saver, manager = tf.train.Saver(), tf.train.SessionManager(ready_op=tf.report_uninitialized_variables())
    out = [
        raised(tf, lambda: manager.prepare_session("")),
        raised(tf, lambda: manager.prepare_session("", v.initializer), "forgotten"),
        manager.recover_session("", saver, "a")[1],
        raised(tf, lambda: manager.prepare_session("", None, saver, "a", "a/m")),
        raised(tf, lambda: manager.wait_for_session("", max_wait_secs=0)),
        raised(tf, lambda: tf.train.SessionManager(ready_for_local_init_op=v)),
    ]
    with session(tf) as sess:
        saver.save(sess, "a/m")
    sess, ready = manager.recover_session("", saver, "a")
    return [out, ready, sess.run([v, w]), manager.recover_session("", tf.train.Saver([v]), "a")[1]]


def coordinator(tf, tmp):
    out = []
    for error, clean in [
        (None, None),
        (KeyError("k"), None),
        (tf.errors.OutOfRangeError(None, None, ""), None),
        (KeyError("k"), [KeyError]),
    ]:
        coord = tf.train.Coordinator(clean)
        with coord.stop_on_exception():
            if error is not None:
                raise error
            coord.request_stop()
        coord.request_stop(IndexError())
        out.append([coord.should_stop(), raised(tf, coord.join), coord.joined])
        coord.clear_stop()
        out.append([coord.should_stop(), coord.wait_for_stop(0), coord.joined])
    release = threading.Event()
    slow = threading.Thread(target=release.wait, name="slow")
    slow.start()
    with coord.stop_on_exception():
        raise tf.errors.OutOfRangeError(None, None, "")
    out += [
        raised(tf, lambda: coord.join([slow], 0.01), "slow"),
        raised(tf, lambda: coord.join([slow], 0.01, ignore_live_threads=True)),
    ]
    release.set()
    return [out, raised(tf, lambda: coord.request_stop((ZeroDivisionError, ZeroDivisionError(), None)))]


def looper_threads(tf, tmp):
    out = []
    for interval in (None, 0.001):
        coord, items = tf.train.Coordinator(), [1, 2, 3]
        tf.train.LooperThread.loop(coord, interval, lambda source, to: to.append(source.pop()), [items], {"to": out})
        out.append(raised(tf, coord.join) if coord.wait_for_stop(10) else None)
    return [
        out,
        raised(tf, lambda: tf.train.LooperThread(None, 1)),
        raised(tf, lambda: tf.train.LooperThread(coord, 1, args=[1])),
    ]


def supervisor_resumes_and_stops(tf, tmp):
    out = []
    for _ in range(2):
        with tf.Graph().as_default() as graph:
            advance = _advance(tf)
            supervisor = tf.train.Supervisor(
                logdir="logs", save_model_secs=0, save_summaries_secs=0, init_fn=lambda sess: out.append("fresh")
            )
            with supervisor.managed_session() as sess:
                out.append(sess.run(advance))
                supervisor.summary_computed(sess, tf.Summary(value=[tf.Summary.Value(tag="own")]))
                out.append(supervisor.saver.save(sess, supervisor.save_path, supervisor.global_step))
                raise tf.errors.OutOfRangeError(None, None, "done")
            out += [graph.finalized, supervisor.should_stop(), _story(tf, "logs")]
            [os.remove("logs/" + name) for name in os.listdir("logs") if name.startswith("events")]
    return [out, sorted(os.listdir("logs"))]


def basic_train_loop_starts_again_when_aborted(tf, tmp):
    advance, seen = _advance(tf), []
    supervisor = tf.train.Supervisor()

    def step(sess, log):
        log.append(sess.run(advance))
        if len(log) == 2:
            raise tf.errors.AbortedError(None, None, "")
        if len(log) > 4:
            raise KeyError("bug")

    return [
        raised(tf, lambda: tf.train.basic_train_loop(supervisor, step, [seen])),
        seen,
        supervisor.save_path,
        supervisor.summary_writer,
    ]
