"""Sequence models in tf.contrib: seq2seq, legacy_seq2seq and crf."""

import numpy as np

from kit import arr, f32, fed, i32, raised, run, run_fixed, run_raises, tolerance, with_grads

close = tolerance(1e-4, 1e-5)


def _described(tf, results, loss=None):
    variables = tf.trainable_variables()
    grads = [] if loss is None else [tf.convert_to_tensor(g) for g in tf.gradients(loss, variables)]
    return [
        [(v.name, v.shape.as_list()) for v in variables],
        [str(y.shape) for y in tf.nest.flatten(results)],
        run_fixed(tf, [results, grads]),
    ]


def _table(tf):
    return tf.get_variable("table", [5, 3]) * 4


def _memory(tf):
    return fed(tf, arr(2, 3, 2, seed=4), [None, None, 2]), fed(tf, i32([3, 2]), [None])


def _decode(tf, helper, scope, **options):
    s2s = tf.contrib.seq2seq
    decoder = s2s.BasicDecoder(
        tf.nn.rnn_cell.BasicRNNCell(2), helper, fed(tf, arr(2, 2), [None, 2]), tf.layers.Dense(5)
    )
    return s2s.dynamic_decode(decoder, scope=scope, **options)


@close
def sequence_loss(tf, tmp):
    loss, logits = tf.contrib.seq2seq.sequence_loss, fed(tf, arr(2, 3, 4), [None, 3, 4])
    given = logits, fed(tf, i32([[0, 3, 1], [2, 2, 0]])), fed(tf, f32([[1, 0.5, 0], [2, 0, 0]]))
    flags = [(1, 1, 0, 0), (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 0, 0), (0, 0, 1, 1), (0, 0, 1, 0), (0, 0, 0, 1)]
    losses = [loss(*given, *chosen) for chosen in flags] + [
        loss(*given, softmax_loss_function=lambda labels, logits: logits[:, 0] * tf.to_float(labels))
    ]
    errors = [raised(tf, lambda: loss(*given, sum_over_batch=True)), raised(tf, lambda: loss(logits[0], *given[1:]))]
    return [errors, run(tf, losses), with_grads(tf, losses[0], [logits])]


@close
def training_with_attention(tf, tmp):
    s2s, (memory, lengths) = tf.contrib.seq2seq, _memory(tf)
    cell = s2s.AttentionWrapper(
        tf.nn.rnn_cell.GRUCell(2), s2s.BahdanauAttention(3, memory, lengths, normalize=True), 2, alignment_history=True
    )
    helper = s2s.TrainingHelper(
        tf.nn.embedding_lookup(
            tf.get_variable("table", [5, 3]), fed(tf, i32([[1, 2, 3, 0], [4, 0, 0, 0]]), [None, None])
        ),
        fed(tf, i32([3, 1]), [None]),
    )
    start = cell.zero_state(tf.shape(memory)[0], tf.float32).clone(cell_state=memory[:, 0])
    outputs, state, lengths = s2s.dynamic_decode(
        s2s.BasicDecoder(cell, helper, start, tf.layers.Dense(5)), impute_finished=True
    )
    return _described(
        tf,
        [outputs, state._replace(alignment_history=state.alignment_history.stack()), lengths],
        tf.reduce_sum(tf.sin(outputs.rnn_output)),
    )


@close
def several_mechanisms(tf, tmp):
    s2s, (memory, lengths), gru = tf.contrib.seq2seq, _memory(tf), tf.nn.rnn_cell.GRUCell
    both = s2s.AttentionWrapper(
        gru(2),
        [
            s2s.LuongAttention(2, memory, lengths, scale=True),
            s2s.BahdanauAttention(2, memory, probability_fn=s2s.hardmax),
        ],
        [1, 2],
    )
    plain = s2s.AttentionWrapper(
        gru(2),
        s2s.LuongAttention(2, memory, lengths, score_mask_value=0.0),
        output_attention=False,
        initial_cell_state=memory[:, 1],
        name="plain",
    )
    return [
        [both.output_size, plain.output_size],
        _described(tf, [tf.nn.dynamic_rnn(cell, memory, dtype=tf.float32) for cell in (both, plain)]),
    ]


