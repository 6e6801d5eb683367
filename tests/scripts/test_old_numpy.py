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
        assert not hasattr(np, "float")
        np.Inf = "mine"
        before = {name: value for name, value in vars(np).items() if name != "__all__"}
        graphjit.compat.install()
        graphjit.compat.install()
        assert all(vars(np)[name] is value for name, value in before.items())
        assert np.float is float and np.__all__.count("NaN") == 1
    """
    done = python("-W", "error", "-c", program)
    assert done.returncode == 0, done.stderr
