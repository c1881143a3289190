from concurrent.futures import ThreadPoolExecutor

import pytest

from gemmlab import cache_files
from tests.support import DAMAGE, posix_only

RESULT = b"two\nlines" * 99


@pytest.fixture
def file(tmp_path):
    cache_files.write(tmp_path / "file", b"stamp", RESULT)
    return tmp_path / "file"


def test_a_result_comes_back_only_under_its_own_stamp(file):
    assert cache_files.read(file, b"stamp") == RESULT
    assert cache_files.read(file, b"other") is None


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_reported_once_and_cleared_away(file, damage):
    DAMAGE[damage](file)
    with pytest.raises(cache_files.Damaged, match="file is damaged"):
        cache_files.read(file, b"stamp")
    assert cache_files.read(file, b"stamp") is None
    cache_files.write(file, b"stamp", b"new")
    assert cache_files.read(file, b"stamp") == b"new"


@posix_only
def test_writers_at_once_never_show_half_a_file(file):
    results = [bytes([number]) * 300_000 for number in range(4)]

    def write_and_read(result):
        cache_files.write(file, b"stamp", result)
        return cache_files.read(file, b"stamp")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, results * 25)) <= set(results)
    assert list(file.parent.iterdir()) == [file]
