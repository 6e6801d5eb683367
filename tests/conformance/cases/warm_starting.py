"""`tf.train.warm_start`, with and without vocabularies, and the ops behind it."""

from kit import arr, raised, run, run_raises, session, submodule


def _old_run(tf):
    for name, words in ("old", "apple banana cherry date"), ("new", "date elder apple fig banana"):
        with open(name, "w") as file:
            file.write("\n".join(words.split()))
    with tf.Graph().as_default():
        tf.Variable(arr(4, 4), name="net/table")
        tf.Variable(arr(3, seed=1), name="net/bias")
        tf.Variable(arr(3, seed=2), name="average", trainable=False)
        with session(tf) as sess:
            tf.train.Saver().save(sess, "run/m", 5)


def _zeros(tf, name, shape, **options):
    return tf.get_variable(name, shape, initializer=tf.zeros_initializer(), **options)


def chosen_by_patterns_or_as_variables(tf, tmp):
    _old_run(tf)
    found = []
    for choose in ".*", "net/b", ["aver", "net/t"], None, lambda: tf.global_variables()[2:]:
        with tf.Graph().as_default():
            _zeros(tf, "net/table", [4, 4], partitioner=tf.fixed_size_partitioner(2, 1))
            _zeros(tf, "net/bias", [3], use_resource=True)
            _zeros(tf, "average", [3], trainable=False)
            tf.train.warm_start("run", choose() if callable(choose) else choose)
            found.append(run(tf, tf.global_variables()))
    return found


def under_an_old_name(tf, tmp):
    _old_run(tf)
    bias = _zeros(tf, "bias", [3])
    failures = [
        raised(tf, lambda: tf.train.warm_start("run"), "bias"),
        raised(tf, lambda: tf.train.warm_start("run", None, None, {"typo": "net/bias"}), "typo"),
        raised(tf, lambda: tf.train.warm_start("run", ".*", None, {"bias": "net/table"})),
        raised(tf, lambda: tf.train.warm_start("run", 3)),
    ]
    tf.train.warm_start("run/m-5", var_name_to_prev_var_name={"bias": "net/bias"})
    return [failures, run(tf, bias)]


def rows_and_columns_follow_their_words(tf, tmp):
    _old_run(tf)
    rows = _zeros(tf, "rows", [9, 4], partitioner=tf.fixed_size_partitioner(4))
    columns = _zeros(tf, "columns", [4, 6], partitioner=tf.fixed_size_partitioner(2))
    first = _zeros(tf, "first", [3, 4], use_resource=True)
    vocabularies = {
        "rows": tf.train.VocabInfo("new", 5, 4, "old", backup_initializer=tf.random_uniform_initializer(seed=1)),
        "columns": tf.train.VocabInfo("new", 5, 1, "old", backup_initializer=tf.ones_initializer(), axis=1),
        "first": tf.train.VocabInfo("new", 3, 0, "old", old_vocab_size=2),
    }
    tf.train.warm_start("run", None, vocabularies, dict.fromkeys(vocabularies, "net/table"))
    return run(tf, [rows.as_tensor(), columns.as_tensor(), first])


def initializers_of_contrib(tf, tmp):
    _old_run(tf)
    load = tf.contrib.framework
    both = load.load_and_remap_matrix_initializer("run/m-5", "net/table", 5, 3, -1, "old", "new", "old", "new", 1, 2)
    ones = tf.ones_initializer()
    table = load.load_embedding_initializer("run/m-5", "net/table", 4, 4, "old", "new", initializer=ones)
    return run(tf, [both([6, 5]), table([4, 4])])


def ops(tf, tmp):
    _old_run(tf)
    made = submodule(tf, "python.ops.gen_checkpoint_ops")

    def load(rows, columns, rest):
        return made.load_and_remap_matrix("run/m-5", "net/table", rows, columns, rest, len(rows), len(columns) or 4)

    return [
        run(tf, [list(made.generate_vocab_remapping("new", "old", 1, 4)), load([3, -1], [-1, 0], [7.0, 8.0, 9.0])]),
        run_raises(tf, made.generate_vocab_remapping("new", "old", 3, 4)),
        run_raises(tf, made.generate_vocab_remapping("new", "old", 0, 1, 9)),
        run_raises(tf, load([0, 0], [], [])),
        run_raises(tf, load([0, -1], [], [1.0])),
    ]
