"""Mutexes, session handles, collectives among towers, and other op types that few models hold."""

import threading

import numpy as np
from kit import drain, fed, raised, run, run_raises, session, submodule


def a_critical_section_keeps_threads_from_losing_updates(tf, tmp):
    total, section = tf.Variable(0.0, use_resource=True), tf.CriticalSection()

    def increment():
        return total.assign(tf.reshape(tf.py_func(lambda x: x + np.float32(1), [total.read_value()], tf.float32), []))

    step = section.execute(increment)
    with session(tf) as sess:
        threads = [threading.Thread(target=lambda: [sess.run(step) for _ in range(25)]) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return sess.run(total)


def sections_of_one_run_take_turns(tf, tmp):
    count, section = tf.Variable(0, use_resource=True), tf.CriticalSection()
    turns = [section.execute(lambda: count.assign_add(1).read_value()) for _ in range(4)]
    chained = section.execute(lambda: {"sum": tf.add_n(turns)})
    values, total = run(tf, [turns, chained])
    return sorted(values), total


def a_critical_section_in_a_loop(tf, tmp):
    section, step = tf.CriticalSection(), fed(tf, np.int32(2))
    return run(tf, tf.while_loop(lambda i: i < 7, lambda i: section.execute(lambda: i + step), [0]))


def a_failed_run_releases_its_mutex(tf, tmp):
    x = tf.placeholder(tf.float32, [])
    y = tf.CriticalSection().execute(lambda: tf.check_numerics(1 / x, "inverse"))
    with tf.Session() as sess:
        try:
            sess.run(y, {x: 0})
        except tf.errors.InvalidArgumentError:
            return sess.run(y, {x: 2}, options=tf.RunOptions(timeout_in_ms=5000))


def critical_sections_refuse_deadlocks_and_shared_variables(tf, tmp):
    variable, first, second = tf.Variable(0, use_resource=True), tf.CriticalSection(), tf.CriticalSection()
    first.execute(variable.read_value)
    return [
        raised(tf, lambda: first.execute(lambda: first.execute(tf.no_op)), "directly access the CriticalSection"),
        raised(tf, lambda: second.execute(variable.read_value), "exclusive resource access"),
    ]


def session_handles_carry_values_between_runs(tf, tmp):
    x = tf.placeholder(tf.float32, [2])
    with tf.Session() as sess:
        handle = sess.run(tf.get_session_handle(x * 2), {x: [1, 2]})
        holder, kept = tf.get_session_tensor(handle.handle, tf.float32)
        values = [handle.eval(), sess.run(kept + 1, {holder: handle.handle}), sess.run(-x, {x: handle})]
        name = handle.get_raw_handle()
        doomed, delete = tf.delete_session_tensor(name)
        sess.run(delete, {doomed: name})
        return values, raised(tf, lambda: sess.run(kept, {holder: name}), "not in the session store")


def _on_towers(tf, make):
    """Runs what `make(collective_ops, number, tensor)` builds on each of two devices."""
    results = []
    for number in range(2):
        with tf.device("/cpu:%d" % number):
            results.append(make(submodule(tf, "python.ops.collective_ops"), number, tf.constant([1.0, 4.0]) + number))
    options = tf.RunOptions(experimental={"collective_graph_key": 1})
    with tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as sess:
        return [sess.run(results, options=options) for _ in range(2)]


def collective_mean(tf, tmp):
    return _on_towers(tf, lambda ops, number, x: ops.all_reduce(x, 2, 1, 1, "Add", "Div"))


def collective_gather(tf, tmp):
    return _on_towers(tf, lambda ops, number, x: ops.all_gather(x, 2, 2, 2))


def collective_broadcast(tf, tmp):
    def member(ops, number, x):
        return ops.broadcast_send(x, [2], x.dtype, 2, 3, 3) if number else ops.broadcast_recv([2], x.dtype, 2, 3, 3)

    return _on_towers(tf, member)


def ref_select_updates_the_chosen_variable(tf, tmp):
    variables, index = [tf.Variable([1, 2]), tf.Variable([3, 4])], tf.placeholder(tf.int32, [])
    chosen = submodule(tf, "python.ops.control_flow_ops").ref_select(index, variables)
    step = tf.assign_add(chosen, [10, 10])
    with session(tf) as sess:
        results = [sess.run(step, {index: k}) for k in (1, 0, 1)]
        return chosen.shape.as_list(), results, sess.run(variables), raised(tf, lambda: sess.run(step, {index: 2}))


def an_immutable_constant_comes_from_a_file(tf, tmp):
    np.arange(6, dtype=np.float32).tofile("region")
    attrs = {"dtype": tf.float32, "memory_region_name": "region"}
    good, short = (tf.raw_ops.ImmutableConst(shape=[2, columns], **attrs) for columns in (3, 4))
    return run(tf, good * 2), run_raises(tf, short) != "no error"


def binomial_streams(tf, tmp):
    """Only the first draw, since TensorFlow loses the first update of the state."""
    results = []
    for counts, probs in [(5.0, 0.3), (200.0, 0.4), (200.0, 0.9), (8.0, 0.75), (3.0, 0.0), (3.0, 1.0)]:
        generator = tf.random.experimental.Generator.from_seed(7)
        results.append(run(tf, generator.binomial([60], counts, probs)))
    return results


def _with_op(tf, op_type, source, **inputs):
    """The elements, which are int64 scalars, of a dataset op that has no public function."""
    attrs = {"output_types": [tf.int64], "output_shapes": [[]]}
    dataset = getattr(tf.raw_ops, op_type)(input_dataset=source._variant_tensor, **inputs, **attrs)
    iterator = tf.raw_ops.IteratorV2(shared_name="", container="", **attrs)
    with tf.Session() as sess:
        sess.run(tf.raw_ops.MakeIterator(dataset=dataset, iterator=iterator))
        return drain(tf, sess, tf.raw_ops.IteratorGetNext(iterator=iterator, **attrs)[0])


def datasets_that_thin_out(tf, tmp):
    numbers = tf.data.Dataset.range(30)
    return [
        _with_op(tf, "SamplingDataset", numbers, rate=0.3, seed=4, seed2=5),
        _with_op(tf, "FilterByLastComponentDataset", numbers.map(lambda x: (x, x % 7 < 2))),
        _with_op(tf, "ExperimentalSleepDataset", numbers.take(3), sleep_microseconds=100),
    ]
