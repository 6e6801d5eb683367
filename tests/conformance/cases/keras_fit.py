"""Training Keras models: the losses, metrics, shuffling and callbacks of `fit`, `evaluate` and `predict`."""

import random

import numpy as np
from kit import arr, events, printed, raised, submodule, tolerance

X, Y, LABELS = arr(10, 3), arr(10, 2, seed=1), np.array([0, 1, 1, 0, 1, 0, 0, 1, 1, 1])
WEIGHTS = np.linspace(0.1, 2, 10)
close = tolerance(1e-4, 1e-5)  # the mean losses are float64, but come from float32


def fixed(model):
    model.set_weights([np.abs(arr(*w.shape, seed=i)) / 2 for i, w in enumerate(model.get_weights())])
    np.random.seed(0)
    return model


def dense(tf, loss="mse", optimizer="sgd", activation=None, **options):
    model = tf.keras.Sequential([tf.keras.layers.Dense(2, activation, input_shape=[3], name="out")])
    model.compile(optimizer, loss, **options)
    return fixed(model)


def trained(model, *args, **kwargs):
    return model.fit(*args, verbose=0, **kwargs).history, model.get_weights()


def batches(size=4):
    while True:
        for start in range(0, 10, size):
            yield X[start : start + size], Y[start : start + size]


@close
def shuffling_and_validation(tf, tmp):
    """Validation draws a permutation too."""
    ways = [
        {"validation_split": 0.3},
        {"validation_data": (X[:5], Y[:5], WEIGHTS[:5]), "validation_freq": 2},
        {"shuffle": "batch", "initial_epoch": 1},
        {"shuffle": False, "validation_data": (X, Y), "validation_freq": [1, 3]},
    ]
    model = dense(tf, metrics=["mae"])
    return [(trained(fixed(model), X, Y, batch_size=3, epochs=3, **way), np.random.rand()) for way in ways]


@close
def evaluate_and_predict(tf, tmp):
    model = dense(tf, metrics=["mae"])
    return [
        model.metrics_names, model.evaluate(X, Y, 4, verbose=0), model.evaluate(X, Y, steps=2, verbose=0),
        model.predict(X, 4), model.predict(X[:2], steps=2), model.predict_on_batch(X[:1]), model.predict_classes(X),
        model.test_on_batch(X[:4], Y[:4], reset_metrics=False), model.test_on_batch(X[4:], Y[4:]),
        model.train_on_batch(X, Y), model.train_on_batch([X], {"out": Y}),
    ]  # fmt: skip


@close
def sample_and_class_weights(tf, tmp):
    model = dense(tf, "sparse_categorical_crossentropy", "adam", "softmax", metrics=["acc"], weighted_metrics=["acc", "ce"])
    classes = {0: 3.0, 1: 0.5}
    return [
        trained(model, X, LABELS, batch_size=4, sample_weight=WEIGHTS, class_weight=classes),
        model.train_on_batch(X, LABELS, class_weight=classes),
        model.evaluate(X, LABELS, sample_weight=WEIGHTS, verbose=0),
    ]


@close
def several_inputs_and_outputs(tf, tmp):
    k = tf.keras
    a, b = k.Input([3], name="a"), k.Input([2], name="b")
    hidden = k.layers.Dense(2, kernel_regularizer="l2", activity_regularizer="l1", name="first")(a)
    score = k.layers.Dense(1, "sigmoid", name="second")(k.layers.add([hidden, b]))
    model = k.Model([a, b], [hidden, score, k.layers.Activation("tanh", name="spare")(b)])
    model.add_loss(tf.reduce_mean(score))
    model.add_metric(score, "mean", name="score")
    losses = {"first": "mae", "second": k.losses.BinaryCrossentropy(reduction="sum")}
    metrics = {"second": ["accuracy", k.metrics.Precision(name="precision")]}
    model.compile(tf.train.MomentumOptimizer(0.1, 0.9), losses, metrics, loss_weights={"second": 0.3})
    results = trained(fixed(model), {"b": Y, "a": X}, [Y, LABELS], batch_size=4, epochs=2)
    return model.metrics_names, results, model.predict([X, Y])


