"""An update takes effect where the graph orders it, and is never lost, whatever else the run or other threads do."""

import contextlib
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphjit as tf

both_kinds = pytest.mark.parametrize("resource", [False, True], ids=["ref", "resource"])
PATIENT = tf.RunOptions(timeout_in_ms=30_000)


def after(ops, make):
    with tf.control_dependencies(ops):
        return make()


@both_kinds
def test_a_python_function_sees_the_updates_before_it_and_its_own_last(session, resource, tmp_path):
    v = tf.Variable(0, use_resource=resource, name="v")
    add, saver = v.assign_add(100), tf.train.Saver()

    def save_and_add():
        saver.save(session, f"{tmp_path}/m", write_meta_graph=False)
        return session.run(add)

    call = after([v.assign_add(1)], lambda: tf.py_func(save_and_add, [], tf.int32))
    step = after([call], lambda: v.assign_add(10))
    session.run(v.initializer)
    assert [session.run([call, step]) for _ in range(2)] == [[101, 111], [212, 222]]
    assert tf.train.load_variable(f"{tmp_path}/m", "v") == 112


def test_a_snapshot_outlasts_a_later_update_by_a_python_function(session):
    v = tf.Variable([1.0, 2.0], use_resource=True)
    before, double = v.read_value(), v.assign(v * 2)
    call = after([before], lambda: tf.py_func(lambda: session.run(double), [], tf.float32))
    session.run(v.initializer)
    np.testing.assert_array_equal(session.run(before + call), [3, 6])


def test_a_read_that_nothing_orders_still_comes_before_the_write(session):
    step, seen = tf.Variable(0), []
    logged = tf.py_func(seen.append, [step.assign_add(1)], [])
    session.run(step.initializer)
    assert [session.run([step * 10, logged])[0] for _ in range(3)] == [0, 10, 20]
    assert seen == [1, 2, 3]


