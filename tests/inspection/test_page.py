"""The page that `Session.explain` makes: its content as any parser sees it, and its behaviour in a browser."""

import collections
import html
import html.parser
import itertools
import json
import linecache
import os
import random
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import graphjit as tf
from graphjit.runtime.explain.layout import lay_out

HOSTILE = '</script></style><!-- <img src=x onerror="window.hacked=1"> \' &amp; ]]> \ud800\x00'
HOSTILE_SHOWN = HOSTILE.replace("\ud800\x00", r"\ud800\x00")


class Page(html.parser.HTMLParser):
    """The elements, the text outside scripts and styles, and the text of each op's card by the op's name."""

    def __init__(self, source):
        super().__init__()
        self.elements, self.pieces, self.cards, self._card, self._in_code = [], [], {}, None, False
        self.feed(source)
        self.text = "".join(self.pieces)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        self._in_code = tag in ("script", "style")
        if tag == "article" and dict(attrs)["data-card"].startswith("o"):
            self._card = len(self.pieces)

    def handle_endtag(self, tag):
        self._in_code = False
        if tag == "article" and self._card is not None:
            self.cards[self.pieces[self._card]], self._card = " ".join(self.pieces[self._card :]), None

    def handle_data(self, data):
        if not self._in_code:
            self.pieces.append(data)

    def count(self, style):
        return sum(attrs.get("class") == style for _, attrs in self.elements)


def mlp(session, fed=True):
    x, labels = tf.placeholder(tf.float32, [None, 20], name="x"), tf.placeholder(tf.int32, [None], name="labels")
    logits = tf.layers.dense(tf.layers.dense(x, 32, tf.nn.relu, name="hidden"), 10, name="logits")
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    tf.argmax(logits, 1, name="prediction")
    feed = {x: np.zeros((7, 20)), labels: np.zeros(7, int)} if fed else None
    return session.explain([loss, tf.train.GradientDescentOptimizer(0.1).minimize(loss)], feed)


def loop_branch_and_call(session):
    x = tf.placeholder(tf.float32, [None, 5, 8])
    outputs, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(16), x, dtype=tf.float32)
    chosen = tf.cond(tf.reduce_mean(outputs) > 0, lambda: tf.exp(state), lambda: state * 2)
    return session.explain(tf.py_func(np.sort, [chosen], tf.float32, name="call") * 2)


def hostile(session):
    name = f"<{HOSTILE}>.py"
    line = "y = tf.exp(x) + tf.string_to_number(tf.constant(HOSTILE.encode(errors='replace')) + text)  # </pre><img>"
    linecache.cache[name] = (1, None, [line], name)
    x, text, v = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.string), tf.Variable(1.0)
    scope = {"tf": tf, "x": x * v, "text": text, "HOSTILE": HOSTILE}
    exec(compile(line, "hostile.py", "exec").replace(co_filename=name), scope)
    y = scope["y"] - tf.reduce_sum(scope["y"])
    tf.no_op()
    for op in session.graph.get_operations():  # the graph itself refuses such names
        op.name += HOSTILE
    return session.explain(y)


def test_every_op_is_computed_fed_kept_folded_or_pruned(session):
    report = mlp(session)
    computed = {name for kernel in report.kernels for name in kernel.ops}
    inputs = ["x", "labels", *[v.op.name for v in tf.global_variables()]]
    names = [op.name for op in session.graph.get_operations()]
    assert sorted([*computed, *inputs, *report.folded, *report.pruned]) == sorted(names)
    assert "prediction" in report.pruned and "hidden/kernel/read" in report.folded
    assert f"\nPruned: {len(report.pruned)} (" in str(report) and f"\nFolded: {len(report.folded)} (" in str(report)


def test_later_ops_do_not_change_an_explanation(session):
    report = session.explain(tf.placeholder(tf.float32, [2]) * 2)
    tf.constant(1, name="later")
    assert report.pruned == [] and "later" not in Page(report.to_html()).cards


