"""The wheel, unpacked far from the checkout."""

import zipfile

import pytest

from tests.support import ROOT, python


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    result = python("-m", "hatchling", "build", "-t", "wheel", "-d", folder)
    assert result.returncode == 0, result.stderr
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    return folder / "site"


def files_in(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        x for x in found if not {"__pycache__", ".ipynb_checkpoints"} & set(x.parts)
    }


def test_it_holds_every_file(installed):
    assert files_in(installed / "gemmlab") == files_in(ROOT / "gemmlab")
    assert files_in(installed / "gemmlab_course/chapters") >= files_in(
        ROOT / "chapters"
    )


def test_the_reader_gets_a_copy_that_is_never_overwritten(installed, tmp_path):
    def start():
        command = "-m", "gemmlab", "lab", "six-loops"
        return python(*command, cwd=tmp_path, PYTHONPATH=str(installed))

    (copy := tmp_path / "gemmlab-course").write_text("mine")
    assert "in the way" in start().stderr
    copy.unlink()

    assert "five-loops" in start().stderr
    assert list(tmp_path.iterdir()) == [copy]
    (edited := copy / "chapters/welcome.md").write_text("mine")
    again = start()
    assert "Copied" not in again.stdout
    assert "another version" not in again.stderr

    with open(installed / "gemmlab_course/chapters/welcome.md", "a") as upgraded:
        upgraded.write("News.\n")
    assert "another version" in start().stderr
    assert edited.read_text() == "mine"
