"""Input pipelines alone: a step fetches the next batch. None prefetches, which would hide work between the steps."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from .layers import Program


def _scratch_file() -> str:
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return os.path.join(folder, "data")


def _text_file(rows: list[str]) -> str:
    path = _scratch_file()
    with open(path, "w") as file:
        file.writelines(row + "\n" for row in rows)
    return path


def records(images: np.ndarray, batch: int) -> Program:
    path, side = _scratch_file(), images.shape[1]
    with tf.io.TFRecordWriter(path) as writer:
        for number, image in enumerate(images):
            example = tf.train.Example()
            example.features.feature["image"].bytes_list.value.append(image.tobytes())
            example.features.feature["label"].int64_list.value.append(number % 10)
            writer.write(example.SerializeToString())

    def prepare(record: Any) -> tuple[Any, Any]:
        features = {"image": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)}
        parsed = tf.parse_single_example(record, features)
        image = tf.cast(tf.reshape(tf.decode_raw(parsed["image"], tf.uint8), [side, side, 3]), tf.float32)
        image = tf.random_crop(image, [side - side // 4, side - side // 4, 3], seed=1)
        image = tf.image.per_image_standardization(tf.image.random_flip_left_right(image, seed=2))
        return image, tf.cast(parsed["label"], tf.int32)

    batches = tf.data.TFRecordDataset(path).repeat().map(prepare).batch(batch)
    return [], list(tf.data.make_one_shot_iterator(batches).get_next())


def lines(text: list[str], vocabulary: list[str], batch: int) -> Program:
    entries = tf.lookup.KeyValueTensorInitializer(vocabulary, np.arange(1, len(vocabulary) + 1, dtype=np.int64))
    table = tf.lookup.StaticHashTable(entries, 0)
    sentences = tf.data.TextLineDataset(_text_file(text)).repeat().map(lambda line: tf.string_split([line]).values)
    ids = sentences.map(lambda words: (tf.cast(table.lookup(words), tf.int32), tf.size(words)))
    iterator = tf.data.make_initializable_iterator(ids.padded_batch(batch, ([None], [])))
    tf.add_to_collection(tf.GraphKeys.LOCAL_INIT_OP, iterator.initializer)
    return [], list(iterator.get_next())
