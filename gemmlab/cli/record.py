"""`gemmlab record`"""

from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from gemmlab.bench import gpu_subjects, ptx_subjects, recorder
from gemmlab.bench.recording import Entry
from gemmlab.cli import CommandError
from gemmlab.cli.options import writing
from gemmlab.cuda.device import NoDevice
from gemmlab.files import check_writable, write_json


def main(parser: ArgumentParser, argv: list[str]) -> int:
    subjects = gpu_subjects.subjects() + ptx_subjects.subjects()
    names = list(dict.fromkeys(subject.name for subject in subjects))
    add = parser.add_argument
    add("file", nargs="?", type=Path, default="recording.json", help="%(default)s")
    add("--only", nargs="+", choices=names, metavar="NAME", help=", ".join(names))
    options = parser.parse_args(argv)
    subjects = [one for one in subjects if one.name in (options.only or names)]

    with writing(options.file):
        check_writable(options.file)
    try:
        recording = recorder.recording_of([])
    except NoDevice as error:
        raise CommandError(f"there is no GPU to record. {error}") from error
    print(
        f"Recording {recording.device.name}: milliseconds, and speed against the peer."
    )
    entries = recorder.measure_guarded(subjects)
    for entry in tqdm(entries, total=len(subjects), leave=False, disable=None):
        tqdm.write(_describe(entry))
        recording = replace(recording, entries=(*recording.entries, entry))
        with writing(options.file):  # every time, so that Ctrl-C loses little
            write_json(options.file, recording.as_data())
    failures = sum(bool(entry.failure) for entry in recording.entries)
    print(f"Wrote {options.file}: {len(subjects)} entries, of which {failures} failed.")
    return 1 if failures else 0


def _describe(entry: Entry) -> str:
    tile = " ".join(f"{name}={value}" for name, value in entry.parameters.items())
    cells = [
        f"{result.size[0]}: {min(result.ms):.4g} ms"
        + (f", {result.ratio.median:.2f}×" if result.peer_ms else "")
        for result in entry.results
    ]
    return f"{entry.name} {tile}\n    {entry.failure or '   '.join(cells)}"
