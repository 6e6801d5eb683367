"""The native programs of regular expressions give what RE2 gives."""

import random

import numpy as np
import pytest

import graphjit as tf
from graphjit.ops.strings import patterns

ATOMS = [
    *"aabbcK .é{}],-", r"\d", r"\W", r"\s", r"\n", r"\.", r"\x61", r"\x{e9}", r"\pL", r"\P{Lu}",
    "[a-c]", "[^ab]", "[]a]", r"[^]\d]", "[[:upper:]é]", "[a[]", "[+-[:alpha:]]",
    "^", "$", r"\b", r"\B", r"\A", r"\z", r"\C", r"\Qa+\E", r"\141",
]  # fmt: skip
REPEATS = [
    *[""] * 12,
    "*",
    "+",
    "?",
    "*?",
    "+?",
    "??",
    "{2}",
    "{0}",
    "{1,}",
    "{2,}?",
    "{0,2}",
    "{1,3}?",
    "{,2}",
    "{01}",
]
PIECES = [x.encode() for x in "aaabbbcAk\N{KELVIN SIGN} \n1_éÉ語😀{],."]
DAMAGE = [b"\xff", b"\xc3", b"\x80", b"\xe0\x80\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xf0\x9f"]


def random_pattern(dice, depth=0):
    def atom():
        if depth < 2 and dice.random() < 0.3:
            return f"({dice.choice(['', '', '?:', f'?P<g{dice.getrandbits(30)}>'])}{random_pattern(dice, depth + 1)})"
        return dice.choice(ATOMS)

    options = ["".join(atom() + dice.choice(REPEATS) for _ in range(dice.choice([0, 1, 1, 2, 2, 3]))) for _ in range(3)]
    flags = "" if depth else dice.choice(["", "", "", "(?i)", "(?ms)", "(?U)"])
    return flags + "|".join(options[: dice.choice([1, 1, 2, 3])])


def random_texts(dice):
    choices = [PIECES] * 10 + [PIECES[:6]] * 10 + [PIECES + DAMAGE] * 4
    return [b"".join(dice.choices(pieces, k=dice.randrange(7))) for pieces in choices]


@pytest.mark.parametrize("count", [200, pytest.param(4000, marks=pytest.mark.slow)])
def test_random_patterns_match_and_replace_as_in_re2(session, monkeypatch, count):
    texts, pattern, rewrite = (tf.placeholder(tf.string, shape) for shape in ([None], [], []))
    results = [tf.regex_replace(texts, pattern, rewrite, everywhere) for everywhere in (True, False)]
    results.append(tf.strings.regex_full_match(texts, pattern))
    dice, translated = random.Random(count), 0
    for _ in range(count):
        feeds = {texts: random_texts(dice), pattern: random_pattern(dice)}
        feeds[rewrite] = dice.choice(["", "#", r"<\0>", r"\2,\1;", "long " * 9])
        try:
            found = session.run(results, feeds)
        except tf.errors.InvalidArgumentError:
            continue
        translated += patterns._program(feeds[pattern].encode(), None) is not None
        with monkeypatch.context() as patch:
            patch.setattr(patterns, "_are_many", lambda texts: False)
            expected = session.run(results, feeds)
        assert [x.tolist() for x in found] == [x.tolist() for x in expected], feeds
    assert translated > count // 3


@pytest.mark.parametrize("pattern", ["(a+)+b", "(a|aa)*b", "((((a))))*b"])
def test_a_long_text_that_nearly_matches_takes_no_exponential_time(session, pattern):
    texts = tf.placeholder_with_default([b"a" * 200000, b"a" * 200000 + b"b"], [2])
    replaced, matches = session.run(
        [tf.regex_replace(texts, pattern, r"\4"), tf.strings.regex_full_match(texts, pattern)]
    )
    assert np.vectorize(len)(replaced).tolist() == [200000, pattern.startswith("((")]
    assert matches.tolist() == [False, True]
