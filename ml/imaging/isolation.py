"""Run decoders in a child process, where a crash, a hang or a hunger for memory harms no one.

Children are kept and reused, one for each concurrent caller, and end when their parent does. They
are plain subprocesses because a Celery worker may not start `multiprocessing` ones.
"""

import os
import resource
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import ParamSpec, TypeVar

from ml.imaging import limits
from ml.imaging.scan import UnreadableFile

IDLE_CHILDREN = 2
# Each thread of these libraries reserves address space, which is what the memory cap counts.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _Child:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
                # Decoders print what they read, which can identify the patient.
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.connection.close()


_idle: list[_Child] = []
os.register_at_fork(after_in_child=_idle.clear)


def isolated(
    function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Call a module-level function in a child, and return or raise what it does."""
    child = _take_child()
    try:
        child.connection.send((os.getcwd(), function, args, kwargs))  # noqa: PTH109
        if not child.connection.poll(limits.DECODER_SECONDS):
            raise UnreadableFile(
                f"This file took more than the limit of {limits.DECODER_SECONDS} seconds to decode."
            )
        result, error = child.connection.recv()
    except (EOFError, ConnectionError):
        child.stop()
        raise UnreadableFile("This file is damaged: it crashed the decoder.") from None
    except BaseException:
        child.stop()
        raise
    if len(_idle) < IDLE_CHILDREN:
        _idle.append(child)
    else:
        child.stop()
    if error:
        raise error
    return result


def _take_child() -> _Child:
    with suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.stop()
        return child
    return _Child()


def _serve(connection: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would hold the image.
    with suppress(ValueError):  # Refused on macOS, or where the cap is already lower.
        resource.setrlimit(resource.RLIMIT_AS, (limits.DECODER_BYTES, limits.DECODER_BYTES))
    while True:
        try:
            folder, function, args, kwargs = connection.recv()
        except EOFError:
            return
        try:
            os.chdir(folder)
            connection.send((function(*args, **kwargs), None))
        except Exception as error:
            connection.send((None, error))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
