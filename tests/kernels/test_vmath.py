"""The vector math library against higher-precision references, at every vector width and in both subnormal modes."""

import ctypes
import functools
import math
import re
from pathlib import Path

import numpy as np
import pytest
from mpmath import mp

from graphjit.kernels import system
from graphjit.kernels.cpu import ir, jit, scalars, target, vmath
from tests.kernels.cross import older_processor

DTYPES = [np.float32, np.float64]
BINARY = ("atan2", "pow")

# The documented bounds are the tested ones: rows of `| functions | float32 ulp | float64 ulp | ...`.
MANUAL = (Path(__file__).parents[2] / "docs" / "numerics.md").read_text("utf-8")
BOUNDS = {
    name: {np.float32: float(single), np.float64: float(double)}
    for names, single, double in re.findall(r"^\| (`.*`) \| ([\d.]+) \| ([\d.]+) \|", MANUAL, re.MULTILINE)
    for name in re.findall(r"`(\w+)`", names)
}


def compile_map(build, inputs, output):
    """A NumPy function that runs `build` as scalar, 128-, 256- and 512-bit code, checking that they agree."""
    source, result = (ir.Type(np.dtype(d).kind, 8 * np.dtype(d).itemsize) for d in (inputs[0], output))
    widths = [1] + [bits // max(source.bits, result.bits) for bits in (128, 256, 512)]
    module = target.current().module()
    function = module.define("apply", [ir.I64, ir.I64] + [ir.POINTER] * (1 + len(inputs)))
    count, flushes, destination, *operands = function.arguments
    restore_mode = system.emit_flush_subnormals(function)
    with function.when(flushes.eq(0)):
        restore_mode()
    for row, lanes in enumerate(widths):
        with function.loop(0, count, lanes) as index:
            value = build(*(operand.offset(source, index).load(source.times(lanes)) for operand in operands))
            assert value.type == result.times(lanes)
            destination.offset(result, count * row + index).store(value)
    restore_mode()
    native = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(function.arguments))(jit.load(str(module), "apply"))

    def run(*arrays, flush=False):
        size = len(arrays[0])
        padded = [np.resize(np.asarray(array, dtype), size + -size % 16) for array, dtype in zip(arrays, inputs)]
        rows = np.empty((len(widths), len(padded[0])), output)
        native(rows.shape[1], flush, rows.ctypes.data, *(array.ctypes.data for array in padded))
        for row in rows[1:]:
            assert identical(row, rows[0]).all()
        return rows[0, :size]

    return run


def compiled(name, dtype):
    return compiled_for(target.current(), name, dtype)


@functools.cache
def compiled_for(processor, name, dtype):
    return compile_map(vmath.FUNCTIONS[name], [dtype] * (2 if name in BINARY else 1), dtype)


def identical(a, b):
    bits = f"u{a.itemsize}"
    return (a.view(bits) == b.view(bits)) | (np.isnan(a) & np.isnan(b))


def lgamma(x):
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):
        return math.inf


def digamma(x):
    if math.isnan(x):
        return x
    if math.isinf(x) or (x <= 0 and x == round(x)):
        return math.inf
    if x < 0:
        return digamma(1 - x) - math.pi / math.tan(math.pi * (x - round(x)))
    return math.log(x) if x > 1e17 else float(mp.digamma(x))


# float64 references, which also define the special values. NumPy has the rest under the same names.
DOUBLE = {
    "sigmoid": lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x))),
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "lgamma": np.vectorize(lgamma),
    "digamma": np.vectorize(digamma),
}
# Where mpmath's function of the same name is missing, or overflows on huge arguments.
PRECISE = {
    "pow": mp.power,
    "lgamma": lambda x: mp.loggamma(x).real,
    "erfc": lambda x: 1 - mp.erf(x) if x < 0 else mp.erfc(x),
}


def special_values(dtype):
    info = np.finfo(dtype)
    whole = 2.0**info.nmant
    sizes = [0, info.smallest_subnormal, info.tiny / 3, info.tiny, 0.5, 1, 2, 2.5, 3, whole + 1, 2 * whole, info.max]
    return np.array([*sizes, np.inf, *(-np.array([*sizes, np.inf])), np.nan], dtype)


def any_bits(random, dtype, count):
    return np.frombuffer(random.bytes(count * np.dtype(dtype).itemsize), dtype)


def unary_samples(name, random, dtype, count):
    info = np.finfo(dtype)
    top, bottom = math.log(info.max), math.log(info.tiny)
    spans = [1, 2, 5, 30, top + 2]
    sizes = [random.uniform(0, span, count) for span in spans] + [2 ** random.uniform(-60, 64, count)]
    sizes.append(1 + random.choice([-1, 1], count) * 2 ** random.uniform(-info.nmant, 0, count))
    if name in ("sin", "cos", "tan"):
        sizes.append(np.rint(2 ** random.uniform(0, info.nmant, count)) * (np.pi / 2))
    # Both sides of each place where a result overflows, underflows, vanishes or changes formula.
    edges = np.array(
        [top, top + math.log(2), -bottom, 0.5, 1, 0.5**0.5, 2**0.5, 1.4616321449683622, 2**18, 2**40], dtype
    )
    beside = (edges[:, None] + np.spacing(edges)[:, None] * np.arange(-4, 5)).ravel()
    signed = np.concatenate(sizes) * random.choice([-1, 1], count * len(sizes))
    return [
        np.concatenate(
            [signed, beside, -beside, special_values(dtype), any_bits(random, dtype, 2 * count)], dtype=dtype
        )
    ]


