"""Keep Numba's machine code between processes, and never use stale or damaged code.

Numba's own `cache=True` fails at import when no folder is writable, and does not
notice when a function that was compiled in from another file has changed.
"""

import os
import pickle
import re
import sys
import warnings
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.serialize import dumps

from gemmlab import cache_files
from gemmlab.cache_files import digest

# A file for our warnings, which would fail a build of the book if a chapter showed them.
LOG_VARIABLE = "GEMMLAB_CACHE_LOG"
ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^\s*from (gemmlab[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


class DiskCache(NullCache):
    """Numba's cache interface, with one checksummed file for each signature."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        return self._inner.load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            self._inner.save_overload(signature, result)
        except OSError as error:
            _warn_once(f"cannot save compiled code ({error.strerror})")

    @cached_property
    def _inner(self) -> Any:
        try:
            inner: Any = FunctionCache(self._function)
        except RuntimeError:
            _warn_once("found no writable folder for compiled code")
            return NullCache()
        inner._cache_file = _Files(Path(inner.cache_path), self._function)
        return inner


class _Files:
    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self._folder = folder
        self._name = f"{function.__module__}.{function.__name__}"
        sources = sorted(sources_behind(Path(function.__code__.co_filename)))
        self._stamp = digest(b"".join(path.read_bytes() for path in sources))

    def load(self, key: object) -> Any:
        try:
            code = cache_files.read(self._path(key), self._stamp)
        except cache_files.Damaged as damage:
            _warn(f"{damage}; compiling it again")
            return None
        return None if code is None else pickle.loads(code)

    def save(self, key: object, data: object) -> None:
        cache_files.write(self._path(key), self._stamp, dumps(data))

    def _path(self, key: Any) -> Path:
        signature, processor, _bytecode = key  # the stamp covers the bytecode
        variant = repr((signature, processor, numba.__version__, sys.version))
        return self._folder / f"{self._name}.{digest(variant.encode()).decode()}.nbc"


def sources_behind(start: Path) -> set[Path]:
    """A source file, and every file of the package that it imports, however far."""
    seen, waiting = set(), [start]
    while waiting:
        if (path := waiting.pop()) not in seen and path.is_file():
            seen.add(path)
            for module, names in _IMPORT.findall(path.read_bytes()):
                place = ROOT.joinpath(*module.decode().split("."))
                waiting.append(place.with_suffix(".py"))
                waiting += [
                    place / f"{n}.py" for n in re.findall(r"\w+", names.decode())
                ]
    return seen


@cache
def _warn_once(problem: str) -> None:
    remedy = "so every process compiles it again. Set NUMBA_CACHE_DIR to keep it."
    _warn(f"gemmlab {problem}, {remedy}")


def _warn(message: str) -> None:
    if log := os.environ.get(LOG_VARIABLE):
        with open(log, "a", encoding="utf-8", errors="replace") as stream:
            print(message, file=stream)
    else:
        warnings.warn(message, stacklevel=3)