@close
def masks_and_temporal_weights(tf, tmp):
    k = tf.keras
    model = k.Sequential([k.layers.Embedding(4, 2, mask_zero=True), k.layers.Dense(3, "softmax")])
    options = {"sample_weight_mode": "temporal", "metrics": ["acc"], "weighted_metrics": ["acc"]}
    model.compile("sgd", "sparse_categorical_crossentropy", **options)
    words = np.array([[1, 2, 0], [3, 0, 0], [2, 2, 1]])
    tags, weights = (words[:, ::-1, None] % 3), np.abs(arr(3, 3))
    return trained(fixed(model), words, tags, batch_size=2, sample_weight=weights)


@close
def batch_normalization_follows_the_phase(tf, tmp):
    model = tf.keras.Sequential([tf.keras.layers.BatchNormalization(momentum=0.5, input_shape=[2])])
    model.compile("sgd", "mse")
    return trained(fixed(model), X[:, :2], Y, batch_size=5, validation_data=(X[:, :2], Y))


@close
def stateful_layers_carry_their_state(tf, tmp):
    layer = tf.keras.layers.SimpleRNN(2, stateful=True, unroll=True, batch_input_shape=[5, 1, 3])
    model = fixed(tf.keras.Sequential([layer]))
    first, second = model.predict(X[:, None]), model.predict(X[:, None])
    model.reset_states()
    return first, second, model.predict(X[:5, None])


@close
def datasets_iterators_and_tensors(tf, tmp):
    model, dataset = dense(tf, metrics=["mae"]), tf.data.Dataset.from_tensor_slices((X, Y)).batch(4)
    weighted = tf.data.Dataset.from_tensor_slices((X, Y, WEIGHTS)).batch(4)
    return [
        trained(model, dataset, epochs=2, validation_data=dataset),
        trained(model, dataset.repeat(), epochs=2, steps_per_epoch=2, validation_data=dataset, validation_steps=1),
        trained(model, dataset.filter(lambda x, y: True), epochs=2),
        trained(model, dataset.make_one_shot_iterator(), epochs=3, steps_per_epoch=2),
        trained(model, tf.constant(X), tf.constant(Y), steps_per_epoch=2),
        model.evaluate(weighted, verbose=0),
        model.evaluate(weighted.make_one_shot_iterator(), steps=3, verbose=0),
        model.predict(dataset),
    ]


@close
def input_and_target_tensors(tf, tmp):
    x, y = tf.data.Dataset.from_tensor_slices((X, Y)).batch(4).repeat().make_one_shot_iterator().get_next()
    inputs = tf.keras.Input(tensor=x)
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(2)(inputs))
    model.compile("sgd", "mse", target_tensors=[y])
    return trained(fixed(model), epochs=2, steps_per_epoch=2)


@close
def generators_and_sequences(tf, tmp):
    class Rows(tf.keras.utils.Sequence):
        def __len__(self):
            return 3

        def __getitem__(self, index):
            return X[4 * index : 4 * index + 4], Y[4 * index : 4 * index + 4]

    model = dense(tf, metrics=["mae"])
    random.seed(0)
    return [
        trained(model, Rows(), epochs=2, validation_data=Rows()),
        trained(model, batches(), epochs=2, steps_per_epoch=2, validation_data=(X, Y)),
        trained(model, batches(), steps_per_epoch=3, validation_data=batches(), validation_steps=2, workers=0),
        model.evaluate_generator(batches(), 3),
        model.predict_generator(Rows(), workers=2),
    ]