def binary_samples(random, dtype, count):
    base = 2 ** (random.uniform(-1, 1, 2 * count) * 2 ** random.uniform(-20, 6, 2 * count))
    pairs = [
        [grid.ravel() for grid in np.meshgrid(special_values(dtype), special_values(dtype))],
        [any_bits(random, dtype, 2 * count), any_bits(random, dtype, 2 * count)],
        random.uniform(-4, 4, (2, 3 * count)),
        [random.uniform(-10, 10, count), random.integers(-40, 40, count)],
        [base, random.uniform(-1.1, 1.1, 2 * count) * np.finfo(dtype).maxexp / np.log2(base)],
    ]
    return [np.concatenate(column, dtype=dtype) for column in zip(*pairs)]


def error_in_ulps(name, operands):
    """A function from results to their errors; a wrong infinity, NaN or sign of zero is infinitely wrong."""
    dtype = operands[0].dtype.type
    info = np.finfo(dtype)
    wide = [x.astype(np.float64) for x in operands]
    reference = (DOUBLE.get(name) or getattr(np, name))(*wide)
    rounded = reference.astype(dtype)
    ordinary = np.isfinite(rounded) & (reference != 0)
    unit = np.ldexp(1.0, np.frexp(np.maximum(abs(reference), info.tiny))[1] - 1 - info.nmant)
    if name in ("lgamma", "digamma") and dtype == np.float64:
        # Beside the roots on the negative axis the error is absolute.
        unit = np.where(wide[0] < 0, np.maximum(unit, np.spacing(np.log(abs(wide[0]) + 8))), unit)
    correction = np.zeros_like(reference)
    if dtype == np.float64:
        precise = PRECISE.get(name) or getattr(mp, name)
        with mp.workprec(100):
            for i in np.flatnonzero(ordinary & np.all([np.isfinite(x) & (x != 0) for x in wide], axis=0)):
                correction[i] = (precise(*(mp.mpf(x[i]) for x in wide)) - reference[i]) / unit[i]

    def measure(result):
        error = np.where(ordinary, abs((result - reference) / unit - correction), np.inf)
        flushed = (abs(rounded) < info.tiny) & identical(result, np.copysign(0, rounded))
        return np.where(flushed | (~ordinary & identical(result, rounded)), 0, np.where(np.isnan(error), np.inf, error))

    return measure


def worst_case(name, dtype, count):
    random = np.random.default_rng(0)
    operands = binary_samples(random, dtype, count) if name in BINARY else unary_samples(name, random, dtype, count)
    operands = [np.where(np.isnan(x), np.nan, x) for x in operands]  # the C library treats signalling NaNs apart
    measure = error_in_ulps(name, operands)
    # A subnormal operand may count as zero.
    subnormal = [(abs(x) < np.finfo(dtype).tiny) & (x != 0) for x in operands]
    some = np.any(subnormal, axis=0)
    zeroed = [np.where(mask, np.copysign(0, x), x)[some] for mask, x in zip(subnormal, operands)]
    measure_zeroed = error_in_ulps(name, zeroed)
    cases = []
    for flush in (False, True):
        result = compiled(name, dtype)(*operands, flush=flush)
        errors = measure(result)
        errors[some] = np.minimum(errors[some], measure_zeroed(result[some]))
        i = errors.argmax()
        cases.append((errors[i], f"{name}{tuple(x[i] for x in operands)} gave {result[i]}, flush={flush}"))
    return max(cases)


@pytest.fixture(params=["host", pytest.param("x86-64", marks=pytest.mark.slow)])
def each_arithmetic(request, monkeypatch):
    """The host's, and that of SSE2, which neither fuses nor rounds."""
    if request.param != "host":
        older_processor(request.param, monkeypatch)


@pytest.mark.usefixtures("each_arithmetic")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", vmath.FUNCTIONS)
def test_error_is_within_the_documented_bound(name, dtype):
    quick_reference = dtype == np.float32 and name != "digamma"
    with np.errstate(all="ignore"):
        error, case = worst_case(name, dtype, 40_000 if quick_reference else 700)
    assert error <= BOUNDS[name][dtype], case


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["exp", "log", "sin", "erf", "erfc", "acosh"])
def test_formulas_that_differ_without_fma_keep_the_bound(name, dtype, monkeypatch):
    older_processor("x86-64", monkeypatch)
    test_error_is_within_the_documented_bound(name, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["floor", "ceil", "rint"])
