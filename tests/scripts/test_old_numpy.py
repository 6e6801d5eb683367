"""Programs get the names that NumPy has since removed."""


def test_old_names_mean_what_they_meant(output):
    program = """
        import numpy as np
        import tensorflow as tf
        from numpy import *

        assert (np.float, np.int, np.object, np.str, np.complex, np.unicode) == (float, int, object, str, complex, str)
        assert np.zeros(1, np.bool).dtype == "bool" and np.zeros(1, np.long).dtype == "int64"
        assert np.Inf == -np.NINF == infty > 1e308 and np.isnan(np.NaN) and np.float_ is np.float64
        assert np.product([2, 3]) == np.math.factorial(3) == np.asscalar(np.array([6]))
        assert (mat("1 2; 3 4") * mat("1; 1")).tolist() == [[3], [7]]
        assert np.in1d([[1, 2], [3, 4]], [2, 3], invert=True).tolist() == [True, False, False, True]
        assert np.asfarray([1], int).dtype == "float64" and np.asfarray([1], "float32").dtype == "float32"
        assert np.msort([[2, 1], [0, 3]]).tolist() == [[0, 1], [2, 3]]
        assert (np.alen(3), np.alen([[1], [2, 3]]), np.rank([[1]]), np.trapz([0, 2])) == (1, 2, 2, 1)
        x = tf.placeholder(np.float, [2])
        print(tf.Session().run(x * 2, {x: [1.5, 2]}).astype(np.int))
    """
    assert output(program) == "[3 4]\n"


def test_only_install_adds_names_and_it_replaces_none(python):
    program = """if True:
        import numpy as np, graphjit
        assert "float" not in vars(np)
        np.Inf = "mine"
        before = {name: value for name, value in vars(np).items() if name != "__all__"}
        graphjit.compat.install()
        graphjit.compat.install()
        assert all(vars(np)[name] is value for name, value in before.items())
        assert np.float is float and np.__all__.count("NaN") == 1
    """
    done = python("-W", "error", "-c", program)
    assert done.returncode == 0, done.stderr


def test_old_calls_work(output):
    program = """
        import numpy as np
        import pytest

        rows, weights = [[1], [2, 3]], [np.ones((2, 3)), np.ones(3)]
        assert np.array(rows).tolist() == np.asarray(rows).tolist() == rows and np.shape(rows) == (2,)
        assert sorted(np.random.permutation(rows)) == rows and len(np.concatenate([rows, rows])) == 4
        assert np.add(weights, weights)[1].sum() == 6 and np.mean([weights, weights], axis=0)[0].shape == (2, 3)
        with pytest.raises(ValueError):
            np.array(rows, float)
        np.save("rows.npy", rows)
        with pytest.raises(ValueError, match="allow_pickle"):
            np.load("rows.npy")

        x = np.array([1, 2], np.uint8, copy=False)
        assert np.array(x, copy=False) is x and np.array(x) is not x
        assert x.tostring() == b"\\1\\2" and np.fromstring(x.tostring(), np.uint8).flags.writeable
        assert np.fromstring("1 2", sep=" ").tolist() == [1, 2] and x.ptp() == 1
        assert np.vstack(x for _ in range(3)).shape == (3, 2) and np.sum(i for i in range(3)) == 3
        assert np.linspace(0, 1, 4 / 2).tolist() == [0, 1] and np.reshape(x, newshape=(2, 1)).shape == (2, 1)
        assert np.cast["f"](1).dtype == "float32" and np.lib.pad(x, 1, "constant").tolist() == [0, 1, 2, 0]
        assert (x != []) is True and (x == [1, 2, 3]) is False and (x == 1).tolist() == [True, False] and not x[:0]
        assert type(np.meshgrid(x, x)) is type(np.atleast_2d(x, x)) is type(np.gradient(np.eye(2))) is list
        x.itemset(1, 7)
        np.set_printoptions(threshold=np.nan)
        print(x, np.percentile(x, 40, interpolation="lower"), "..." in str(np.zeros(2000)))
    """
    assert output(program) == "[1 7] 1 False\n"
