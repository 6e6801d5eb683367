"""Runs the conformance cases on a backend and compares with recorded TensorFlow 1.14 results."""

import argparse
import gc
import importlib
import importlib.util
import json
import math
import multiprocessing
import os
import re
import shutil
import sys
import tempfile
import traceback

import numpy as np

HERE = os.path.dirname(os.path.abspath(__file__))
ON_WINDOWS = sys.platform == "win32"
# (rtol, atol). Python floats mostly come out of float32 protobuf fields.
TOLERANCE = {"float16": (2e-3, 1e-3), "float32": (5e-5, 5e-6), "float64": (1e-10, 1e-12), "float": (5e-5, 5e-6)}
TOLERANCE.update(complex64=TOLERANCE["float32"], complex128=TOLERANCE["float64"])


def encode_item(x):
    if isinstance(x, bytes):
        return "b:" + x.decode("latin-1")
    if isinstance(x, str):
        return "s:" + x
    if isinstance(x, float) and not math.isfinite(x):
        return repr(x)
    if isinstance(x, (bool, int, float)):
        return x
    raise TypeError("cannot record an element of type " + type(x).__name__)


def encode(x):
    """Turns a case's result into JSON that keeps container types, dtypes and shapes."""
    if isinstance(x, (np.ndarray, np.generic)):
        flat = np.asarray(x).ravel()
        if x.dtype.kind == "c":  # as pairs of parts
            flat = flat.view(flat.real.dtype)
        elif x.dtype.name == "bfloat16":
            flat = flat.astype(np.float32)
        items = flat.tolist()
        if flat.dtype == np.float32:
            items = [float("%.9g" % v) for v in items]  # nine digits identify a float32
        return {
            "type": "ndarray" if isinstance(x, np.ndarray) else "numpy scalar",
            "dtype": x.dtype.name,
            "shape": list(x.shape),
            "values": [encode_item(v) for v in items],
        }
    if x is None:
        return {"type": "None", "values": []}
    for kind in (bool, int, float, str, bytes):
        if isinstance(x, kind):
            return {"type": kind.__name__, "values": [encode_item(kind(x))]}
    if isinstance(x, dict):
        keys = sorted(x, key=str)
        return {"type": type(x).__name__, "keys": [str(k) for k in keys], "items": [encode(x[k]) for k in keys]}
    if isinstance(x, (list, tuple)):
        return {"type": type(x).__name__, "items": [encode(v) for v in x]}
    raise TypeError("cannot record a result of type " + type(x).__name__)


def difference(got, want, tolerance, path="result"):
    """Describes the first difference between two encoded results, or returns None."""
    for field in ("type", "dtype", "shape", "keys"):
        if got.get(field) != want.get(field):
            return "%s: %s is %s, expected %s" % (path, field, got.get(field), want.get(field))
    if "items" in want:
        if len(got["items"]) != len(want["items"]):
            return "%s: %d items, expected %d" % (path, len(got["items"]), len(want["items"]))
        for key, g, w in zip(want.get("keys") or range(len(want["items"])), got["items"], want["items"]):
            found = difference(g, w, tolerance, "%s[%r]" % (path, key))
            if found:
                return found
        return None
    rtol, atol = tolerance or TOLERANCE.get(want.get("dtype", want["type"]), (0, 0))
    for i, (g, w) in enumerate(zip(got["values"], want["values"])):
        if isinstance(g, float) and isinstance(w, float):
            same = abs(g - w) <= atol + rtol * abs(w)
        else:
            same = g == w  # integers, strings, and NaN and infinities (kept as text)
        if not same:
            return "%s%s: %r, expected %r" % (path, " element %d" % i if want.get("shape") else "", g, w)
    return None


def import_backend(name):
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")  # TensorFlow 2 has tf.layers only through tf_keras
    tf = importlib.import_module(name)
    if name == "tensorflow" and not tf.__version__.startswith("1."):
        tf = tf.compat.v1
        tf.disable_v2_behavior()
    return tf


