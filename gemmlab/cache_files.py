"""Files of results that can be made again: written whole, and checked when read.

A file is three parts, with a newline between them: a stamp of all that the result
depends on, a checksum, and the result.
"""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

from gemmlab.files import write_whole


class Damaged(Exception):
    """What is there is not what was written."""


def read(path: Path, stamp: bytes) -> bytes | None:
    """The result, or None if there is none with this stamp. Damage is cleared away."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
        raise Damaged(f"{path} is damaged")
    try:
        parts = path.read_bytes().split(b"\n", 2)
    except OSError:
        return None
    if len(parts) < 3 or parts[1] != digest(parts[2]):
        with suppress(OSError):
            path.unlink()
        raise Damaged(f"{path} is damaged")
    return parts[2] if parts[0] == stamp else None


def write(path: Path, stamp: bytes, result: bytes) -> None:
    write_whole(path, b"\n".join([stamp, digest(result), result]))


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest()[:24].encode()
