"""The files in which Linux describes the machine. Any of them may be missing."""

from contextlib import suppress
from pathlib import Path


def text_of(path: Path) -> str:
    """Its text, or nothing."""
    with suppress(OSError):
        return path.read_text().strip()
    return ""
