"""tf.contrib's hyperparameters, vocabularies, data sets and private paths."""

import functools
import os

import numpy as np

from kit import (
    raised,
    submodule,
)


def hparams_parse_and_keep_their_types(tf, tmp):
    h = tf.contrib.training.HParams(rate=0.1, layers=2, sizes=[1, 2], name="a", on=True, unset=None, pair=(1.0, 2.0))
    seen = [
        str(h),
        repr(h),
        h.parse("rate=1e-3, layers = 4,sizes=[3, 4,5],name=b c,on=false,pair=[1]").values(),
        h.parse("on=1,name=").values(),
    ]
    h.add_hparam("f", {"k": 1})
    h.set_hparam("rate", 2)
    h.set_hparam("unset", "now")
    h.layers, h.extra = 9, 1
    seen += [
        h.to_json(sort_keys=True),
        h.get("rate", 1),
        h.get("gone", 3),
        h.get("sizes", [0]),
        "rate" in h,
        "extra" in h,
    ]
    h.del_hparam("f")
    h.del_hparam("gone")
    seen += [h.parse_json('{"sizes": [7], "on": true}').override_from_dict({"name": "z"}).values(), hasattr(h, "f")]
    seen.append(tf.contrib.training.parse_values("a[1]=2,a[0]=3,b.c=x,d=1", {"a": int, "b.c": str}, True))
    texts = (
        "gone=1",
        "layers=1.5",
        "layers=1,layers=2",
        "sizes=1",
        "rate=[1]",
        "sizes[0]=1",
        "sizes[0]=[1]",
        "on=yes",
        "=1",
        "sizes=[1",
        "",
    )
    values = (
        ("layers", 1.5),
        ("layers", True),
        ("on", 1),
        ("name", 1),
        ("rate", "1"),
        ("gone", 1),
        ("sizes", (1,)),
        ("rate", None),
    )
    return (
        seen,
        [raised(tf, lambda: h.parse(t)) for t in texts],
        [raised(tf, lambda: h.set_hparam(*v)) for v in values],
        [raised(tf, lambda: h.add_hparam(*v)) for v in (("rate", 1), ("values", 1), ("empty", []))],
        raised(tf, lambda: h.get("layers", "x")),
    )


def vocabularies(tf, tmp):
    pre, path = tf.contrib.learn.preprocessing, os.path.join(tmp, "vocab")
    texts, seen = (
        ["the cat's well-fed, the dog isn't", "NASAProbe HelloWorld the dog 3.5 café", "a a a b b dog dog", ""],
        [],
    )
    for processor in (
        pre.VocabularyProcessor(5),
        pre.VocabularyProcessor(8, min_frequency=1),
        pre.VocabularyProcessor(3, tokenizer_fn=list),
    ):
        rows = list(processor.fit_transform(texts))
        processor.save(path)
        restored = pre.VocabularyProcessor.restore(path)
        seen.append(
            [
                rows,
                len(restored.vocabulary_),
                restored.vocabulary_._mapping,
                list(restored.reverse(rows)),
                list(restored.transform(["dog new"])),
            ]
        )
    vocabulary = pre.CategoricalVocabulary()
    for word, count in (("x", 5), (3, 2), ("y", 2), ("z", 1)):
        vocabulary.add(word, count)
    vocabulary.trim(1, 5)
    rows = list(pre.ByteProcessor(4).fit_transform(["ab", "abcde"]))
    return seen, vocabulary._reverse_mapping, vocabulary.get("new"), rows, list(pre.ByteProcessor(4).reverse(rows))


def csv_data_sets(tf, tmp):
    base, path = tf.contrib.learn.datasets.base, os.path.join(tmp, "rows.csv")
    with open(path, "w") as file:
        file.write("2,2,0\n1.5,2,1\n3,4,0\n")
    return (
        base.load_csv_with_header(path, np.int64, np.float32),
        base.load_csv_without_header(path, np.float64, np.float32, 0),
        base.Datasets._fields,
        base.maybe_download("rows.csv", tmp, "file:///absent") == path,
        tf.contrib.learn.ModeKeys.INFER,
    )


def private_paths(tf, tmp):
    slim, at = tf.contrib.slim, functools.partial(submodule, tf)
    return [
        at("contrib.layers.python.layers.layers").conv2d is slim.conv2d,
        at("contrib.layers.python.layers").batch_norm is slim.batch_norm,
        at("contrib.layers.python.layers").layers.flatten is slim.flatten,
        at("contrib.layers.python.layers.utils").last_dimension(tf.TensorShape([1, 2])),
        at("contrib.layers.python.layers.initializers").xavier_initializer is slim.xavier_initializer,
        at("contrib.layers.python.layers.regularizers").l2_regularizer is slim.l2_regularizer,
        at("contrib.framework.python.ops.arg_scope").add_arg_scope is slim.add_arg_scope,
        at("contrib.framework.python.ops").arg_scope is slim.arg_scope,
        at("contrib.framework.python.ops.variables").model_variable is slim.model_variable,
        at("contrib.slim.python.slim.learning") is slim.learning,
        at("contrib.slim.python.slim.nets.resnet_v1") is at("contrib.slim.nets").resnet_v1,
        at("contrib.training.python.training.hparam").HParams is tf.contrib.training.HParams,
        at("contrib.learn.python.learn.datasets.base").Dataset._fields,
        at("contrib.learn.python.learn.datasets.mnist").DataSet.__name__,
        at("contrib.learn.python.learn.estimators.model_fn").ModeKeys.EVAL,
        tf.contrib.framework.nest.flatten([[1], 2]),
        tf.contrib.framework.get_name_scope(),
        tf.contrib.framework.is_tensor(1),
        tf.contrib.framework.smart_cond(True, lambda: 1, lambda: 2),
        tf.contrib.framework.sort is tf.sort,
    ]
