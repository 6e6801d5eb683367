"""tf.signal: the Fourier and cosine transforms, frames, windows and mel spectra."""

import numpy as np

from kit import arr, fed, i32, raised, run, run_raises, tolerance

# A transform's rounding error is a share of its largest value, and not of each.
_SPECTRUM = tolerance(5e-5, 5e-5)


def _z(*shape, seed=0):
    return (arr(*shape, seed=seed) + 1j * arr(*shape, seed=seed + 50)).astype(np.complex64)


def _slopes(tf, y, x):
    weights = _z(*y.shape.as_list(), seed=7)
    return [y, tf.convert_to_tensor(tf.gradients(y, x, tf.constant(weights if y.dtype.is_complex else weights.real))[0])]


def _shapes(tensors):
    return [None if x.shape.ndims is None else x.shape.as_list() for x in tensors]


@_SPECTRUM
def complex_transforms(tf, tmp):
    z, names = fed(tf, _z(2, 3, 4)), ["fft", "ifft", "fft2d", "ifft2d", "fft3d", "ifft3d"]
    wide = tf.signal.fft(tf.cast(z, tf.complex128))
    return run(tf, [[_slopes(tf, getattr(tf.signal, name)(z), z) for name in names], wide])


@_SPECTRUM
def lengths_with_large_and_small_factors(tf, tmp):
    signals = [fed(tf, _z(n)) for n in (1, 67, 96)] + [fed(tf, _z(2, 10), [None, None]), fed(tf, _z(0, 4))]
    return run(tf, [tf.signal.fft(z) for z in signals])


@_SPECTRUM
def real_transforms(tf, tmp):
    even, odd, z, s = fed(tf, arr(2, 4, 6)), fed(tf, arr(2, 3, 5)), fed(tf, _z(2, 4, 4)), tf.signal
    sloped = [_slopes(tf, f(x), x) for f in (s.rfft, s.rfft2d) for x in (even, odd)]
    sloped += [_slopes(tf, y, z) for y in (s.irfft(z), s.irfft(z, [7]), s.irfft2d(z), s.irfft(z, [10]))]
    resized = [s.rfft(even, [4]), s.rfft(odd, [8]), s.rfft2d(even, [3, 9]), s.irfft(z, [3]), s.irfft2d(z, [5, 5])]
    return [run(tf, [sloped, resized, s.rfft3d(odd), s.irfft3d(z)]), _shapes(resized)]


@_SPECTRUM
def real_transforms_of_unknown_sizes(tf, tmp):
    x, z, n, s = fed(tf, arr(2, 6), None), fed(tf, _z(2, 4), [None, None]), fed(tf, i32([9])), tf.signal
    results = [s.rfft(x), s.rfft(x, n), s.irfft(z), s.irfft(z, n), s.rfft(fed(tf, arr(2, 0))), s.irfft(fed(tf, _z(2, 0)))]
    return run(tf, results)


@_SPECTRUM
def cosine_transforms(tf, tmp):
    x, kinds = fed(tf, arr(2, 5)), [(1, None), (2, None), (2, "ortho"), (3, None), (3, "ortho")]
    results = [_slopes(tf, tf.signal.dct(x, kind, norm=norm), x) for kind, norm in kinds]
    return run(tf, [results, tf.signal.idct(x, norm="ortho"), tf.signal.dct(fed(tf, arr(2, 4), [2, None]))])


def windows(tf, tmp):
    s = tf.signal
    made = [f(n, periodic) for f in (s.hann_window, s.hamming_window) for n in (1, 4, 5) for periodic in (True, False)]
    return [run(tf, [made, s.hann_window(fed(tf, i32(6)), dtype=tf.float64)]), _shapes(made)]


def frames(tf, tmp):
    x, loose, frame = fed(tf, arr(2, 7, 2)), fed(tf, arr(2, 7), None), tf.signal.frame
    made = [frame(x, 3, 2, axis=1), frame(x, 3, 2, True, -1, axis=-2), frame(x, 9, 2, axis=1), frame(x, 1, 3, True, axis=1)]
    made += [frame(loose, 4, 2, pad_end=True), frame(x, fed(tf, i32(2)), fed(tf, i32(3)), axis=1)]
    return [run(tf, [made, _slopes(tf, made[1], x)]), _shapes(made)]


def overlapping_frames_are_added(tf, tmp):
    x, add = fed(tf, arr(2, 3, 4)), tf.signal.overlap_and_add
    made = [add(x, 1), add(x, 3), add(x, 4), add(x[0], 2), add(fed(tf, arr(2, 3, 4), [None] * 3), fed(tf, i32(2)))]
    return run(tf, [made, _slopes(tf, made[1], x)])


@_SPECTRUM
def short_time_spectra(tf, tmp):
    x, s = fed(tf, arr(2, 30)), tf.contrib.signal
    spectra = s.stft(x, 12, 4)
    made = [spectra, s.stft(x, 8, 5, 6, None, True), s.stft(fed(tf, arr(30), [None]), fed(tf, i32(7)), 3)]
    made += [s.inverse_stft(spectra, 12, 4), s.inverse_stft(spectra, 12, 4, window_fn=s.inverse_stft_window_fn(4))]
    made.append(s.inverse_stft(spectra, 20, 4, 16))
    return [run(tf, [made, _slopes(tf, tf.abs(spectra), x)]), _shapes(made)]


@_SPECTRUM
def mel_spectra(tf, tmp):
    s = tf.signal
    banks = [s.linear_to_mel_weight_matrix(4, 17), s.linear_to_mel_weight_matrix(3, fed(tf, i32(9)), 16000, 0, 8000, tf.float64)]
    return [run(tf, [banks, s.mfccs_from_log_mel_spectrograms(fed(tf, arr(2, 6)))]), _shapes(banks)]


def errors(tf, tmp):
    x, s = fed(tf, arr(4)), tf.signal
    actions = [lambda: s.fft(x), lambda: s.rfft2d(x), lambda: s.dct(x, 4), lambda: s.dct(x, axis=0), lambda: s.frame(x, [2], 1)]
    actions += [lambda: s.linear_to_mel_weight_matrix(upper_edge_hertz=5000), lambda: s.hann_window(4, dtype=tf.int32)]
    return [raised(tf, action) for action in actions] + [run_raises(tf, s.fft2d(fed(tf, _z(4), None)))]
