"""Everything that depends on the operating system or the processor, each with a portable fallback."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import platform
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from graphjit.kernels import cgroups
from graphjit.kernels.cpu.ir import I32, I64, Function, Value

_FORK_PATIENCE = 60  # seconds; a lock may be held by a loop that never ends
_sharers = [1, 1]
_core_quota = functools.cache(cgroups.core_quota)
# On Windows, `platform` would name the machine's processor even where it emulates another for this process.
_PROCESSOR = sysconfig.get_platform().removeprefix("win-") if sys.platform == "win32" else platform.machine()
IS_X86, IS_ARM = _PROCESSOR in ("x86_64", "amd64"), _PROCESSOR in ("aarch64", "arm64")
# The C function that gives the rest of a time slice to another thread.
YIELD_FUNCTION = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


def allowed_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    cores = set(range(os.cpu_count() or 1))
    # The affinity that Windows reports covers one group of 64 cores, though threads may run on all the groups.
    if sys.platform == "win32" and len(cores) <= 64:
        import psutil

        return set(psutil.Process().cpu_affinity())
    return cores


def share_cores(on_these_cores: int, on_this_host: int) -> None:
    """Says how many processes of one job, this one included, run there."""
    _sharers[:] = on_these_cores, on_this_host


def usable_cores() -> int:
    """Threads beyond a container's quota would spin it away, and then all be throttled."""
    cores, quota = len(allowed_cores()) // _sharers[0], _core_quota()
    return max(min(cores, quota // _sharers[1] if quota else cores), 1)


@functools.cache
def memory_bytes() -> int:
    """The most that the process could have. Systems grant more, and then kill the process that touches it."""
    if sys.platform == "linux":  # psutil would add its import to every program's first step
        memory, swap = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), 0
        with contextlib.suppress(OSError, IndexError):
            swap = int(Path("/proc/meminfo").read_text().partition("SwapTotal:")[2].split()[0]) << 10
        return cgroups.usable_bytes(memory, swap)
    import psutil

    return psutil.virtual_memory().total  # the swap files of Windows and macOS have no fixed size


def is_trusted(status: os.stat_result) -> bool:
    """Whether only this user or the administrator can have written the file. Windows keeps user folders private."""
    return not hasattr(os, "geteuid") or status.st_uid in (os.geteuid(), 0) and not status.st_mode & 0o022


def user_cache_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local")
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Caches"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def after_fork(action: Callable[[], None]) -> None:
    """Runs `action` in each forked child, on systems that fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


def hold_over_fork(locks: Callable[[], Sequence[Any]]) -> None:
    """A fork waits for these reentrant locks, so that the child finds nothing that they guard half done."""
    # Its own hook takes a lock that the holders of ours may need, and the hook that is registered last runs first.
    importlib.import_module("concurrent.futures.thread")
    forking = threading.local()

    def acquire() -> None:
        forking.held = [lock for lock in locks() if lock.acquire(timeout=_FORK_PATIENCE)]

    def release() -> None:
        for lock in vars(forking).pop("held", ()):
            lock.release()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=acquire, after_in_parent=release, after_in_child=release)


def emit_clock(function: Function) -> Value:
    """Reads the clock behind `time.perf_counter_ns`, in ticks that `clock_nanoseconds` converts."""
    reading = function.allocate(I64, 2)
    if sys.platform == "win32":
        function.call("QueryPerformanceCounter", I32, reading)
        return reading.load(I64)
    clock = getattr(time, "CLOCK_UPTIME_RAW", time.CLOCK_MONOTONIC)
    function.call("clock_gettime", I32, function.constant(I32, clock), reading)
    return reading.load(I64) * 10**9 + reading.offset(I64, 1).load(I64)


def clock_nanoseconds(ticks: int) -> int:
    return round(ticks * time.get_clock_info("perf_counter").resolution * 1e9) if sys.platform == "win32" else ticks


def clock_ticks(seconds: float) -> int:
    return round(seconds / time.get_clock_info("perf_counter").resolution if sys.platform == "win32" else seconds * 1e9)


def emit_spin_hint(function: Function) -> None:
    if IS_X86:
        function.call_void("llvm.x86.sse2.pause")
    else:  # ARM's own hint, `yield`, takes no time on most cores
        emit_code_barrier(function)


def emit_code_barrier(function: Function) -> None:
    """Before a call of code that another thread has loaded. On ARM, an acquiring load orders data, but not code."""
    if IS_ARM:
        function.call_void("llvm.aarch64.isb", function.constant(I32, 15))


def emit_flush_subnormals(function: Function) -> Callable[[], None]:
    """Makes the thread treat subnormal floats as zero where TensorFlow does; they can be 100 times slower.

    Gives a function that emits the return to the mode from before.
    """
    if IS_ARM:
        control = function.call("llvm.aarch64.get.fpcr", I64)
        function.call_void("llvm.aarch64.set.fpcr", control | 1 << 24)
        return lambda: function.call_void("llvm.aarch64.set.fpcr", control)
    if not IS_X86:
        return lambda: None
    before, mode = function.allocate(I32), function.allocate(I32)
    function.call_void("llvm.x86.sse.stmxcsr", before)
    mode.store(before.load(I32) | 0x8040)
    function.call_void("llvm.x86.sse.ldmxcsr", mode)
    return lambda: function.call_void("llvm.x86.sse.ldmxcsr", before)
