"""Rounding to the levels of a few bits."""
from kit import arr, f32, fed, run, run_raises, with_grads


def fixed_range(tf, tmp):
    x = fed(tf, arr(20) * 8)
    quantize = tf.quantization.fake_quant_with_min_max_args
    settings = [{}, {"min": -0.3, "max": 5, "num_bits": 3}, {"min": 1, "max": 4, "num_bits": 2, "narrow_range": True}]
    return [with_grads(tf, quantize(x, **each), [x]) for each in settings]


def trained_range(tf, tmp):
    x, results = fed(tf, arr(4, 5) * 3), []
    for ends in (-1.1, 2.0), (0, 0):
        low, high = fed(tf, f32(ends[0])), fed(tf, f32(ends[1]))
        results.append(with_grads(tf, tf.fake_quant_with_min_max_vars(x, low, high, num_bits=4), [x, low, high]))
    return results


def range_for_each_channel(tf, tmp):
    x, low, high = fed(tf, arr(2, 4, 3) * 3), fed(tf, f32([-1, 0, -2.5])), fed(tf, f32([0.7, 0, -1]))
    return with_grads(tf, tf.fake_quant_with_min_max_vars_per_channel(x, low, high, 5, True), [x, low, high])


def quantize_and_dequantize(tf, tmp):
    x, quantize = fed(tf, arr(12)), tf.quantization.quantize_and_dequantize
    third = tf.raw_ops.QuantizeAndDequantizeV3(input=x, input_min=-0.2, input_max=0.9, num_bits=3)
    return [
        with_grads(tf, quantize(x, 0.0, 0.0, num_bits=4), [x]),
        run(tf, [third, quantize(x, 0.0, 0.5, False, 3, True, "HALF_UP"), quantize(x, -0.5, 0.1, True, 2, True)]),
    ]


def wrong_settings(tf, tmp):
    x = fed(tf, arr(3))
    return [
        run_raises(tf, tf.fake_quant_with_min_max_args(x, 1, 1)),
        run_raises(tf, tf.fake_quant_with_min_max_args(x, num_bits=17), "num_bits"),
    ]