def attention_checks_its_memory(tf, tmp):
    s2s, (memory, _), gru = tf.contrib.seq2seq, _memory(tf), tf.nn.rnn_cell.GRUCell
    empty = s2s.AttentionWrapper(gru(2), s2s.LuongAttention(2, memory, fed(tf, i32([1, 0]))))
    wide = s2s.AttentionWrapper(gru(2), s2s.LuongAttention(3, memory))
    return [
        run_raises(tf, empty(memory[:, 0], empty.zero_state(2, tf.float32))[0]),
        run_raises(tf, wide.zero_state(3, tf.float32).cell_state),
        raised(tf, lambda: wide(memory[:, 0], wide.zero_state(2, tf.float32))),
        raised(tf, lambda: wide(memory[:, 0], memory[:, 0])),
    ]


@close
def greedy_and_sampled_decoding(tf, tmp):
    s2s, table, start = tf.contrib.seq2seq, _table(tf), fed(tf, i32([0, 1]), [None])
    return _described(
        tf,
        [
            _decode(tf, s2s.GreedyEmbeddingHelper(table, start, 4), None, maximum_iterations=4),
            _decode(
                tf,
                s2s.SampleEmbeddingHelper(lambda ids: tf.gather(table, ids), [0, 1], 2, 2.0, seed=1),
                "sampled",
                output_time_major=True,
            ),
        ],
    )


@close
def scheduled_sampling(tf, tmp):
    s2s, lengths = tf.contrib.seq2seq, fed(tf, i32([4, 3]), [None])
    return _described(
        tf,
        [
            _decode(
                tf,
                s2s.ScheduledEmbeddingTrainingHelper(
                    fed(tf, arr(2, 4, 3)), lengths, _table(tf), 0.5, seed=1, scheduling_seed=2
                ),
                "ids",
            ),
            _decode(
                tf,
                s2s.ScheduledOutputTrainingHelper(
                    fed(tf, arr(4, 2, 2)), lengths, 0.5, True, 3, lambda y: y[:, :2], arr(4, 2, 1)
                ),
                "outputs",
            ),
        ],
    )


@close
def helpers_made_of_functions(tf, tmp):
    s2s, x = tf.contrib.seq2seq, tf.constant(arr(2, 5))
    custom = s2s.CustomHelper(
        lambda: (tf.constant([False, False]), x),
        lambda time, outputs, state: tf.fill([2], time),
        lambda time, outputs, state, sample_ids: (sample_ids >= [0, 2], tf.reshape(outputs, [2, 5]), state),
    )
    inference = s2s.InferenceHelper(
        tf.tanh, [5], tf.float32, fed(tf, arr(2, 5), [None, 5]), lambda sample: sample[:, 0] > 9
    )
    return _described(tf, [_decode(tf, custom, "custom"), _decode(tf, inference, "inference", maximum_iterations=2)])


@close
def beam_search(tf, tmp):
    s2s, start = tf.contrib.seq2seq, fed(tf, arr(2, 2), [None, 2])
    state = s2s.tile_batch(tf.nn.rnn_cell.LSTMStateTuple(start, -start), 3)
    decoder = s2s.BeamSearchDecoder(
        tf.nn.rnn_cell.LSTMCell(2), _table(tf), fed(tf, i32([0, 1]), [None]), 2, state, 3, tf.layers.Dense(5)
    )
    outputs, state, lengths = s2s.dynamic_decode(decoder, maximum_iterations=4)
    return _described(tf, [list(outputs), state, lengths])


@close
def beam_search_with_attention_and_penalties(tf, tmp):
    s2s = tf.contrib.seq2seq
    cell = s2s.AttentionWrapper(
        tf.nn.rnn_cell.BasicRNNCell(2),
        s2s.LuongAttention(2, *s2s.tile_batch(_memory(tf), 3)),
        5,
        alignment_history=True,
    )
    decoder = s2s.BeamSearchDecoder(cell, _table(tf), [0, 1], 3, cell.zero_state(6, tf.float32), 3, None, 0.7, 0.2)
    outputs, state, lengths = s2s.dynamic_decode(decoder, maximum_iterations=4)
    return run_fixed(tf, [list(outputs), state, lengths])


def gather_tree(tf, tmp):
    gather, ids = tf.contrib.seq2seq.gather_tree, fed(tf, np.arange(12, dtype=np.int32).reshape(3, 2, 2))
    parents = i32([[[0, 0], [0, 0]], [[1, 0], [1, 1]], [[1, 1], [0, 1]]])
    return [
        run(tf, [gather(ids, parents, [3, 2], 99), gather(ids, parents, [9, 0], 5)]),
        run_raises(tf, gather(ids, parents + 5, [3, 3], 99)),
    ]


