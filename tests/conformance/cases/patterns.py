"""RE2's syntax and its rules for replacing."""

from kit import run, run_raises

TEXTS = ["", "abc", "Ünï Straße ÄÖ", "αβγ 漢字 x", "a\nb\n", "aaa<b><c>", "K\u212a", b"a\xff\xc3b", "x\x0by\x0c"]
PATTERNS = [
    r"\p{Greek}+", r"\p{Han}|\P{L}", r"(?i)ü|k", r"a(?i)B", r"(?U)<.+>", r"(?s)a.b", r"(?m)^", r"$", r"\s", r"\b", r"a*", r"", r".",
    r"[[:^alpha:]]", r"\C", r"a{,2}", r"(?P<first>a)|b", r"[^\d\pL]", r"\x{6f22}", r"\Q<b>\E", r"^a|c\z", r"|a",
]  # fmt: skip


def _texts(tf):
    return tf.placeholder_with_default([tf.compat.as_bytes(text) for text in TEXTS], [None])


def replacing_and_matching(tf, tmp):
    x = _texts(tf)
    return run(tf, {
        pattern: [tf.regex_replace(x, pattern, r"[\0]"), tf.regex_replace(x, tf.constant(pattern), "-", False), tf.strings.regex_full_match(x, ".*(?:%s).*" % pattern)]
        for pattern in PATTERNS
    })  # fmt: skip


def groups_in_a_rewrite(tf, tmp):
    return run(tf, [tf.regex_replace(_texts(tf), "(a)|(b)", rewrite, everywhere) for rewrite in (r"\2\1", r"\\\10", r"\3", r"x\ny", "x\\") for everywhere in (True, False)])


def what_only_python_has_is_refused(tf, tmp):
    return [run_raises(tf, tf.regex_replace(_texts(tf), pattern, "")) for pattern in (r"(?=a)", r"(a)\1", r"a++", r"\Z", "(")]


def nested_repeats_end(tf, tmp):
    return run(tf, tf.strings.regex_full_match("a" * 200, "(a+)+b"))
