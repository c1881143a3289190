from dataclasses import replace

import numba
import numpy as np
import pytest

from gemmlab import gpu
from gemmlab.cpu.loop_orders import ipj
from gemmlab.experiments import roofline, stencil
from gemmlab.experiments.gemm_roofline import ladder, path
from gemmlab.experiments.stencil import schemes, traffic
from gemmlab.experiments.three_loops.probes import vector_lanes
from gemmlab.hardware.machine import this_machine
from gemmlab.models.presets import PRESETS
from gemmlab.roofline import presets
from tests.support import require_compiler

ZEN3 = replace(this_machine(), caches=PRESETS["Zen 3"].machine.caches)


def test_the_data_sheets_multiply_out_to_the_published_figures():
    xeon, epyc, h100 = (sheet.ceilings for sheet in presets.PRESETS.values())
    assert (xeon.gflops["float64"], xeon.gbytes["memory"]) == pytest.approx(
        (3584, 307.2)
    )
    assert epyc.gbytes["memory"] == pytest.approx(2 * 460.8)
    assert [*h100.gflops.values()] == pytest.approx([66900, 33500, 989400], rel=2e-3)
    assert all(8 <= x.ridge("float64") <= 12 for x in (xeon, epyc, h100))


def test_the_six_programs_have_the_chapters_intensities():
    programs = roofline.programs(np.random.default_rng(0).random(200_000))
    found = [p.flops / p.bytes for p in programs.values()]
    assert found == pytest.approx([1 / 8, 0.149, 1 / 4, 7 / 16, 1.875, 1000 / 12], 0.01)

    work = programs["sparse"].work
    _, columns, values, x, y = work.args
    x[:] = np.arange(len(x))
    work()
    assert y == pytest.approx((values * x[columns]).reshape(len(y), -1).sum(axis=1))


def test_the_stencils_simulated_bytes_agree_with_the_paper(monkeypatch):
    monkeypatch.setattr(traffic, "this_machine", lambda: ZEN3)
    for module in (schemes, traffic):
        monkeypatch.setattr(module, "default_threads", lambda: 2)
    monkeypatch.setattr(schemes, "beyond_caches", lambda _: 256 << 20)
    cases = [(("tall",), 24), (("wide",), 40), (("wide", 8), 26), (("tall", 32, 4), 10)]
    for scheme, expected in [(schemes.Scheme(*s), size) for s, size in cases]:
        assert traffic.on_paper(scheme) == expected
        found = traffic.simulated.__wrapped__(scheme).bytes
        assert (found["L1"], found["memory"]) == pytest.approx((64, expected), rel=0.02)
        if scheme.grid == "tall":  # three rows fit in L1, however many steps are fused
            assert found["L2"] == pytest.approx(40, rel=0.05)
    schemes._memory.cache_clear()


def test_hills_and_valleys_cover_each_row_once_at_each_step():
    pieces = stencil.hills_and_valleys(38, 12, 4)
    for step in range(4):
        assert sorted(y for piece in pieces for y in piece.rows[step]) == [
            *range(1, 37)
        ]


def test_the_path_has_the_intensities_that_the_chapter_counts(monkeypatch):
    monkeypatch.setattr(
        path, "Simulator", lambda real=path.Simulator: real(ZEN3.caches)
    )
    each = {
        name: {level: 2 / size for level, size in traffic.bytes.items()}
        for name, traffic in path.traffics(32).items()
    }
    assert each["ijp"]["L3"] == pytest.approx(1 / 32, rel=0.02)
    assert each["ipj"]["L3"] == pytest.approx(1 / 2, rel=0.02)
    assert each["tiled"]["L3"] > 32 / 8
    mr, nr, *_ = path.defaults()
    assert each["packed"]["L1"] == pytest.approx(mr * nr / 2 / (mr + nr), rel=0.15)


def test_loops_for_any_strides_use_one_lane():
    loops, strided = numba.njit(ipj.py_func), np.ones((4, 8), np.float32)[:, ::2]
    assert numba.typeof(strided) == path.ANY_STRIDES
    loops(strided, strided, strided)
    assert vector_lanes(loops, strided, strided, strided) == 1


def test_no_recorded_rung_is_above_the_h100s_roofs():
    require_compiler()
    roofs, rungs = ladder.roofs(), ladder.rungs()
    assert [rung.name for rung in rungs][:3] == list(gpu.KERNELS[:3])
    assert rungs[0].intensities["L1"] == pytest.approx(64 / (33 * 32), rel=0.01)
    for rung in rungs:
        for level in roofs.gbytes.keys() & rung.intensities.keys():
            assert rung.gflops <= roofs.roof(rung.intensities[level], rung.peak, level)