def test_the_page_says_why_an_op_has_no_work(session):
    x = tf.placeholder(tf.float32, [None, 4], name="x")
    six = tf.multiply(2.0, 3.0, name="six")
    flat = tf.reshape(x, [tf.multiply(tf.shape(x)[0], 4, name="length")], name="flat")
    measured = tf.shape(tf.tanh(x, name="measured"))
    report = session.explain([tf.exp(flat, name="first") * six + tf.exp(flat, name="second"), measured])
    cards = Page(report.to_html()).cards
    reasons = {"six": "Constant", "length": "Shape arithmetic", "flat": "Alias", "measured": "Value not used"}
    for name, reason in reasons.items():
        assert reason in cards[name]
    assert {"six", "length", "measured"} <= set(report.folded)
    assert re.search("Merged with an equal op.* first ", cards["second"])


def test_a_feed_prunes_what_would_compute_it(session):
    hidden = tf.exp(tf.placeholder(tf.float32, [2], name="x"), name="hidden")
    report = session.explain(hidden * 2, {hidden: [1, 2]})
    assert report.pruned == ["x", "hidden"]
    assert "A feed replaces its value" in Page(report.to_html()).cards["hidden"]


def test_the_content_is_there_without_scripts(session):
    report = mlp(session)
    page = Page(report.to_html())
    assert list(page.cards) == [op.name for op in session.graph.get_operations()]
    assert all(kernel.source in page.text for kernel in report.kernels)
    assert "a kernel has one matrix product" in page.text and page.count("edge refused") == page.count("note") > 0
    assert page.count("box kernel") == len(report.kernels)
    assert [page.count(f"box {kind}") for kind in ("feed", "variable", "update", "fetch")] == [2, 4, 4, 2]
    for detail in ("Relu", "float32[?, 32]", "test_page.py:", "logits = tf.layers.dense("):
        assert detail in page.cards["hidden/Relu"]
    targets = {attrs["data-card"] for _, attrs in page.elements if "data-card" in attrs}
    assert {attrs.get("data-go") or attrs.get("data-id") for _, attrs in page.elements} - {None} <= targets


@pytest.mark.parametrize(("fed", "size"), [(True, "feed0.0*128 = 896 bytes"), (False, "feed0.0*128 bytes")])
def test_sizes_are_in_bytes_where_feeds_give_them(session, fed, size):
    assert size in Page(mlp(session, fed).to_html()).text


def test_loops_and_host_calls_are_drawn(session):
    report = loop_branch_and_call(session)
    page = Page(report.to_html())
    assert [page.count(f"box {kind}") for kind in ("loop", "host", "kernel")] == [1, 1, len(report.kernels)]
    assert "Control flow" in page.cards["rnn/while/Switch"]


def test_steps_with_no_kernels(session):
    v = tf.Variable(tf.random_uniform([3], name="draw"))
    report = session.explain(v.initializer)
    assert not report.kernels and "draw/RandomUniform" not in report.folded
    assert Page(report.to_html()).count("box numpy") > 0
    x = tf.placeholder(tf.float32)
    batch = tf.data.Dataset.range(9).map(lambda n: n * 2).batch(3).make_one_shot_iterator().get_next()
    for fetches, feed in (
        ([], None),
        (x, {x: 1}),
        (v, None),
        (tf.constant("a"), None),
        (tf.no_op(), None),
        (batch, {}),
    ):
        assert "kernel" in Page(session.explain(fetches, feed).to_html()).text


def test_the_simulated_gpu_shows_its_own_sources(monkeypatch):
    monkeypatch.setenv("GRAPHJIT_DEVICE", "cudasim")
    with tf.Session() as session:
        report = mlp(session)
        text = Page(report.to_html()).text
    assert report.kernels and all(kernel.source in text for kernel in report.kernels)