def load_area(root, area):
    # Loaded by path: areas called `math` and `random` must not hide the standard modules.
    spec = importlib.util.spec_from_file_location("cases_" + area, os.path.join(root, "cases", area + ".py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def area_names(root):
    return sorted(f[:-3] for f in os.listdir(os.path.join(root, "cases")) if f.endswith(".py"))


def read_results(path):
    if not os.path.exists(path):
        return {}
    with open(path) as f:
        return json.load(f)


def results_path(root, area, windows=False):
    return os.path.join(root, "expected", "windows" if windows else "", area + ".json")


def recorded_results(root, area):
    """Linux's. On Windows, what TensorFlow gives there takes their place where it has been recorded."""
    results = read_results(results_path(root, area))
    if ON_WINDOWS:
        results.update(read_results(results_path(root, area, windows=True)))
    return results


def case_names(root, area):
    with open(os.path.join(root, "cases", area + ".py"), encoding="utf-8") as f:
        return re.findall(r"^def ([a-z]\w*)\(tf, tmp\):", f.read(), re.M)


def describe(error):
    return "%s: %s" % (type(error).__name__, " ".join(str(error).split())[:240])


def run_case(tf, root, area, name, tmp):
    """Runs one case in a fresh Graph. Returns its encoded result and its own tolerance, if it has one."""
    case = getattr(load_area(root, area), name)
    with tf.Graph().as_default():
        return {"value": encode(case(tf, tmp)), "tolerance": getattr(case, "tolerance", None)}


def serve(pipe, backend, root, verbose):
    if not verbose:
        quiet = os.open(os.devnull, os.O_WRONLY)
        os.dup2(quiet, 1)
        os.dup2(quiet, 2)
    try:
        tf = import_backend(backend)
    except Exception as error:
        pipe.send(describe(error))
        return
    pipe.send(None)
    for area, name, tmp in iter(pipe.recv, None):
        os.chdir(tmp)
        try:
            reply = run_case(tf, root, area, name, tmp)
        except Exception as error:
            traceback.print_exc()
            reply = {"error": "raised " + describe(error)}
        os.chdir(root)
        gc.collect(1)
        pipe.send(reply)


class Worker:
    """Runs cases in a child process, which is replaced after a crash or a hang."""

    def __init__(self, args):
        self.args, self.process = args, None

    def start(self):
        context = multiprocessing.get_context("spawn")
        self.pipe, other = context.Pipe()
        arguments = (other, self.args.backend, self.args.cases, self.args.verbose)
        self.process = context.Process(target=serve, args=arguments)
        self.process.start()
        other.close()
        try:
            problem = self.pipe.recv() if self.pipe.poll(max(self.args.timeout, 120)) else "timed out"
        except EOFError:
            problem = "the process died"
        if problem:
            self.stop()
            sys.exit("cannot import backend %s: %s" % (self.args.backend, problem))

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.join()
            self.process = None

    def run(self, area, name):
        if not self.process:
            self.start()
        tmp = tempfile.mkdtemp()
        try:
            self.pipe.send((area, name, os.path.realpath(tmp)))
            if self.pipe.poll(self.args.timeout):
                return self.pipe.recv()
            problem = "no answer after %g s" % self.args.timeout
        except (EOFError, OSError):
            self.process.join(5)
            problem = "crashed the process (exit code %s)" % self.process.exitcode
        finally:
            shutil.rmtree(tmp, ignore_errors=True)  # on Windows, a file that the case left open is in the way
        self.stop()
        return {"error": problem}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="area", help="an area, or area.case (default: all)")
    parser.add_argument("--backend", required=True, help="importable module, such as tensorflow or graphjit")
    parser.add_argument("--cases", default=HERE, metavar="DIR", help="folder that holds cases/, expected/ and files/")
    parser.add_argument("--record", action="store_true", help="write expected/<area>.json instead of comparing")
    parser.add_argument("--timeout", type=float, default=120, help="seconds allowed for one case")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the backend's output and tracebacks")
    args = parser.parse_args()
    args.cases = root = os.path.abspath(args.cases)
    if not os.path.isdir(os.path.join(root, "cases")):
        parser.error("no cases/ folder in " + root)
    known = area_names(root)
    plan = []
    for choice in args.areas or known:
        area, _, only = choice.partition(".")
        if area not in known or (only and only not in case_names(root, area)):
            parser.error("unknown area or case %s (areas: %s)" % (choice, " ".join(known)))
        plan.append((area, [only] if only else case_names(root, area)))

    worker, passed, failed = Worker(args), 0, 0
    try:
        for area, names in plan:
            path = results_path(root, area, ON_WINDOWS)
            expected = read_results(path) if args.record else recorded_results(root, area)
            for name in names:
                reply = worker.run(area, name)
                if "error" in reply:
                    problem = reply["error"]
                elif args.record:
                    problem, expected[name] = None, reply["value"]
                elif name not in expected:
                    problem = "no recorded result"
                else:
                    problem = difference(reply["value"], expected[name], reply["tolerance"])
                if problem:
                    failed += 1
                    print("FAIL %s.%s: %s" % (area, name, problem[:400]), flush=True)
                else:
                    passed += 1
            if args.record:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                lines = [
                    '"%s": %s' % (n, json.dumps(expected[n], separators=(",", ":")))
                    for n in case_names(root, area)
                    if n in expected
                ]
                with open(path, "w", newline="\n") as f:
                    f.write("{\n" + ",\n".join(lines) + "\n}\n")
    finally:
        worker.stop()
    print("%d passed, %d failed" % (passed, failed))
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
