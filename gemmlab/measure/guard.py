"""The one guard: run code that may crash or hang in a child process, and survive it."""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import cloudpickle

from gemmlab.files import write_whole

MOST_PRINTED_BYTES = 2000
_FOLDER_VARIABLE = "GEMMLAB_GUARD_FOLDER"
_CHILD = """
import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
from gemmlab.measure.guard import _serve
_serve()
"""


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    failure: str = ""  # "", "hung", "crashed" or "raised"
    detail: str = ""  # the signal, or the exception
    doing: str = ""  # what the child last told `doing`
    printed: str = ""  # the end of its output


def run_guarded(job: Callable[[], object], seconds: float) -> Outcome:
    """Run `job()` in a new interpreter. It guards against accidents, not against malice."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "job").write_bytes(cloudpickle.dumps((job, seconds)))
        status, printed = _run_child(folder, seconds)
        doing = (
            (folder / "doing").read_text("utf-8") if (folder / "doing").exists() else ""
        )
        if (folder / "result").exists():
            value, error = pickle.loads((folder / "result").read_bytes())
            return Outcome(value, "raised" if error else "", error, doing, printed)
    if status is None:
        return Outcome(None, "hung", f"{seconds:g} seconds", doing, printed)
    return Outcome(None, "crashed", _cause(status), doing, printed)


def doing(activity: str) -> None:
    """Note what a guarded job is about to do, in case it does not live to say."""
    if folder := os.environ.get(_FOLDER_VARIABLE):
        Path(folder, "doing").write_text(activity, "utf-8")


def _run_child(folder: Path, seconds: float) -> tuple[int | None, str]:
    child = subprocess.Popen(
        [sys.executable, "-u", "-c", _CHILD],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {_FOLDER_VARIABLE: str(folder), "PYTHONIOENCODING": "utf-8"},
        start_new_session=True,
    )
    assert child.stdin and child.stdout
    tail: deque[int] = deque(maxlen=MOST_PRINTED_BYTES)
    reader = threading.Thread(target=_drain, args=(child.stdout, tail), daemon=True)
    reader.start()
    status = None
    try:
        with suppress(BrokenPipeError), child.stdin:
            child.stdin.write(pickle.dumps(sys.path))
        with suppress(subprocess.TimeoutExpired):
            status = child.wait(seconds)
    finally:  # also on Ctrl-C, and with any process that the job started
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
        child.kill()
        child.wait()
        reader.join(1)
    return status, bytes(tail).decode(errors="replace")


def _cause(status: int) -> str:
    names = {number.value: number.name for number in signal.Signals}
    return (
        names.get(-status, f"signal {-status}")
        if status < 0
        else f"exit status {status}"
    )


def _drain(pipe: IO[bytes], tail: deque[int]) -> None:
    with pipe:
        while chunk := os.read(pipe.fileno(), 1 << 16):
            tail.extend(chunk[-MOST_PRINTED_BYTES:])


def _serve() -> None:
    folder = Path(os.environ[_FOLDER_VARIABLE])
    try:
        job, seconds = pickle.loads((folder / "job").read_bytes())
        # If the parent dies, nobody else will stop an endless loop.
        faulthandler.dump_traceback_later(seconds + 10, exit=True)
        result = pickle.dumps((job(), ""))
    except BaseException as problem:
        result = pickle.dumps((None, f"{type(problem).__name__}: {problem}"))
    write_whole(folder / "result", result)
    os._exit(0)  # without waiting for any thread that the job left running
