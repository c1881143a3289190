"""`gemmlab check`"""

from argparse import ArgumentParser
from pathlib import Path

from gemmlab.cli import CommandError
from gemmlab.cli.options import writing
from gemmlab.exercises import check, exercise, progress
from gemmlab.exercises.progress import Answer
from gemmlab.exercises.tracks import TRACKS, by_track
from gemmlab.exercises.verdict import Verdict
from gemmlab.files import check_writable, write_json

FOLDER = Path("my-exercises")
TITLES = {"cpu": "CPU track", "gpu": "GPU track", "other": "Other exercises"}


def main(parser: ArgumentParser, argv: list[str]) -> int:
    add = parser.add_argument
    add(
        "exercise",
        nargs="?",
        choices=exercise.names(),
        metavar="exercise",
        help="default: check all that you started, and list the rest",
    )
    add(
        "file", nargs="?", type=Path, help=f"default: {FOLDER}/EXERCISE.py, .cu or .ptx"
    )
    add("--start", action="store_true", help="copy the starter into the file")
    add("--json", type=Path, metavar="FILE", help="also write your progress to FILE")
    options = parser.parse_intermixed_args(argv)
    if (name := options.exercise) is None:
        if options.start:
            parser.error(f"--start needs one of {', '.join(exercise.names())}")
        return _check_all(options.json)
    if options.json:
        parser.error("--json reports on every exercise, so name none")

    file = options.file or _usual_file(name)
    if options.start:
        _start(name, file)
        again = f"gemmlab check {name} {options.file or ''}".strip()
        print(f"Edit {file}, then run `{again}`.")
        return 0
    if not file.is_file():
        raise CommandError(
            f"there is no {file}; `gemmlab check {name} --start` makes it"
        )
    print(f"Checking {file} ...", flush=True)
    print(verdict := check(name, file))
    return 0 if verdict else 1


def _check_all(report_file: Path | None) -> int:
    if report_file:
        _check_destination(report_file)
    answers = {}
    for name in (name for names in by_track().values() for name in names):
        if (file := _usual_file(name)).is_file():
            answers[name] = answer = _judged(name, file)
            print(answer.verdict, end="\n\n", flush=True)
    _print_progress(answers)
    if report_file:
        with writing(report_file):
            write_json(report_file, progress.as_data(answers))
        print(f"Wrote {report_file}.")
    return int(not all(answer.verdict for answer in answers.values()))


def _check_destination(file: Path) -> None:
    with writing(file):
        check_writable(file)
        if not progress.may_replace(file):
            raise CommandError(
                f"{file} could be an answer or other work, and was left as it is; give "
                "--json a new name, such as progress.json, or that of an earlier report"
            )


def _judged(name: str, file: Path) -> Answer:
    try:
        content = file.read_bytes()
    except OSError as error:
        problem = f"{file} cannot be read: {error.strerror}."
        return Answer(file, b"", Verdict(name, problem))
    return Answer(file, content, check(name, file))


def _print_progress(answers: dict[str, Answer]) -> None:
    width = max(map(len, exercise.names()))
    for track, names in by_track().items():
        statuses = {name: progress.status(answers.get(name)) for name in names}
        left = [name for name in names if statuses[name] != "passed"]
        print(f"{TITLES[track]}: {len(names) - len(left)} of {len(names)} passed")
        for name, status in statuses.items():
            task = exercise.find(name)
            print(f"  {status:11}  {name:{width}}  {task.chapter}: {task.summary}")
        if left and track in TRACKS:
            start = "" if left[0] in answers else " --start"
            print(f"  Next: gemmlab check {left[0]}{start}")
        print()
    print(
        f"Answers are read from {FOLDER}/. `gemmlab check EXERCISE --start` begins one."
    )


def _start(name: str, file: Path) -> None:
    if file.exists():
        raise CommandError(f"{file} exists, and was left as it is")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as output:
            output.write(exercise.starter_file(name).read_bytes())
    except OSError as error:
        raise CommandError(f"cannot create {file}: {error.strerror}") from error


def _usual_file(name: str) -> Path:
    return FOLDER / f"{name}{exercise.starter_file(name).suffix}"
