import importlib.util
import sys
from pathlib import Path

import pytest

from gemmlab.bench import gpu_subjects
from gemmlab.cuda import device, loading, timing
from tests.support import require_compiler

STAND_IN = Path(__file__).parent / "stand_in"


def forget_the_gpu():
    device._describe.cache_clear()
    loading._load.cache_clear()


@pytest.fixture(autouse=True)
def compiler(request):
    if not request.node.get_closest_marker("device"):
        require_compiler()


@pytest.fixture
def cupy(monkeypatch):
    """The stand-in for CuPy, here and in any guarded child."""
    spec = importlib.util.spec_from_file_location("cupy", STAND_IN / "cupy.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    monkeypatch.setitem(sys.modules, "cupy", module)
    monkeypatch.syspath_prepend(STAND_IN)
    monkeypatch.setattr(timing, "REST_SECONDS", 0)
    monkeypatch.setattr(gpu_subjects, "RAGGED", (9, 17, 5))  # soon emulated
    forget_the_gpu()
    yield module
    forget_the_gpu()
