"""A physics-informed network: from a few noisy early measurements of a damped spring, it learns the whole motion and
the friction, because its loss includes the equation u'' + friction u' + stiffness u = 0.

This is a plain TensorFlow 1.x program. Run it with: python -m graphjit examples/physics_informed.py
It refines the result if SciPy is installed, and writes physics_informed.png if matplotlib is.
"""

import importlib.util
import time

import numpy as np
import tensorflow as tf

FRICTION, STIFFNESS = 4.0, 400.0
ADAM_STEPS, LBFGS_STEPS = 3000, 1500
COLUMNS, ROWS = 76, 21


def exact(t):
    decay = FRICTION / 2
    frequency = np.sqrt(STIFFNESS - decay**2)
    return np.exp(-decay * t) * (np.cos(frequency * t) + decay / frequency * np.sin(frequency * t))


def network(t):
    with tf.variable_scope("network", reuse=tf.AUTO_REUSE):
        hidden = tf.layers.dense(20 * t - 10, 24, tf.sin, name="first")
        hidden = tf.layers.dense(hidden, 24, tf.tanh, name="second")
        return tf.layers.dense(hidden, 1, name="output")


def draw_text(curves):
    """Each curve is a mark, times and positions. Later curves cover earlier ones."""
    canvas = np.full((ROWS, COLUMNS), " ")
    canvas[ROWS // 2] = "-"
    for mark, t, u in curves:
        rows = np.rint((1 - np.clip(u, -1, 1)) / 2 * (ROWS - 1)).astype(int)
        canvas[rows, np.rint(t * (COLUMNS - 1)).astype(int)] = mark
    for height, row in zip(np.linspace(1, -1, ROWS), canvas, strict=True):
        print(f"{height:4.1f} |{''.join(row)}".rstrip())
    print("      o measured   * learned   . exact, where it differs")


def draw_picture(t, learned, measured_t, measured_u):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4), layout="tight")
    axes = figure.subplots()
    axes.plot(t, exact(t), color="0.8", linewidth=5, label="exact")
    axes.plot(t, learned, label="learned")
    axes.plot(measured_t, measured_u, "o", label="measured")
    axes.set(xlabel="time", ylabel="position", title="A damped spring, learned from its equation and 12 measurements")
    axes.legend()
    figure.savefig("physics_informed.png")
    print("Wrote physics_informed.png")


measured_t = np.linspace(0, 0.4, 12)[:, None]
measured_u = exact(measured_t) + np.random.RandomState(0).normal(0, 0.01, measured_t.shape)
grid = np.linspace(0, 1, 128)[:, None]

tf.set_random_seed(0)
t = tf.constant(grid, tf.float32)
friction = tf.Variable(0.0, name="friction")
position = network(t)
velocity = tf.gradients(position, t)[0]
acceleration = tf.gradients(velocity, t)[0]
residual = (acceleration + friction * velocity) / STIFFNESS + position
misfit = network(tf.constant(measured_t, tf.float32)) - measured_u
loss = tf.reduce_mean(tf.square(misfit)) + 10 * tf.reduce_mean(tf.square(residual))
train = tf.train.AdamOptimizer(0.003).minimize(loss)

with tf.Session() as sess:

    def report(stage):
        print("{:12} loss {:.2e}  friction {:.3f}".format(stage, *sess.run([loss, friction])), flush=True)

    sess.run(tf.global_variables_initializer())
    start = time.perf_counter()
    for step in range(1, ADAM_STEPS + 1):
        sess.run(train)
        if step == 1 or step % (ADAM_STEPS // 6) == 0:
            report(f"Adam {step}")
    if importlib.util.find_spec("scipy"):
        options = {"maxiter": LBFGS_STEPS, "ftol": 0}
        tf.contrib.opt.ScipyOptimizerInterface(loss, method="L-BFGS-B", options=options).minimize(sess)
        report("L-BFGS")
    learned, learned_friction = sess.run([position, friction])
    seconds = time.perf_counter() - start

print()
draw_text([(".", grid, exact(grid)), ("*", grid, learned), ("o", measured_t, measured_u)])
error = np.abs(learned - exact(grid)).max()
print(f"\nFriction {learned_friction:.2f} (truly {FRICTION}), largest error {error:.3f}, in {seconds:.1f} s.")
if importlib.util.find_spec("matplotlib"):
    draw_picture(grid, learned, measured_t, measured_u)
