"""CTC losses and decoders, WAV files, spectrograms and MFCCs."""

import numpy as np

from kit import arr, elements, f32, fed, i32, raised, run, run_raises, submodule, tolerance, with_grads

LABELS = [[0, 1, 1, 2], [3], [2, 2], [1, 0, 4]]  # the last ends with a blank


def _sparse(tf, rows):
    indices = np.array([(i, k) for i, row in enumerate(rows) for k in range(len(row))], np.int64)
    values = i32([label for row in rows for label in row])
    return tf.SparseTensor(fed(tf, indices, [None, 2]), fed(tf, values, [None]), [len(rows), max(map(len, rows))])


def _logits(tf, *shape):
    return fed(tf, 3 * arr(*shape), [None, None, shape[2]])


def _parts(paths):
    return [[path.indices, path.values, path.dense_shape] for path in paths]


@tolerance(1e-4, 1e-5)
def ctc_loss(tf, tmp):
    x = _logits(tf, 7, 4, 5)
    return with_grads(tf, tf.nn.ctc_loss(_sparse(tf, LABELS), x, fed(tf, i32([7, 1, 4, 6]), [None])), [x])


@tolerance(1e-4, 1e-5)
def ctc_loss_options(tf, tmp):
    x = _logits(tf, 4, 7, 5)
    loss = tf.nn.ctc_loss(_sparse(tf, LABELS), x, [7, 0, 4, 2], True, False, True, time_major=False)
    return with_grads(tf, loss, [x])


@tolerance(1e-4, 1e-5)
def ctc_loss_without_a_valid_path(tf, tmp):
    x = _logits(tf, 7, 4, 5)
    return with_grads(tf, tf.nn.ctc_loss(_sparse(tf, LABELS), x, fed(tf, i32([4, 1, 2, 6]), [None])), [x])


def ctc_loss_errors(tf, tmp):
    def failure(rows, lengths, *words):
        return run_raises(tf, tf.nn.ctc_loss(_sparse(tf, rows), _logits(tf, 3, 2, 3), fed(tf, i32(lengths))), *words)

    return [
        failure([[0, 1], [1]], [1, 3], "Not enough time for target transition sequence (required: 2, available: 1)"),
        failure([[0, 1], [1]], [4, 3], "sequence_length(0) <= 3"),
        failure([[2, 1], [1]], [3, 3], "Saw a non-null label"),
        failure([[-1], [1]], [3, 3], "nonnegative"),
        raised(tf, lambda: tf.nn.ctc_loss(tf.constant([[1]]), arr(3, 1, 3), [3])),
    ]


@tolerance(1e-4, 1e-5)
def ctc_loss_v2(tf, tmp):
    x, lengths = fed(tf, 3 * arr(6, 3, 5)), [6, 3, 4]
    dense = tf.nn.ctc_loss_v2(fed(tf, i32([[1, 1, 3], [4, 0, 0], [0, 0, 0]])), x, [3, 1, 0], lengths, blank_index=2)
    sparse = tf.nn.ctc_loss_v2(_sparse(tf, [[1, 1, 3], [4], [2]]), x, None, lengths, blank_index=0)
    too_short = tf.nn.ctc_loss_v2([[1, 2, 3]] * 3, x, [3, 3, 3], [2, 1, 3])
    return [with_grads(tf, dense, [x]), run(tf, [sparse, too_short])]


def preparing_labels(tf, tmp):
    labels = tf.constant([[1, 1, 3, 3, 1], [4, 2, 2, 0, 0]])
    sparse = [
        tf.contrib.layers.dense_to_sparse(labels, 1),
        tf.keras.backend.ctc_label_dense_to_sparse(labels, tf.constant([2, 3])),
    ]
    return run(tf, [tf.nn.collapse_repeated(labels, [5, 3]), tf.nn.ctc_unique_labels(labels), _parts(sparse)])