@close
def a_subclass_is_built_by_its_data(tf, tmp):
    class Pooled(tf.keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = tf.keras.layers.Dense(2, kernel_initializer="ones")

        def call(self, inputs):
            return self.dense(tf.reduce_max(inputs, 1))

    model = Pooled()
    model.compile("sgd", "mse", metrics=["mae"])
    np.random.seed(0)
    return trained(model, arr(10, 2, 3), Y, batch_size=4), model.predict(arr(2, 5, 3)), model.output_names


@close
def older_optimizers(tf, tmp):
    """Nadam is left out: in TensorFlow, its reads of `m_schedule` race with the update."""
    old = submodule(tf, "python.keras.optimizers")
    optimizers = [
        old.SGD(0.1, 0.9, nesterov=True, clipnorm=0.5), old.RMSprop(0.1), old.Adagrad(0.1), old.Adadelta(),
        old.Adam(0.1, amsgrad=True), old.Adamax(0.1),
    ]  # fmt: skip
    models = [dense(tf, optimizer=optimizer) for optimizer in optimizers]
    return [(trained(m, X, Y, batch_size=4), m.optimizer.get_weights(), m.optimizer.get_config()) for m in models]


@close
def callbacks_steer_training(tf, tmp):
    c, model = tf.keras.callbacks, dense(tf, metrics=["mae"])
    ways = [
        [c.LearningRateScheduler(lambda epoch, rate: rate * 2), c.CSVLogger("log.csv")],
        [c.ReduceLROnPlateau("loss", 0.5, patience=1, min_delta=1, cooldown=2)],
        [c.EarlyStopping("loss", min_delta=1, patience=2, restore_best_weights=True)],
    ]
    results = [trained(model, X, Y, batch_size=4, epochs=5, callbacks=way) for way in ways]
    with open("log.csv") as file:
        return results, file.readline(), np.loadtxt(file, delimiter=",")


@close
def callbacks_are_told_in_order(tf, tmp):
    calls, recorder = [], tf.keras.callbacks.Callback()

    def hook(name):
        return lambda *args, **kwargs: calls.append([name, *(dict(x) if isinstance(x, dict) else x for x in args)])

    for name in dir(recorder):
        if name.startswith("on_") and not name.startswith("on_batch"):
            setattr(recorder, name, hook(name))
    model = dense(tf, metrics=["mae"])
    params = model.fit(X, Y, 4, verbose=0, validation_split=0.3, callbacks=[recorder]).params
    model.predict(X[:2], callbacks=[recorder])
    return calls, params


def progress_lines(tf, tmp):
    model = dense(tf, metrics=["mae"])
    text = printed(lambda: model.fit(X, Y, 4, epochs=2, verbose=2, validation_split=0.2))
    return [[part for part in line.split(" - ") if not part[:-1].isdigit()] for line in text.splitlines()]


def mistakes(tf, tmp):
    model = dense(tf)
    return [
        raised(tf, lambda: tf.keras.Sequential().fit(X, Y), "must compile"),
        raised(tf, lambda: model.fit(Y, Y), "to have shape (3,)"),
        raised(tf, lambda: model.fit(X, X), "A target array with shape (10, 3)"),
        raised(tf, lambda: model.fit(X, Y[:5]), "same number of samples"),
        raised(tf, lambda: model.fit({"x": X}, Y), "No data provided"),
        raised(tf, lambda: model.fit(X, Y, class_weight={0: 1}), "must contain all classes"),
        raised(tf, lambda: model.fit(X, Y, sample_weight=Y), "temporal"),
        raised(tf, lambda: model.fit(batches()), "steps_per_epoch"),
        raised(tf, lambda: model.evaluate(X[:0], Y[:0], verbose=0), "Empty training data"),
        raised(tf, lambda: model.compile("sgd", {"other": "mse"}), "Unknown entries"),
    ]


@close
def scikit_learn_wrappers(tf, tmp):
    wrappers = tf.keras.wrappers.scikit_learn

    def build(loss, activation=None):
        return dense(tf, loss, activation=activation, metrics=["acc"])

    words = np.array(["no", "yes"])[LABELS]
    classifier = wrappers.KerasClassifier(build, loss="categorical_crossentropy", activation="softmax", verbose=0)
    classifier.set_params(epochs=2).fit(X, words)
    regressor = wrappers.KerasRegressor(build, loss="mse", batch_size=4, verbose=0)
    regressor.fit(X, Y)
    scores = classifier.score(X, words), regressor.score(X, Y)
    return classifier.predict(X).tolist(), classifier.predict_proba(X), regressor.predict(X), scores


@close
def as_an_estimator(tf, tmp):
    def input_fn():
        return tf.data.Dataset.from_tensor_slices(({"out_input": X}, Y)).batch(4)

    model = dense(tf, metrics=["mae"])
    estimator = tf.keras.estimator.model_to_estimator(model, model_dir="model")
    untrained = next(estimator.predict(input_fn))
    estimator.train(input_fn)
    return untrained, estimator.evaluate(input_fn), estimator.get_variable_value("out/kernel"), model.get_weights()


def tensorboard_files(tf, tmp):
    board = tf.keras.callbacks.TensorBoard(
        "logs", histogram_freq=2, write_grads=True, write_images=True, update_freq=6, profile_batch=0
    )
    dense(tf, metrics=["mae"]).fit(X, Y, 4, epochs=2, verbose=0, validation_data=(X[:4], Y[:4]), callbacks=[board])
    return [(event.step, sorted(value.tag for value in event.summary.value)) for event in events(tf, "logs")]