def _ids(tf, count=2):
    return [fed(tf, i32([k, 3 - k]), [None]) for k in range(count)]


def _vectors(tf):
    return [fed(tf, arr(2, 2, seed=k), [None, 2]) for k in range(2)]


@close
def legacy_losses(tf, tmp):
    legacy = tf.contrib.legacy_seq2seq
    given = [fed(tf, arr(2, 4, seed=k)) for k in range(2)], _ids(tf), [fed(tf, f32([1, 0])), fed(tf, f32([0.5, 0]))]
    return [
        run(
            tf,
            [
                legacy.sequence_loss_by_example(*given),
                legacy.sequence_loss_by_example(*given, False),
                legacy.sequence_loss(*given),
                legacy.sequence_loss(*given, True, False),
                legacy.sequence_loss(*given, softmax_loss_function=lambda labels, logits: logits[:, 0]),
            ],
        ),
        raised(tf, lambda: legacy.sequence_loss(given[0][:1], *given[1:])),
    ]


@close
def legacy_models_of_vectors(tf, tmp):
    legacy, xs, cell = tf.contrib.legacy_seq2seq, _vectors(tf), lambda: tf.nn.rnn_cell.BasicRNNCell(2)
    return _described(
        tf,
        [
            legacy.rnn_decoder(xs, xs[1], cell(), lambda previous, step: previous * (step + 1)),
            legacy.basic_rnn_seq2seq(xs, xs, cell()),
            legacy.tied_rnn_seq2seq(xs, xs, cell()),
            legacy.attention_decoder(xs, xs[0], _memory(tf)[0], cell(), 3, 2, initial_state_attention=True),
        ],
    )


@close
def legacy_models_of_ids(tf, tmp):
    legacy, ids, cell = tf.contrib.legacy_seq2seq, _ids(tf), lambda: tf.nn.rnn_cell.BasicRNNCell(2)
    projection = tf.constant(arr(2, 4)), tf.constant(arr(4))
    return _described(
        tf,
        [
            legacy.embedding_rnn_seq2seq(ids, ids, cell(), 4, 5, 2, feed_previous=fed(tf, True)),
            legacy.embedding_rnn_seq2seq(ids, ids, cell(), 4, 4, 2, projection, True, scope="projected"),
            legacy.embedding_tied_rnn_seq2seq(ids, ids, cell(), 4, 2),
            legacy.embedding_attention_seq2seq(
                ids, ids, cell(), 4, 4, 2, output_projection=projection, feed_previous=fed(tf, False)
            ),
        ],
    )


@close
def legacy_buckets(tf, tmp):
    legacy, rc, ids = tf.contrib.legacy_seq2seq, tf.nn.rnn_cell, _ids(tf)
    model = lambda x, y: legacy.embedding_attention_seq2seq(x, y, rc.MultiRNNCell([rc.BasicLSTMCell(2)]), 4, 4, 2)
    return _described(tf, legacy.model_with_buckets(ids, ids, ids, [tf.ones([2])] * 2, [(1, 1), (2, 2)], model))


@close
def crf(tf, tmp):
    crf, scores = tf.contrib.crf, fed(tf, 2 * arr(4, 4, 3), [None, None, 3])
    tags, lengths = (
        fed(tf, i32(np.arange(16).reshape(4, 4) ** 2 // 3 % 3), [None, None]),
        fed(tf, i32([4, 2, 1, 0]), [None]),
    )
    likelihood, transitions = crf.crf_log_likelihood(scores, tags, lengths)
    one = tf.minimum(lengths, 1)
    results = [
        likelihood,
        crf.crf_decode(scores, transitions, lengths),
        crf.crf_log_likelihood(scores[:, :1], tags[:, :1], one, transitions)[0],
        crf.crf_decode(scores[:, :1], transitions, one),
        crf.crf_multitag_sequence_score(scores, scores > -1.5, lengths, transitions),
        tf.gradients(likelihood, scores),
    ]
    path, score = crf.viterbi_decode(arr(5, 3), arr(3, 3, seed=1))
    return [
        [int(tag) for tag in path],
        score,
        [v.name for v in tf.trainable_variables()],
        run_fixed(tf, [results, tf.gradients(likelihood, transitions)]),
    ]
