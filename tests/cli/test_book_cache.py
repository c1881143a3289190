import pytest
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn
from nbformat.v4 import new_code_cell, new_notebook, new_output

from gemmlab.book.sphinx_extension import fingerprint
from gemmlab.cli.book_cache import KeptOutputs


@pytest.fixture
def next_build(tmp_path):
    """What a second build finds, after a first in which a chapter printed 42."""

    def cache_of(build):
        return get_cache(tmp_path / build / fingerprint())

    def run(stream):
        chapter = tmp_path / "one.md"
        cell = new_code_cell("", outputs=[new_output("stream", name=stream, text="42")])
        bundle = CacheBundleIn(new_notebook(cells=[cell]), str(chapter))
        record = cache_of("first").cache_notebook_bundle(bundle, check_validity=False)
        KeptOutputs(tmp_path / "kept", tmp_path / "first").keep(record.pk)
        KeptOutputs(tmp_path / "kept", tmp_path / "second").restore(chapter)
        cache = cache_of("second")
        bundles = [cache.get_cache_bundle(x.pk) for x in cache.list_cache_records()]
        return [bundle.nb.cells[0].outputs[0].text for bundle in bundles]

    return run


def test_a_passing_warning_is_not_remembered(next_build):
    assert next_build("stderr") == []


def test_a_file_in_the_folders_place_is_replaced(next_build, tmp_path):
    (tmp_path / "kept").touch()
    assert next_build("stdout") == ["42"]
