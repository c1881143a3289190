from types import SimpleNamespace

from gemmlab.cuda.lines import busiest_loop


def test_a_load_that_is_never_carried_out_is_not_counted_as_one():
    sass = ".L_x_0:\n    @!PT LDS RZ, [RZ]\n    FFMA R0\n    @P0 BRA `(.L_x_0)\n"
    assert busiest_loop(SimpleNamespace(sass=sass)) == {"NOP": 1, "FFMA": 1, "BRA": 1}