def test_users_text_stays_text(session):
    source = hostile(session).to_html()
    page = Page(source)
    tags = collections.Counter(tag for tag, _ in page.elements)
    assert source.isascii() and "\x00" not in source and "<!--" not in source
    assert (tags["script"], tags["img"]) == (1, 0)
    assert not any(key.startswith("on") or key == "src" for _, attrs in page.elements for key in attrs)
    assert all(name.endswith(HOSTILE_SHOWN) for name in page.cards)
    assert f"<{HOSTILE_SHOWN}>.py:1" in page.cards["Exp" + HOSTILE_SHOWN] and "# </pre><img>" in page.text


def test_a_notebook_gets_the_page_in_a_sandbox(session):
    report = hostile(session)
    ((tag, attrs),) = Page(report._repr_html_()).elements
    assert (tag, attrs["sandbox"], attrs["srcdoc"]) == ("iframe", "allow-scripts", report.to_html())


def test_a_deep_graph_needs_no_recursion(session):
    y = tf.placeholder(tf.float32, [3])
    for _ in range(1200):
        y = tf.identity(y)
    report = session.explain(tf.group(y))
    assert len(report.folded) == 1201 and "1,201 folded" in report.to_html()


def test_importing_graphjit_leaves_the_page_out():
    code = "import sys, graphjit; assert not any('explain.diagram' in name for name in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("seed", range(5))
def test_a_layout_keeps_boxes_apart_and_edges_out_of_them(seed):
    rng = random.Random(seed)
    sizes = [(rng.randint(20, 200), rng.randint(20, 200)) for _ in range(40)]
    edges = rng.sample(list(itertools.combinations(range(40), 2)), 70)
    layout = lay_out(sizes, edges, (10, 30))
    boxes = [(x, y, x + width, y + height) for (x, y), (width, height) in zip(layout.corners, sizes)]

    def meet(a, b):
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    assert not any(meet(a, b) for a, b in itertools.combinations(boxes, 2))
    for (source, target), route in zip(edges, layout.routes):
        assert (route.points[0][1], route.points[-1][1]) == (boxes[source][3], boxes[target][1])
        for (x0, y0), (x1, y1) in itertools.pairwise(route.points):
            assert y0 <= y1 and not any(meet((min(x0, x1), y0, max(x0, x1), y1), box) for box in boxes)


# In a browser

WATCHER = """<script>
const problems = [];
addEventListener("error", (event) => problems.push(event.message ?? "a resource failed"), true);
addEventListener("securitypolicyviolation", (event) => problems.push(`blocked ${event.blockedURI}`));
console.error = console.warn = (message) => problems.push(String(message));
</script>"""

DRIVER = """<script>
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
const click = (element) => element.dispatchEvent(new MouseEvent("click", {bubbles: true}));
const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
const heading = () => one("#details h2")?.textContent;
const place = (element) => element.getBoundingClientRect();
const inside = (a, b) =>
  a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
function find(query) {
  press("/");
  document.activeElement.value = query;
  document.activeElement.dispatchEvent(new Event("input"));
  return all("#found button").map((button) => button.firstChild.data);
}
function misplaced() {
  const shapes = all(".box > rect, .op > rect, .note rect").map((shape) => [shape.parentNode, place(shape)]);
  const wrong = [];
  shapes.sort(([, a], [, b]) => a.top - b.top).forEach(([owner, a], k) => {
    for (let next = k + 1; next < shapes.length && shapes[next][1].top < a.bottom - 0.5; next++) {
      const [other, b] = shapes[next];
      const meet = a.left < b.right - 0.5 && b.left < a.right - 0.5;
      if (owner.contains(other) ? !inside(b, a) : meet) wrong.push([owner.textContent, other.textContent]);
    }
    for (const label of all(":scope > text", owner)) if (!inside(place(label), a)) wrong.push(label.textContent);
  });
  return wrong;
}
addEventListener("load", () => setTimeout(() => {
  let result = {};
  try { result = {misplaced: misplaced(), ...(() => { STEPS })()}; } catch (error) { problems.push(error.stack); }
  const requests = performance.getEntriesByType("resource").map((entry) => entry.name);
  document.body.replaceChildren(Object.assign(document.createElement("output"), {
    textContent: JSON.stringify({...result, problems, requests}),
  }));
}));
</script>"""


