"""Which variables a scope lists, and which hidden variables moving averages make or share."""

from kit import after, names, nan, raised, session, submodule, variables_by_name


def collections_of_scopes(tf, tmp):
    scopes = [tf.get_variable_scope()]
    tf.get_variable("w", [])
    tf.get_local_variable("count", [])
    tf.add_to_collection("things", 3)
    for name in "a", "ab", "a.", "":
        with tf.variable_scope(name) as scope:
            tf.add_to_collection("things", tf.get_variable("v", [], trainable=name != "ab"))
            with tf.variable_scope("") as inner:
                scopes += [scope, inner]
    with tf.variable_scope(scopes[0], reuse=True) as scope:
        scopes.append(scope)
    listed = [[s.name, *map(names, [s.trainable_variables(), s.global_variables(), s.local_variables(), s.get_collection("things")])] for s in scopes]
    framework = tf.contrib.framework
    return listed, [names(framework.get_variables(s)) for s in scopes], [names(tf.trainable_variables(p)) for p in ("", "a", "a/", ".*v")]


def variables_of_a_template(tf, tmp):
    templates = [tf.make_template(name, lambda: tf.get_variable("w", [])) for name in ("t", "t", "tt")]
    return [[t().name, names(t.trainable_variables), names(t.global_variables), names(t.local_variables)] for t in templates]


def _values(tf, updates):
    with session(tf) as sess:
        return [[sess.run(update) for update in updates * 2], sess.run(variables_by_name(tf))]


def debiased_averages_under_reuse(tf, tmp):
    assign, found = submodule(tf, "python.training.moving_averages").assign_moving_average, []
    for resource in False, True:
        for modes in [(False, True), (tf.AUTO_REUSE, tf.AUTO_REUSE), (False, False, True), (False, tf.AUTO_REUSE, False)]:
            with tf.Graph().as_default():
                mean, updates = tf.get_variable("mean", initializer=5.0, use_resource=resource), []
                for k, reuse in enumerate(modes):
                    with tf.variable_scope("tower", reuse=reuse, use_resource=resource):
                        updates.append(assign(mean, k + 1.0, 0.9))
                found.append(_values(tf, updates))
    with tf.variable_scope("never_made", reuse=True):
        return found, raised(tf, lambda: assign(tf.Variable(0.0), 1.0, 0.9), "biased")


def debiased_average_ignores_the_old_value(tf, tmp):
    assign = submodule(tf, "python.training.moving_averages").assign_moving_average
    mean = tf.Variable([nan, 1e10])
    update = assign(mean, [1.0, 2.0], 0.5)
    return update.name, after(tf, update, mean)


def exponential_averages_under_reuse(tf, tmp):
    updates, x = [], tf.constant(2.0, name="x")
    for k in range(2):
        with tf.variable_scope("tower", reuse=tf.AUTO_REUSE):
            updates.append(tf.train.ExponentialMovingAverage(0.5, zero_debias=True).apply([x, x + k]))
    return _values(tf, updates)


def weighted_averages_under_reuse(tf, tmp):
    average = submodule(tf, "python.training.moving_averages").weighted_moving_average
    updates = []
    for k, reuse in enumerate([False, True]):
        with tf.variable_scope("tower", reuse=reuse):
            updates.append(average(tf.constant(k + 1.0), 0.5, tf.constant(k + 2.0), name="loss"))
    return _values(tf, updates)
