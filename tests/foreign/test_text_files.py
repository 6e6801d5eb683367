"""Text as editors save it. Lines and ids are those that TensorFlow 1.14 gives for the same bytes."""

import codecs
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf
from graphjit.library.contrib.learn.datasets.base import load_csv_with_header
from tests.conformance.kit import drain

FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "UTF-16": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "blank last line": lambda text: (text + "\n").replace("\n", "\r\n").encode(),
    "no last line end": lambda text: text[:-1].encode(),
}
CSV = '1,"a, ""b"""\n2,c\n'


def saved(form, text):
    Path("file").write_bytes(FORMS[form](text))
    return "file"


@pytest.mark.parametrize(
    ("form", "from_dataset", "from_reader"),
    [
        ("CRLF", [b"a", b"b"], None),
        ("CR", [b"ab"], [b"a\rb"]),
        ("BOM", [b"\xef\xbb\xbfa", b"b"], None),
        ("UTF-16", [b"\xff\xfea\0\0", b"\0b\0\0", b"\0"], [b"\xff\xfea\0\r\0", b"\0b\0\r\0", b"\0"]),
        ("blank last line", [b"a", b"b", b""], None),
        ("no last line end", [b"a", b"b"], None),
    ],
)
def test_lines(session, form, from_dataset, from_reader):
    path, queue = saved(form, "a\nb\n"), tf.FIFOQueue(1, tf.string, [])
    assert drain(tf, session, tf.data.TextLineDataset(path).make_one_shot_iterator().get_next()) == from_dataset
    session.run(queue.enqueue(path))
    session.run(queue.close())
    assert drain(tf, session, tf.TextLineReader().read(queue)[1]) == (from_reader or from_dataset)


def csv_rows(session, form):
    rows = tf.data.TextLineDataset(saved(form, CSV)).map(lambda line: tuple(tf.decode_csv(line, [[0], [""]])))
    return drain(tf, session, rows.make_one_shot_iterator().get_next())


def ids(session, form, keys=(1, 2)):
    keys = tf.constant(np.array(keys))
    table = tf.contrib.lookup.index_table_from_file(saved(form, "1\n2\n"), key_dtype=keys.dtype)
    session.run(tf.tables_initializer())
    return session.run(table.lookup(keys)).tolist()


@pytest.mark.parametrize("form", ["CRLF", "no last line end"])
def test_quoted_fields_and_vocabularies(session, form):
    assert csv_rows(session, form) == [(1, b'a, "b"'), (2, b"c")]
    assert ids(session, form) == [0, 1]


def test_a_byte_order_mark_is_part_of_a_vocabularys_first_word(session):
    assert ids(session, "BOM", ["1", "2"]) == [-1, 1]


@pytest.mark.parametrize("read", [csv_rows, ids])
@pytest.mark.parametrize(
    ("form", "cause"), [("BOM", "byte order mark"), ("UTF-16", "UTF-16"), ("blank last line", "blank line|is empty")]
)
def test_what_tensorflow_refuses_is_explained(session, read, form, cause):
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        read(session, form)


def test_a_file_that_is_decoded_must_be_in_utf_8():
    with pytest.raises(tf.errors.DataLossError, match="file file.*save the file as UTF-8"):
        tf.train.import_meta_graph(saved("UTF-16", 'graph_def { node { name: "a" op: "NoOp" } }'))
    with pytest.raises(ValueError, match="^file .*save the file as UTF-8"):
        load_csv_with_header(saved("UTF-16", "1,1\n2,0\n"), int, float)


@pytest.mark.parametrize("form", [form for form in FORMS if form != "UTF-16"])
def test_files_that_are_decoded_may_have_any_other_form(form):
    tf.train.import_meta_graph(saved(form, 'graph_def {\nnode { name: "a" op: "NoOp" }\n}\n'))
    assert [op.name for op in tf.get_default_graph().get_operations()] == ["a"]
    data, target = load_csv_with_header(saved(form, '2,1,x\n"0.5",1\n2,0\n'), int, float)
    assert data.tolist() == [[0.5], [2]] and target.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("2;1\n", "Line 1 of file.*numbers of rows"), ("2,1\n1,0\n \n2,n/a\n", "Line 4 of file.*n/a"),
     ("2,1\n1,0\n2,3,0\n", "Line 3 of file.*3 cells"), ("", "Line 1 of file")],
)  # fmt: skip
def test_a_bad_line_of_a_data_set_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        load_csv_with_header(saved("CRLF", text), int, float)