@pytest.fixture
def browse(tmp_path):
    """Runs JavaScript in a report's page, checks what holds for every page, and gives what the script returns."""
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if browser is None:
        pytest.skip("there is no Chromium or Chrome on PATH")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--window-size=1300,900", "--virtual-time-budget=2000", "--enable-logging=stderr", "--dump-dom"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def run(report, steps):
        path = tmp_path / "page.html"
        path.write_text(report.to_html().replace("<head>", "<head>" + WATCHER, 1) + DRIVER.replace("STEPS", steps))
        done = subprocess.run([browser, *flags, path.as_uri()], capture_output=True, encoding="utf-8", timeout=120)
        output = re.search("<output>(.*)</output>", done.stdout)
        assert output and ":CONSOLE" not in done.stderr, done.stderr
        result = json.loads(html.unescape(output[1]))
        assert [result.pop(key, []) for key in ("problems", "requests", "misplaced")] == [[], [], []]
        return result

    return run


def test_selection_search_keys_and_themes(session, browse):
    report = mlp(session)
    steps = """
      const seen = {}, width = () => place(one("#world")).width;
      click(one(".kernel > .frame"));
      seen.source = one("#details pre").textContent;
      click(one("#details [data-go]"));
      seen.link = [heading(), one(".op.selected text").textContent];
      click(one(".note"));
      seen.refusal = one("#details .refusal span").textContent === one(".note .why").textContent;
      seen.found = [find("HIDDEN/relu")[0], find("no such op"), find("argmax")];
      press("Enter");
      seen.pruned = one("#details .tag").textContent;
      press("Escape");
      press("n");
      seen.first = heading();
      const before = width();
      press("+");
      seen.zoomed = width() > before;
      const left = place(one("#world")).left;
      press("ArrowRight");
      seen.panned = place(one("#world")).left < left;
      press("0");
      seen.fits = inside(place(one("#world")), place(one("#canvas")));
      press("Escape");
      seen.selected = all(".selected").length;
      const colour = () => getComputedStyle(document.body).backgroundColor, old = colour();
      click(one("#theme"));
      seen.themed = colour() !== old;
      return seen;"""
    assert browse(report, steps) == {
        "source": report.kernels[0].source,
        "link": ["hidden/MatMul", "hidden/MatMul"],
        "found": ["hidden/Relu", [], ["prediction"]],
        "pruned": "ArgMax · pruned",
        "first": "x:0",
        "selected": 0,
        **dict.fromkeys(["refusal", "zoomed", "panned", "fits", "themed"], True),
    }


def test_a_loop_holds_its_kernels(session, browse):
    assert browse(loop_branch_and_call(session), "return {inner: all('.loop .kernel').length};")["inner"] > 1


def test_hostile_names_stay_text_when_found_and_selected(session, browse):
    steps = """
      all("#world [data-id], #lists [data-go]").forEach(click);
      const [name] = find("exp</scr" + "ipt>");
      press("Enter");
      return {name, heading: heading(), images: all("img").length, hacked: "hacked" in window};"""
    name = "Exp" + HOSTILE_SHOWN
    assert browse(hostile(session), steps) == {"name": name, "heading": name, "images": 0, "hacked": False}


def test_two_thousand_ops(session, browse):
    y = tf.placeholder(tf.float32, [None, 300])
    for number in range(60):
        y = tf.layers.dense(y, 300, tf.tanh, name=f"layer{number}")
    report = session.explain(tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(y)))
    assert len(session.graph.get_operations()) >= 2000 and len(report.to_html()) < 6_000_000
    steps = """
      const many = find("layer").length;
      press("Escape");
      press("0");
      const fits = inside(place(one("#world")), place(one("#canvas")));
      find("layer47/Tanh");
      press("Enter");
      const op = place(one(".op.selected"));
      return {many, fits, heading: heading(), readable: op.height > 12 && inside(op, place(one("#canvas")))};"""
    assert browse(report, steps) == {"many": 100, "fits": True, "heading": "layer47/Tanh", "readable": True}
