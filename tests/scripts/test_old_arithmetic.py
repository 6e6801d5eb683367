"""A program's arithmetic gives what NumPy 1 gave. Under the classic extra, real NumPy 1 confirms the expectations."""

import json

import pytest

SET_UP = """
    import json, pickle
    import numpy as np
    import tensorflow as tf

    fetches = [tf.constant(0.1), tf.constant(9, tf.uint8), tf.constant([0, 255], tf.uint8), tf.constant([0.5, 2])]
    loss, label, pixels, floats = tf.Session().run(fetches)
"""
TENTH = 0.10000000149011612  # as a float32

# An expression, its dtype and its value.
RESULTS = [
    ("loss", "float32", TENTH),
    ("0.0 + loss", "float64", TENTH),
    ("loss * 3", "float64", TENTH * 3),
    ("loss + loss", "float32", TENTH * 2),
    ("loss == 0.1", "bool", False),
    ("np.mean([loss, loss]) * 100", "float64", TENTH * 100),
    ("np.array(loss) / 2", "float64", TENTH / 2),
    ("np.maximum(loss, 0)", "float64", TENTH),
    ("np.clip(loss, 0, 1)", "float64", TENTH),
    ("np.linspace(0, loss, 2)", "float64", [0, TENTH]),
    ("label * 100", "int64", 900),
    ("1 - label", "int64", -8),
    ("2 ** label", "int64", 512),
    ("label << 8", "int64", 2304),
    ("divmod(-1000, label)[0]", "int64", -112),
    ("np.multiply(label, 100)", "int64", 900),
    ("np.uint64(2) + 1", "float64", 3),
    ("sum(pixels.repeat(1000))", "int64", 255000),
    ("pixels + 1", "uint8", [1, 0]),
    ("pixels + np.int64(1)", "uint8", [1, 0]),
    ("pixels + -128", "int16", [-128, 127]),
    ("pixels + 256", "uint16", [256, 511]),
    ("pixels % 256", "int16", [0, 255]),
    ("pixels * 0.5", "float64", [0, 127.5]),
    ("pixels + [1, 1]", "int64", [1, 256]),
    ("np.where(pixels, pixels, -1)", "int16", [-1, 255]),
    ("np.where([True, False], floats.astype('f8'), 0.1)", "float64", [0.5, 0.1]),
    ("pixels.clip(-1, 300)", "int16", [0, 255]),
    ("floats / np.sqrt(4)", "float32", [0.25, 1]),
    ("floats.astype('f8') * loss", "float64", [TENTH / 2, TENTH * 2]),
    ("floats * 1e300", "float64", [5e299, 2e300]),
    ("np.ldexp(floats, -1)", "float32", [0.25, 1]),
    ("np.multiply(floats, np.float64(0.1), dtype=float)", "float64", [0.05, 0.2]),
    ("np.fft.rfft(floats).real", "float64", [2.5, -1.5]),
    ("np.array([-1], np.uint8)", "uint8", [255]),
]


def test_results_have_the_types_and_values_of_numpy_1(output):
    program = f"""{SET_UP}
    results = [np.asarray(eval(text)) for text in {[text for text, _, _ in RESULTS]}]
    print(json.dumps([(result.dtype.name, result.tolist()) for result in results]))
    """
    found = json.loads(output(program))
    assert [(text, *result) for (text, _, _), result in zip(RESULTS, found, strict=True)] == RESULTS


def test_fetched_values_are_plain_and_pass_for_numbers(output):
    program = f"""{SET_UP}
    assert type(loss) is np.float32 and type(pixels) is np.ndarray
    assert pickle.loads(pickle.dumps(np.array)) is np.array and isinstance(np.add, np.ufunc)
    total = 0.0
    total += floats[0]
    floats[1] = floats[:1]
    print(json.dumps(total / 2), [label, floats[1]], "%.1f" % floats[:1], "ab" * np.uint8(2), {{label: 1}}[9])
    """
    assert output(program) == "0.25 [9, 0.5] 0.5 abab 1\n"


@pytest.mark.parametrize("expression", ["np.float32(1) * 2.0", "np.ones(1, 'f4') * np.float64(2)"])
def test_current_packages_keep_the_installed_rules(python, expression):
    program = f"""if True:
        import graphjit, numpy as np
        before, array = ({expression}).dtype, np.array
        graphjit.compat.install()
        inside = {{"__name__": "scipy.anything", "np": np}}
        assert eval({expression!r}, inside).dtype == before and eval("np.array", inside) is array
    """
    done = python("-c", program)
    assert done.returncode == 0, done.stderr