def test_rounding_without_its_instruction_is_exact(name, dtype, monkeypatch):
    older_processor("x86-64", monkeypatch)
    whole = 2.0 ** np.finfo(dtype).nmant
    halves = np.concatenate([np.arange(9), whole + np.arange(-4, 5), 2 * whole + np.arange(-4, 5)]).astype(dtype) / 2
    sizes = np.concatenate([halves, np.nextafter(halves, -1), np.nextafter(halves, np.inf)])
    x = np.concatenate([sizes, -sizes, special_values(dtype), any_bits(np.random.default_rng(0), dtype, 10**4)])
    with np.errstate(invalid="ignore"):
        assert identical(compile_map(scalars.FUNCTIONS[name], [dtype], dtype)(x), getattr(np, name)(x)).all()


@pytest.mark.usefixtures("each_arithmetic")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("exp", [0, -0.0, -np.inf], [1, 1, 0]),
        ("expm1", [-50, -np.inf], [-1, -1]),
        ("log", [1], [0]),
        ("sigmoid", [0, 40, np.inf, -np.inf], [0.5, 1, 1, 0]),
        ("tanh", [20, -20, np.inf, 2.0**-40], [1, -1, 1, 2.0**-40]),
        ("erf", [6, -6, np.inf], [1, -1, 1]),
        ("erfc", [0, -6, np.inf], [1, 2, 0]),
        ("cos", [0, np.pi], [1, -1]),
        ("sin", [np.pi / 2], [1]),
        ("cosh", [0], [1]),
        ("acos", [1, 0, -1], [0, np.pi / 2, np.pi]),
        ("asin", [1], [np.pi / 2]),
        ("atan", [1, np.inf], [np.pi / 4, np.pi / 2]),
        ("lgamma", [1, 2], [0, 0]),
    ],
)
def test_landmarks_are_exact(name, x, expected, dtype):
    np.testing.assert_array_equal(compiled(name, dtype)(x), np.array(expected, dtype))


@pytest.mark.usefixtures("each_arithmetic")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["tanh", "sigmoid", "erf", "sin", "cos"])
def test_bounded_functions_never_exceed_one(name, dtype):
    assert abs(compiled(name, dtype)(np.linspace(-40, 40, 500_000))).max() <= 1


@pytest.mark.usefixtures("each_arithmetic")
@pytest.mark.parametrize("dtype", DTYPES)
def test_pow_is_exact_when_the_result_is_representable(dtype):
    cases = [(x, y, x**y) for x in range(-300, 301) for y in range(25) if abs(x**y) <= 2**24]
    cases += [(2, y, 2.0**y) for y in range(-126, 128)] + [(x * x, 0.5, x) for x in range(4096)]
    x, y, expected = np.array(cases, dtype).T
    np.testing.assert_array_equal(compiled("pow", dtype)(x, y), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", BINARY)
def test_a_scalar_operand_serves_every_lane(name, dtype):
    def with_scalar(x):
        return vmath.FUNCTIONS[name](x.function.constant(x.type.times(1), 2.5), x)

    x = np.linspace(-9, 9, 100)
    expected = compiled(name, dtype)(np.full_like(x, 2.5), x)
    np.testing.assert_array_equal(compile_map(with_scalar, [dtype], dtype)(x), expected)


@pytest.mark.parametrize("name", ["exp", "log", "log1p", "tanh", "sigmoid", "erf", "sin", "cos"])
def test_hot_functions_are_small(name):
    function = ir.Module().define("f", [ir.F32.times(8)])
    vmath.FUNCTIONS[name](*function.arguments)
    usual_path, *rare_path = str(function).split("\nbr ")
    assert bool(rare_path) == (name in ("sin", "cos"))
    assert usual_path.count("fdiv") <= 1
    assert usual_path.count(" = ") - usual_path.count("bitcast") <= 32


@pytest.mark.parametrize("flush", [False, True])
def test_every_half_widens_exactly(flush):
    halves = np.arange(1 << 16).astype(np.uint16)
    result = compile_map(vmath.half_to_float, [np.uint16], np.float32)(halves, flush=flush)
    with np.errstate(invalid="ignore"):
        assert identical(result, halves.view(np.float16).astype(np.float32)).all()


@pytest.mark.parametrize("flush", [False, True])
def test_floats_round_to_the_nearest_even_half(flush):
    finite = np.append(np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32), np.float32(65536))
    ties = (finite[:-1] + finite[1:]) / 2
    sizes = np.concatenate([finite, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    x = np.concatenate(
        [sizes, -sizes, special_values(np.float32), any_bits(np.random.default_rng(0), np.float32, 10**5)]
    )
    result = compile_map(vmath.float_to_half, [np.float32], np.uint16)(x, flush=flush)
    with np.errstate(over="ignore", invalid="ignore"):
        assert identical(result.view(np.float16), x.astype(np.float16)).all()
