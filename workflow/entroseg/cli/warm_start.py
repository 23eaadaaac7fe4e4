"""Short jobs without the wait for imports: each command is forked from one warm process.

The rules still spell ordinary commands. Where `ADDRESS` is in the environment, the command hands
its arguments, folder, environment and streams to that process, and waits for the exit status.
"""

import gc
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

ADDRESS = "ENTROSEG_WARM_START"

_STREAMS = (0, 1, 2)
# The libraries read these as they load. No job that is forked has more than one thread.
_THREADS = ("NUMBA", "OMP", "OPENBLAS", "MKL")
_LONGEST_ADDRESS = 100


@contextmanager
def warm_process(modules: Sequence[str]) -> Iterator[None]:
    """For the commands that start meanwhile. It imports `modules` while the run is planned."""
    # Only its owner can enter the folder, and so reach the socket.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        if len(address := os.fsencode(f"{folder}/jobs")) > _LONGEST_ADDRESS:
            yield
            return
        listener.bind(address)
        listener.listen()
        command = [sys.executable, "-P", "-m", __name__, str(listener.fileno()), *modules]
        one_thread = {f"{name}_NUM_THREADS": "1" for name in _THREADS}
        environment = os.environ | one_thread | {"OPENCV_FOR_THREADS_NUM": "1"}
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], env=environment
        ):
            listener.close()
            os.environ[ADDRESS] = os.fsdecode(address)
            try:
                yield
            finally:
                del os.environ[ADDRESS]


def hand_over(arguments: Sequence[str]) -> int | None:
    """The command's exit status, or None if no warm process takes it."""
    address = os.environ.pop(ADDRESS)
    if os.environ.get("OMP_NUM_THREADS", "1") != "1":  # Snakemake gives a job's threads there.
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(address)
            socket.send_fds(connection, [b"\n"], _STREAMS)
            request = [list(arguments), str(Path.cwd()), dict(os.environ)]
            connection.sendall(json.dumps(request).encode() + b"\n")
            if not connection.recv(1):
                return None
        except OSError:
            return None
        if status := connection.recv(1):
            return status[0]
    print("Error: The job was killed, perhaps for its memory.", file=sys.stderr)
    return 1


def _serve(listener: socket.socket, modules: Sequence[str]) -> None:
    """Until standard input closes, as it does however the launcher ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    command, jobs = _warmed(modules), set[int]()
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        with listener.accept()[0] as connection:
            if not (job := os.fork()):
                listener.close()
                _run(connection, command)
        jobs = {each for each in (*jobs, job) if not os.waitpid(each, os.WNOHANG)[0]}
    for job in jobs:
        os.waitpid(job, 0)


def _warmed(modules: Sequence[str]) -> Callable[..., object]:
    for module in modules:
        import_module(module)
    import_module("entroseg.compiled.kernel").start_runtime()
    gc.freeze()  # A collection would touch, and so copy, every page in each fork.
    return import_module("entroseg.cli").main


def _run(connection: socket.socket, command: Callable[..., object]) -> NoReturn:
    """In the fork. It says that it has begun, and then how it ended."""
    status = 1
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for own, given in zip(_STREAMS, socket.recv_fds(connection, 1, 3)[1], strict=True):
            os.dup2(given, own)
        arguments, folder, environment = json.loads(connection.makefile("rb").readline())
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        connection.sendall(b"\n")
        threading.Thread(target=_end_with, args=[connection], daemon=True).start()
        command(arguments, prog_name="entroseg")
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else int(end.code is not None)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            connection.sendall(bytes([status % 256]))
        os._exit(status)


def _end_with(connection: socket.socket) -> None:
    """Killing the command that waits kills the job."""
    with suppress(OSError):
        connection.recv(1)
    os._exit(1)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
    os._exit(0)
