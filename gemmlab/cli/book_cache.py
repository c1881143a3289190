"""Keep each chapter's outputs between builds, in a checked file of its own.

Jupyter Book's cache cannot tell when it is damaged, is not safe for two builds at
once, and remembers a passing warning for ever. So each build gets a new one, filled
from these files.
"""

import sys
from pathlib import Path

import nbformat
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn

from gemmlab import cache_files
from gemmlab.book.sphinx_extension import fingerprint


class KeptOutputs:
    def __init__(self, folder: Path, builds_cache: Path) -> None:
        self._folder = folder
        self._stamp = fingerprint()
        self._cache = get_cache(builds_cache / self._stamp)  # where the build looks

    def restore(self, chapter: Path) -> None:
        try:
            kept = cache_files.read(self._file(chapter.stem), self._stamp.encode())
        except cache_files.Damaged as damage:
            print(f"{damage}; running the chapter again", file=sys.stderr)
            return
        if kept is not None:
            notebook = nbformat.reads(kept.decode(), as_version=4)  # type: ignore[no-untyped-call]
            bundle = CacheBundleIn(notebook, str(chapter))
            self._cache.cache_notebook_bundle(
                bundle, check_validity=False, overwrite=True
            )

    def keep(self, number: int) -> None:
        """Keep what the build has just cached as `number`, unless it holds a warning."""
        bundle = self._cache.get_cache_bundle(number)
        outputs = (output for cell in bundle.nb.cells for output in cell.outputs)
        if any(output.get("name") == "stderr" for output in outputs):
            return
        file = self._file(Path(bundle.record.uri).stem)
        text = nbformat.writes(bundle.nb)  # type: ignore[no-untyped-call]
        try:
            if self._folder.is_file():
                self._folder.unlink()
            self._folder.mkdir(exist_ok=True)
            cache_files.write(file, self._stamp.encode(), text.encode())
        except OSError as error:
            problem = f"cannot write {file} ({error.strerror})"
            print(f"{problem}, so the next build runs it again", file=sys.stderr)

    def _file(self, name: str) -> Path:
        return self._folder / f"{name}.outputs"
