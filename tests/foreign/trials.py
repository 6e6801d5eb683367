"""Runs trials under caps on time and memory, and keeps one example of each kind of fault."""

import contextlib
import os
import resource
import signal
import traceback

import graphjit as tf

MEMORY = 2**30  # bytes of address space, beyond what the process has when the trials start
SECONDS = 2  # of processor time, for one trial


class Fault(BaseException):
    """Not an Exception, so that the code under test cannot turn it into an error of its own."""


def _out_of_time(signal_number, frame):
    raise Fault("it takes too long")


def cap_memory():
    with open("/proc/self/statm") as file:
        used = int(file.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + MEMORY, resource.RLIM_INFINITY))


def _place(error):
    """The innermost line of graphjit, or of an op if one is on the way."""
    root = os.path.dirname(tf.__file__)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(root)]
    frames = [frame for frame in frames if frame.filename.startswith(os.path.join(root, "ops"))] or frames
    return f"{os.path.relpath(frames[-1].filename, root)}:{frames[-1].lineno}" if frames else ""


class Trials:
    def __init__(self, seconds=SECONDS):
        self.count, self.faults, self._seconds = 0, {}, seconds
        signal.signal(signal.SIGVTALRM, _out_of_time)

    @contextlib.contextmanager
    def attempt(self, subject, details):
        """Whatever leaves the block is a fault."""
        self.count += 1
        signal.setitimer(signal.ITIMER_VIRTUAL, self._seconds, 0.1)  # again, if a finalizer swallows the first
        try:
            try:
                yield
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except (Exception, Fault) as error:
            place = _place(error)
            kind = type(error).__name__, place, "" if place.startswith("ops") else subject
            self.faults.setdefault(kind, f"{subject} {place} {kind[0]}: {str(error)[:120]!r} <- {details}"[:420])


@contextlib.contextmanager
def refusals(classes, *words):
    """Swallows an error of these classes whose message has one of the words."""
    try:
        yield
    except classes as error:
        if words and not any(word in str(error) for word in words):
            raise