def test_a_failing_python_function_stops_the_updates_that_it_did_not_wait_for(session):
    counted, trained = tf.Variable(0), tf.Variable(0)
    train = trained.assign_add(1)
    step = [train, tf.py_func(lambda count: 1 // 0, [counted.assign_add(1)], [])]
    session.run(tf.global_variables_initializer())
    with pytest.raises(tf.errors.UnknownError, match="ZeroDivisionError"):
        session.run(step)
    assert session.run([counted, trained]) == [1, 0]


@both_kinds
@pytest.mark.parametrize("taken", [False, True])
def test_a_call_in_a_branch_sees_that_branch_s_update(session, resource, taken):
    v, flag = tf.Variable(1, use_resource=resource), tf.placeholder(tf.float32, [])
    read = v + 0

    def call():
        return after([v.assign_add(5)], lambda: tf.py_func(lambda: session.run(read), [], tf.int32)) * 2

    y = tf.cond(flag > 0, call, lambda: tf.constant(-1))
    session.run(v.initializer)
    assert [session.run(y, {flag: taken}), session.run(v)] == ([12, 6] if taken else [-1, 1])


def test_another_thread_sees_an_update_that_an_enqueue_waited_for(session):
    v, there, back = tf.Variable(0), tf.FIFOQueue(1, tf.int32), tf.FIFOQueue(1, tf.int32)
    sent = after([v.assign_add(1)], lambda: there.enqueue(0))
    step, reply = after([sent], back.dequeue), after([there.dequeue()], lambda: back.enqueue(v + 0))
    session.run(v.initializer)
    with ThreadPoolExecutor(1) as other:
        for count in 1, 2, 3:
            other.submit(session.run, reply, options=PATIENT)
            assert session.run(step, options=PATIENT) == count


def test_a_failed_run_does_not_draw_the_same_numbers_again(session):
    limit = tf.placeholder(tf.int32, [])

    def draw(k):
        drawn = after([k], lambda: tf.random_uniform([], seed=1))
        return after([after([drawn], lambda: tf.assert_less(k, limit))], lambda: tf.identity(drawn))

    drawn = tf.map_fn(draw, tf.range(3), tf.float32)
    stream = np.concatenate([session.run(drawn, {limit: 3}) for _ in range(2)])
    with tf.Session() as again:
        with pytest.raises(tf.errors.InvalidArgumentError):
            again.run(drawn, {limit: 1})
        np.testing.assert_array_equal(again.run(drawn, {limit: 3}), stream[2:5])


def test_a_dataset_s_function_shows_its_update_to_its_own_call(session):
    v = tf.Variable(0, dtype=tf.int64, use_resource=True)
    add = v.assign_add(10)
    numbers = tf.data.Dataset.range(1, 3).map(
        lambda k: after([v.assign_add(k)], lambda: tf.py_func(lambda: session.run(add), [], tf.int64))
    )
    iterator = numbers.make_initializable_iterator()
    element = iterator.get_next()
    session.run([v.initializer, iterator.initializer])
    assert [session.run(element), session.run(element), session.run(v)] == [11, 23, 23]


def test_variables_are_shared_by_container_and_name():
    with tf.Graph().as_default() as graph:
        tf.Variable(1.0, name="resource", use_resource=True), tf.Variable(1.0, name="ref")
        with tf.container("other"):
            tf.Variable(1.0, name="contained", use_resource=True)
    nodes = graph.as_graph_def()
    tf.import_graph_def(nodes, name="a")
    next(node for node in nodes.node if node.name == "contained").attr["container"].s = b"third"
    tf.import_graph_def(nodes, name="b")
    with tf.Session() as session:
        session.run(["a/resource/Assign", "a/ref/Assign", "a/contained/Assign"])
        assert session.run("b/resource/Read/ReadVariableOp:0") == 1
        for name in "b/ref/read:0", "b/contained/Read/ReadVariableOp:0":
            with pytest.raises(tf.errors.FailedPreconditionError):
                session.run(name)


@contextlib.contextmanager
def endless_step(session, variable):
    """Another thread is in one plan that reads the variable and will write it, until the Session closes."""
    limit = tf.placeholder(tf.float32, [])
    step = variable.assign_add(tf.while_loop(lambda x: x < limit, lambda x: x + 1, [0.0]))
    session.run(step, {limit: 0})
    with ThreadPoolExecutor(1) as other:
        running = other.submit(session.run, step, {limit: np.inf})
        while not session._environment.state.locks._line:
            time.sleep(0.001)
        try:
            yield
        finally:
            session.close()
        assert isinstance(running.exception(), tf.errors.CancelledError)


def test_a_step_holds_up_only_those_that_share_its_variables(session):
    busy, free, queue = tf.Variable(0.0), tf.Variable(0.0), tf.FIFOQueue(1, tf.float32)
    others = [free.assign_add(1), queue.enqueue(tf.random_uniform([])), queue.dequeue() < 1]
    session.run(tf.global_variables_initializer())
    with endless_step(session, busy):
        assert [session.run(step, options=PATIENT) for step in others] == [1, None, True]
        with pytest.raises(tf.errors.DeadlineExceededError):
            session.run(busy, options=tf.RunOptions(timeout_in_ms=50))


class Ledger:
    """Random steps over a few variables and a queue. Each adds to an account, and says how much of that must stay."""

    def __init__(self, session, seed):
        self.session, self.random = session, random.Random(seed)
        self.accounts = [tf.Variable(tf.zeros([50], tf.int64), use_resource=k % 2 == 0) for k in range(3)]
        self.queue, self.fails = tf.FIFOQueue(2, tf.int64, [[]]), tf.placeholder(tf.bool, [])
        self.deposits = [self.deposit(k) for k in range(3)]
        self.steps = [self.chain() for _ in range(10)]

    def deposit(self, k):
        if self.random.random() < 0.5:
            return self.accounts[k].assign_add(tf.ones([50], tf.int64)).op
        return tf.scatter_add(self.accounts[k], tf.range(50), tf.ones([50], tf.int64)).op

    def link(self, k):
        """An op, and how many times it adds to the account."""
        match self.random.choice(["plain", "nested", "loop", "queue", "branch"]):
            case "nested":
                return tf.py_func(lambda: self.session.run(self.deposits[k]), [], []), 1
            case "loop":
                step = tf.while_loop(
                    lambda i: i < 3, lambda i: after([after([i], lambda: self.deposit(k))], lambda: i + 1), [0]
                )
                return step, 3
            case "queue":
                taken = self.queue.dequeue()
                return tf.group(self.accounts[k].assign_add(tf.fill([50], taken)), self.queue.enqueue(1)), 1
            case "branch":
                return tf.cond(tf.random_uniform([]) < 0.5, lambda: self.deposit(k), lambda: self.deposit(k)), 1
        return self.deposit(k), 1

    def failure(self):
        if self.random.random() < 0.5:
            return tf.Assert(~self.fails, ["asked for"])
        return tf.py_func(lambda fails: time.sleep(0) or [None][int(fails)], [self.fails], [])

    def chain(self):
        """The last op, and what each account gets from a run that fails and from one that does not."""
        gains, last, breaking = np.zeros((2, 3), int), tf.no_op(), self.random.randrange(4)
        for position in range(3):
            if position == breaking:
                last = after([last], self.failure)
            k = self.random.randrange(3)
            last, count = after([last], lambda k=k: self.link(k))
            gains[:, k] += count, count * (position < breaking)
        return last, gains, breaking < 3

    def work(self, seed):
        choices, total = random.Random(seed), np.zeros(3, int)
        for _ in range(40):
            (step, gains, can_fail), fails = choices.choice(self.steps), choices.random() < 0.3
            with (
                pytest.raises(tf.errors.OpError, match="asked for|IndexError")
                if fails and can_fail
                else contextlib.nullcontext()
            ):
                self.session.run(step, {self.fails: fails}, PATIENT)
            total += gains[int(fails)]
            assert all(len(set(account)) == 1 for account in self.session.run(self.accounts)), "half an update"
        return total


@pytest.mark.parametrize("seed", [0, 1, *[pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12)]])
def test_every_update_of_random_steps_on_several_threads_is_accounted_for(session, seed):
    ledger = Ledger(session, seed)
    session.run(tf.global_variables_initializer())
    with ThreadPoolExecutor(4) as threads:
        expected = sum(threads.map(ledger.work, range(4)))
    assert [account[0] for account in session.run(ledger.accounts)] == expected.tolist()


def test_threads_that_log_a_counter_each_get_a_number_of_their_own(session):
    count, seen = tf.Variable(0), []
    steps = [tf.py_func(lambda n: seen.append(n) or time.sleep(0), [count.assign_add(1)], []) for _ in range(4)]
    session.run(count.initializer)
    threads = [threading.Thread(target=lambda step=step: [session.run(step) for _ in range(100)]) for step in steps]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(seen) == list(range(1, 401))
