import signal

from gemmlab.measure.guard import run_guarded
from tests.support import linux_only


@linux_only
def test_a_signal_with_no_name_is_a_crash_like_any_other():
    number = signal.SIGRTMIN + 2
    outcome = run_guarded(lambda: signal.raise_signal(number), 60)
    assert (outcome.failure, outcome.detail) == ("crashed", f"signal {number}")


def test_a_result_that_cannot_be_sent_back_is_an_error_and_no_crash():
    outcome = run_guarded(lambda: (x for x in ()), 60)
    assert outcome.failure == "raised" and "generator" in outcome.detail
