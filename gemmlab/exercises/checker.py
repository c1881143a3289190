"""Judge an attempt in a child process, so that nothing it does can hurt the caller."""

import codecs
import linecache
import os
import pickle
import re
import runpy
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from numba.core.errors import NumbaError

from gemmlab.exercises import exercise
from gemmlab.exercises.exercise import Attempt, Mistake
from gemmlab.exercises.verdict import Verdict
from gemmlab.measure.guard import Outcome, doing, run_guarded

MOST_ERROR_CHARACTERS = 1200
UNDEFINED = "Check the spelling, and that the file or the notebook imports that name."
RESAVE = "Save it as UTF-8."
TRAVELLED = "your code"  # the file name that a function has in the checker's process


def check(
    name: str,
    attempt: Attempt | str | os.PathLike[str],
    *,
    seconds: float | None = None,
) -> Verdict:
    """Judge a function, or a file that defines it, as an answer to an exercise.

    For an exercise in CUDA, pass the source as text, or a file that holds it.
    The verdict displays itself, and is true if the attempt passed. An attempt is stopped
    after `seconds`, by default the exercise's own limit.
    """
    task = exercise.find(name)
    if isinstance(attempt, str) and not attempt.strip():
        return Verdict(name, "The answer is empty.", "Begin with the starter.")
    if _is_utf_16(attempt):
        return Verdict(name, "The file is in UTF-16.", RESAVE)
    load: Callable[[], object]
    if exercise.is_cuda(name):
        file, load = TRAVELLED, partial(str, _cuda_source(attempt))
    elif isinstance(attempt, str | os.PathLike):
        file = str(_existing(attempt).resolve())
        load = partial(function_in, file, task.function)
    elif callable(attempt):
        # The function travels without its source, which for a cell exists only here.
        file, lines = TRAVELLED, linecache.getlines(_file_of(attempt))
        load = partial(_unpack, attempt, lines)
    else:
        raise TypeError(f"pass the function itself or a file's name, not {attempt!r}")

    try:
        job = partial(_judge, name, load, file)
        outcome = run_guarded(job, task.seconds if seconds is None else seconds)
    except (TypeError, pickle.PicklingError) as error:
        problem = f"Your function cannot be sent to the checker's process: {error}."
        return Verdict(name, problem, "Let it use only its arguments, and imports.")
    verdict = _after_failure(name, outcome) if outcome.failure else outcome.value
    return replace(verdict, printed=outcome.printed)


def _existing(file: str | os.PathLike[str]) -> Path:
    if not Path(file).is_file():
        raise FileNotFoundError(f"there is no file {os.fspath(file)}")
    return Path(file)


def _is_utf_16(attempt: object) -> bool:
    """As PowerShell's `>` writes a file. Neither Python nor NVIDIA's compiler reads it."""
    if not (isinstance(attempt, str | os.PathLike) and os.path.isfile(attempt)):
        return False
    with open(attempt, "rb") as stream:
        return stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _cuda_source(attempt: object) -> str:
    if isinstance(attempt, str) and ("{" in attempt or "\n" in attempt):
        return attempt
    if not isinstance(attempt, str | os.PathLike):
        raise TypeError(f"pass the kernel's source or a file's name, not {attempt!r}")
    return _existing(attempt).read_text(encoding="utf-8-sig", errors="replace")


def _judge(name: str, load: Callable[[], object], file: str) -> Verdict:
    try:
        scores = exercise.find(name).judge(load())
    except Mistake as mistake:
        return Verdict(name, str(mistake), mistake.hint, mistake.wrong)
    except Exception as error:
        return Verdict(name, *_explain(error, file))
    for score in scores:
        if not score.met:
            problem = "The result is right, but it misses a goal."
            return Verdict(name, problem, score.hint, scores=scores)
    return Verdict(name, scores=scores)


def function_in(file: str, function: str) -> Attempt:
    if _is_utf_16(file):
        raise Mistake(f"{Path(file).name} is in UTF-16.", RESAVE)
    doing("while its file was being imported")
    attempt: Attempt | None = runpy.run_path(file, run_name="attempt").get(function)
    if not callable(attempt):
        raise Mistake(
            f"The file defines no function called {function}.",
            f"In {Path(file).name}, keep the name that the starter gave it.",
        )
    doing("")
    return attempt


def _unpack(attempt: Attempt, lines: list[str]) -> Attempt:
    source = getattr(attempt, "py_func", attempt)
    if hasattr(source, "__code__"):
        source.__code__ = source.__code__.replace(co_filename=TRAVELLED)
        linecache.cache[TRAVELLED] = (0, None, lines, TRAVELLED)
    return attempt


def _file_of(attempt: Attempt) -> str:
    code = getattr(getattr(attempt, "py_func", attempt), "__code__", None)
    return code.co_filename if code else ""


def _explain(error: Exception, file: str) -> tuple[str, str]:
    """An exception, placed at the reader's own line and not deep in a library."""
    message = str(error).strip()[:MOST_ERROR_CHARACTERS]
    if isinstance(error, NumbaError):
        return _explain_numba(str(error))
    frames = traceback.extract_tb(error.__traceback__)
    own = [f"line {f.lineno}, `{f.line}`" for f in frames if f.filename == file]
    where = f" at {own[-1]}" if own else ""
    hint = ""
    if isinstance(error, NameError):
        hint = UNDEFINED
    elif re.search("out of (bounds|range)|not (be )?broadcast|broadcastable", message):
        hint = "The sides differ, and a block at an edge is smaller than the others."
    return f"It raised {type(error).__name__}{where}: {message}", hint


def _explain_numba(report: str) -> tuple[str, str]:
    """Numba's cause and the reader's line, without the overloads listed between them."""
    cause = re.split(r"There are \d+ candidate|During: |File \"", report)[0]
    cause = re.sub(r"Failed in nopython.*|\n(?=\n)", "", cause).strip()
    place = re.search(r'File "([^"]*)", line (\d+):', report)
    where = f" at line {place[2]} of {Path(place[1]).name}" if place else ""
    if "NameError" in cause:
        hint = UNDEFINED
    elif "Cannot determine Numba type of <class 'function'>" in cause:
        hint = (
            "Compiled code can call only compiled code. Put @njit() on that function."
        )
    elif "Unsupported array index type float" in report:
        hint = "An index must be an integer. Divide with //, since / gives a float."
    else:
        hint = (
            "Numba compiles loops, numbers and most NumPy calls, but not all of Python."
        )
    return f"Numba could not compile it{where}:\n{cause[:MOST_ERROR_CHARACTERS]}", hint


def _after_failure(name: str, outcome: Outcome) -> Verdict:
    when = f" {outcome.doing}" if outcome.doing else ""
    problem, hint = {
        "hung": (
            f"It was still running after {outcome.detail}{when}, and was stopped.",
            "Look for a loop whose counter never reaches its end.",
        ),
        "crashed": (
            f"It crashed its process ({outcome.detail}){when}.",
            exercise.find(name).crash_hint,
        ),
        "raised": (f"It stopped{when} with {outcome.detail}.", ""),
    }[outcome.failure]
    return Verdict(name, problem, hint)
