"""Starts MPI jobs in a network namespace of their own, since mpiexec listens on every interface that it can see."""

import functools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runtime import children

# Brings the namespace's loopback up without `ip`, which may not be installed, and becomes the command.
_INSIDE = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x41))
os.execv(sys.argv[1], sys.argv[1:])
"""
MPIEXEC = str(Path(sys.executable).with_name("mpiexec"))


@functools.cache
def _isolation():
    for flags in ("-n", "-rn") if shutil.which("unshare") else ():
        prefix = ["unshare", flags, sys.executable, "-c", _INSIDE]
        if not subprocess.run([*prefix, sys.executable, "-c", ""], capture_output=True).returncode:
            return prefix
    return None


def isolated(*command, timeout=100, **variables):
    if not os.path.exists(MPIEXEC) or _isolation() is None:
        reason = "needs the mpi extra's mpiexec, and network namespaces (unshare -n) to keep it on loopback"
        (pytest.fail if os.environ.get("GRAPHJIT_TEST_NEEDS_MPI") else pytest.skip)(reason)
    environment = children.environment(UCX_TLS="self,sm", HYDRA_LAUNCHER="fork", HYDRA_IFACE="lo", **variables)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*_isolation(), *command], env=environment, start_new_session=True, **pipes) as process:
        try:
            output = process.communicate(timeout=timeout)
        except BaseException:
            os.killpg(process.pid, signal.SIGTERM)  # mpiexec then ends its ranks
            raise
    return subprocess.CompletedProcess(command, process.returncode, *output)


def launch(ranks, *arguments, **options):
    """Runs `python -m graphjit ARGUMENTS` on each rank."""
    flags = ["-launcher", "fork", "-iface", "lo", "-localhost", "127.0.0.1", "-n", str(ranks)]
    return isolated(MPIEXEC, *flags, sys.executable, "-m", "graphjit", *map(str, arguments), **options)
