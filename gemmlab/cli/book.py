"""`gemmlab book`"""

import re
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from tqdm import tqdm

from gemmlab.book.notebooks import REPOSITORY, is_notebook
from gemmlab.book.settings import CACHE_VARIABLE, ONLY_VARIABLE, REPOSITORY_VARIABLE
from gemmlab.cli import CommandError
from gemmlab.cli.book_cache import KeptOutputs
from gemmlab.cli.options import writing
from gemmlab.cli.project import (
    book_root,
    chapter_files,
    find_chapter,
    kernel_environment,
)
from gemmlab.jit.disk_cache import LOG_VARIABLE

_JUPYTER_BOOK = [
    sys.executable,
    "-u",
    "-c",
    "from jupyter_book.cli.main import main; main()",
]
_STRICT = ["--warningiserror", "--nitpick", "--keep-going"]
_NEWS = re.compile(
    r"([\w-]+)\.md: (?:(Executing notebook)|Executed notebook in ([\d.]+)|Using cached)"
)
_CACHED = re.compile(r"Cached executed notebook: ID=(\d+)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def main(parser: ArgumentParser, argv: list[str]) -> int:
    parser.add_argument(
        "chapter", nargs="?", help="run only this one, such as five-loops"
    )
    parser.add_argument(
        "--repository", metavar="OWNER/NAME", help="on GitHub, for the links to Colab"
    )
    options = parser.parse_args(argv)
    name, repository = options.chapter, options.repository
    if repository is not None and not REPOSITORY.fullmatch(repository):
        parser.error(f"--repository must look like OWNER/NAME, not {repository!r}")
    root = book_root()
    only = None if name is None else find_chapter(root, name)
    target = root / "_build" / ("html" if only is None else f"preview-{only.stem}")
    build(root, target, only, repository)
    page = only.relative_to(root).with_suffix(".html") if only else "index.html"
    print(f"Open {(target / page).as_uri()}")
    return 0


def build(root: Path, target: Path, only: Path | None, repository: str | None) -> None:
    """Write every page afresh, and replace `target` only if there was no warning."""
    chapters = [only] if only else list(filter(is_notebook, chapter_files(root)))
    with writing(target.parent):
        target.parent.mkdir(exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix="unfinished-", dir=target.parent)
    with scratch as name:
        staging = Path(name)
        cache, notes = staging / "cache", staging / "notes"
        environment = kernel_environment() | {
            CACHE_VARIABLE: str(cache),
            LOG_VARIABLE: str(notes),
            REPOSITORY_VARIABLE: repository or "",
        }
        if only:
            environment[ONLY_VARIABLE] = (
                only.relative_to(root).with_suffix("").as_posix()
            )
        kept = KeptOutputs(root / "_build" / "cache", cache)
        for chapter in chapters:
            kept.restore(chapter)
        command = [*_JUPYTER_BOOK, "build", str(root), "--path-output", name, *_STRICT]
        try:
            _run(command, environment, len(chapters), kept)
        finally:
            _show_each_line_once(notes)
        with writing(target):
            if target.exists():
                target.rename(staging / "replaced")
            (staging / "_build" / "html").rename(target)


def _show_each_line_once(notes: Path) -> None:
    if notes.exists():
        sys.stderr.writelines(dict.fromkeys(notes.read_text("utf-8").splitlines(True)))


def _run(
    command: list[str], environment: dict[str, str], chapters: int, kept: KeptOutputs
) -> None:
    print(
        "Each chapter is run, and times this machine: leave it otherwise idle.",
        flush=True,
    )
    log = []
    with (
        tqdm(total=chapters, unit="chapter", leave=False, disable=None) as bar,
        subprocess.Popen(
            command,
            env=environment | {"PYTHONIOENCODING": "utf-8"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        for line in process.stdout or ():
            log.append(_COLOUR.sub("", line))
            if cached := _CACHED.search(log[-1]):
                kept.keep(int(cached[1]))
            if news := _NEWS.search(log[-1]):
                chapter, running, seconds = news.groups()
                bar.set_description(
                    f"running {chapter}" if running else "writing pages"
                )
                if not running:
                    outcome = (
                        f"ran in {float(seconds):.0f} s" if seconds else "unchanged"
                    )
                    bar.write(f"  {chapter}: {outcome}")
                    bar.update()
                    sys.stdout.flush()
    if process.returncode:
        sys.stderr.writelines(log)
        raise CommandError("the build failed, as shown above; no page was replaced")
