"""What the chapters Tensor cores, Precision and Hopper derive and draw."""

from itertools import pairwise

import numpy as np
import pytest

from gemmlab import gpu
from gemmlab.book.views import parts_of
from gemmlab.experiments import hopper, precision, tensor_cores
from gemmlab.figures import tensor_cores as figures
from gemmlab.models import ring
from gemmlab.models.formats import FORMATS
from tests.support import require_compiler


def test_counts_are_the_ones_that_the_chapter_derives():
    require_compiler()
    assert tensor_cores.counts(gpu.rung("wmma")) == (32, 0, 0)
    assert tensor_cores.counts(gpu.rung("wmma_tiled")) == (2, 1.5, 0)
    assert tensor_cores.counts(gpu.rung("mma_sync")) == (1.5, 1, 0)


def test_only_the_plain_tile_has_conflicts():
    require_compiler()
    for layout, wavefronts in zip(tensor_cores.LAYOUTS, (8, 1, 1), strict=True):
        addresses, cost = tensor_cores.one_ldmatrix(layout, 5)
        assert cost == wavefronts == 8 // len({address % 128 for address in addresses})
    assert addresses[3] == 3 * 128 + 24 * 4


def test_a_kernel_with_no_recording_shows_no_speed():
    found = tensor_cores.speeds({"tf32": gpu.rung("tf32")}, 4096, live=False)
    text = str(parts_of(figures.speeds(found)))
    assert "tf32: not measured" in text and "TFLOP/s" not in text


def test_a_larger_fixed_cost_makes_the_fast_path_pay_later():
    cheap, dear, ruinous = map(tensor_cores.modelled_prices, (10, 120, 1e6))
    assert tensor_cores.pays_from(cheap) < tensor_cores.pays_from(dear)
    assert tensor_cores.pays_from(ruinous) is None
    recorded = tensor_cores.speeds({"": gpu.rung("wmma_tiled")}, 8192, live=False)
    assert 2e-6 * 8192**3 / cheap[-1].compute_only == pytest.approx(
        recorded.results[""].tflops
    )


def test_short_inputs_cost_a_fixed_error_and_short_sums_a_growing_one():
    errors = precision.errors_by_depth(positive=False)
    for number in FORMATS[1:]:
        assert all(0.2 < error / number.roundoff < 1 for error in errors[number.name])
    for name in ("FP32", precision.FP16_SUMS):
        assert errors[name][-1] > 20 * errors[name][0]


def test_each_format_is_multiplied_by_its_own_instruction():
    require_compiler()
    found = {one.format: one.instruction for one in precision.check_rungs()}
    assert found["FP32"] == "FFMA" and found["FP16"].startswith("HMMA")
    assert found["TF32"].endswith(".TF32") and found["BF16"].endswith(".BF16")


@pytest.mark.parametrize(("k", "last"), [(4, 6), (1024, 3)])
def test_only_fp16_overflows_and_where_the_exercise_says(k, last):
    errors = precision.errors_by_scale(k, round_result=True)
    finite = np.array(precision.EXPONENTS)[np.isfinite(errors.pop("FP16"))]
    assert finite.max() == last and np.isfinite(list(errors.values())).all()


@pytest.mark.parametrize("group", [1, 7, 16, 64])
def test_every_tile_is_made_once(group):
    require_compiler()
    turns = hopper.wave(group, 0).turns
    assert np.bincount(turns.ravel()).tolist() == [132] * 15 + [68]


@pytest.mark.parametrize("stages", [1, 2, 4])
def test_a_slot_is_never_filled_before_it_is_released(stages):
    turns = ring.schedule(stages, 2, True, 3, 6, 1.5)
    for slot in range(stages):
        own = [turn for turn in turns if turn.slot == slot]
        assert all(a.started + 1 <= a.released <= b.asked for a, b in pairwise(own))
    assert all(turn.full <= turn.started for turn in turns)


def test_persistence_hides_every_latency_but_the_first():
    ends = [
        ring.schedule(3, 2, stays, 3, 6, 1.5)[-1].released for stays in (True, False)
    ]
    assert ends == [2 + 18 + 3, 3 * 2 + 18 + 3]