def ctc_greedy_decoder(tf, tmp):
    x, lengths = _logits(tf, 9, 3, 3), fed(tf, i32([9, 0, 6]))
    decoded = [tf.nn.ctc_greedy_decoder(x, lengths, merge) for merge in (True, False)]
    return run(tf, [[_parts(paths), score] for paths, score in decoded])


@tolerance(1e-4)
def ctc_beam_search_decoder(tf, tmp):
    x, lengths = _logits(tf, 30, 6, 6), fed(tf, i32([30, 2, 17, 25, 30, 9]))
    decoded = [tf.nn.ctc_beam_search_decoder(x, lengths, width, 2) for width in (2, 100)]
    decoded.append(tf.nn.ctc_beam_search_decoder_v2(x, lengths, 7, 3))
    return run(tf, [[[tf.sparse_tensor_to_dense(path, -1) for path in paths], score] for paths, score in decoded])


@tolerance(1e-4, 1e-5)
def keras_ctc(tf, tmp):
    backend, y = tf.keras.backend, tf.nn.softmax(fed(tf, 3 * arr(2, 6, 4)))
    cost = backend.ctc_batch_cost(f32([[0, 1, 2], [2, 2, 0]]), y, f32([[6], [5]]), f32([[3], [2]]))
    return run(tf, [cost, backend.ctc_decode(y, [6, 5]), backend.ctc_decode(y, [6, 5], False, 5, 2)])


def wav_files(tf, tmp):
    contents = tf.audio.encode_wav(fed(tf, 1.2 * arr(5, 2)), 22050)
    decoded = [tf.audio.decode_wav(contents, *sizes) for sizes in ((), (3, 7), (1, 2))]
    cut = tf.audio.decode_wav(tf.substr(contents, 0, 50)).audio
    return [
        run(tf, [tf.decode_raw(contents, tf.uint8), [list(x) for x in decoded]]),
        [x.audio.shape.as_list() for x in decoded],
        run_raises(tf, cut, "too short"),
        run_raises(tf, tf.audio.decode_wav("not a sound at all").audio, "Header mismatch"),
    ]


@tolerance(1e-4, 1e-5)
def spectrogram_and_mfcc(tf, tmp):
    audio_ops = submodule(tf, "contrib.framework.python.ops.audio_ops")
    x = fed(tf, arr(200, 1), [None, 1])
    power = audio_ops.audio_spectrogram(x, window_size=100.0, stride=60, magnitude_squared=True)
    return run(
        tf,
        [
            audio_ops.audio_spectrogram(x[:20], 6, 7),
            audio_ops.audio_spectrogram(x, 256, 7),
            audio_ops.mfcc(power, fed(tf, i32(16000))),
            audio_ops.mfcc(power, 8000, 3000, 100, 10, 4),
        ],
    )


@tolerance(1e-4, 1e-5)
def ctc_loss_in_a_branch_of_a_loop(tf, tmp):
    x, labels = _logits(tf, 7, 4, 5), _sparse(tf, LABELS)

    def body(k, total):
        loss = tf.cond(k > 0, lambda: tf.nn.ctc_loss(labels, x[k:], tf.fill([4], 7 - k)), lambda: tf.ones([4]))
        return k + 1, total + tf.reduce_sum(loss)

    return with_grads(tf, tf.while_loop(lambda k, _: k < 3, body, [0, 0.0])[1], [x])


@tolerance(1e-4, 1e-5)
def features_and_losses_in_a_dataset(tf, tmp):
    audio_ops = submodule(tf, "contrib.framework.python.ops.audio_ops")

    def score(samples):
        sound = tf.audio.decode_wav(tf.audio.encode_wav(samples, 8000))
        features = audio_ops.mfcc(audio_ops.audio_spectrogram(sound.audio, 64, 32, True), 8000, 4000, 20, 8, 3)
        return tf.nn.ctc_loss(tf.SparseTensor([[0, 0]], [1], [1, 1]), features, [3], time_major=False)

    return elements(tf, tf.data.Dataset.from_tensor_slices(arr(3, 128, 1)).map(score).batch(2))
