"""Feeds damaged text and records to the parsers that are native code. `parsing.py` does so for Examples."""

import struct
from pathlib import Path

import graphjit as tf
from graphjit.formats import records
from graphjit.formats.checksums import masked_crc32c
from tests.foreign.mutants import INTEGERS
from tests.foreign.parsing import _fed_strings, damage_bytes
from tests.foreign.trials import refusals


def text_fields(random):
    def results(x):
        numbers = [tf.string_to_number(x, dtype) for dtype in (tf.float32, tf.int64)]
        tokens = tf.string_split([x], ",", False), tf.strings.split([x], maxsplit=2), tf.strings.split([x], "ab")
        return [tf.decode_csv([x, x], [[0.0], [""], [0]]), *numbers, tokens]

    run, wholes = _fed_strings(results), [b'1.5,"a""b",', b"-12.5e-30", b" 9223372036854775807", b"a b,,ab abab "]

    def trial():
        number = random.randrange(len(wholes))
        with refusals(tf.errors.InvalidArgumentError):
            run(number, damage_bytes(random, wholes[number]))

    return trial


def coded_texts(random):
    """Long enough for a regular expression to run as a program."""

    def results(x):
        found = tf.regex_replace(x, r"(\pL+)\b|[^a]$", r"<\1>"), tf.strings.regex_full_match(x, r"(?s).*é+.?")
        return [found, tf.decode_base64(x), tf.encode_base64(x), tf.strings.unicode_decode(x, "UTF-8")]

    text = "a é語 😀".encode() * 30
    run, wholes = _fed_strings(results), [text, b"QUJD-_8=", text, text]

    def trial():
        number = random.randrange(len(wholes))
        with refusals(tf.errors.InvalidArgumentError):
            run(number, damage_bytes(random, wholes[number]))

    return trial


def short_records(random):
    """Enough of them for native code to take over."""
    items = [b"%d" % number for number in range(2000)]
    whole = b"".join(map(records.frame, items))

    def trial():
        length, found = struct.pack("<q", random.choice(INTEGERS)), []
        claim = length + struct.pack("<I", masked_crc32c(length)) + b"?" * 20
        Path("short").write_bytes(random.choice([damage_bytes(random, whole), whole + claim]))
        with refusals(tf.errors.DataLossError, "short"):
            found.extend(tf.io.tf_record_iterator("short"))
        assert found == items[: len(found)]

    return trial


READERS = [text_fields, coded_texts, short_records]
