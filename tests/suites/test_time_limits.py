"""A suite's own time limit, whatever its make, fails only the test that it is on."""

import pytest

from tests.support.judging import check, make_lab, outcomes, source

pytestmark = pytest.mark.slow


LIMITS = """
    import concurrent.futures, ctypes, multiprocessing, signal, threading
    SECONDS = 0.7

    def by_signal(test):
        def expire(*_): raise TimeoutError
        signal.signal(signal.SIGALRM, expire)
        signal.setitimer(signal.ITIMER_REAL, SECONDS)
        try: test()
        finally: signal.setitimer(signal.ITIMER_REAL, 0)

    def by_leaving_a_thread(test):
        done = []
        thread = threading.Thread(target=lambda: done.append(test()), daemon=True)
        thread.start()
        thread.join(SECONDS)
        if not done: raise TimeoutError

    POOL = concurrent.futures.ThreadPoolExecutor(1)
    def by_a_pool(test): POOL.submit(test).result(SECONDS)

    def by_raising_from_a_thread(test):
        arguments = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(TimeoutError)
        timer = threading.Timer(SECONDS, ctypes.pythonapi.PyThreadState_SetAsyncExc, arguments)
        timer.start()
        try: test()
        finally: timer.cancel()

    def by_a_process(test):
        process = multiprocessing.get_context("fork").Process(target=test)
        process.start()
        process.join(SECONDS)
        if process.exitcode is None:
            process.kill()
            raise TimeoutError
        assert process.exitcode == 0
"""
CHECKS = """
    import pytest
    from limits import {make} as limited
    from work import Box, step

    @pytest.fixture(scope="module")
    def box(): return Box()

    def use(box, n):
        def test():
            while not step(n): pass
            assert box.inner().value() == 1
        limited(test)

    def test_before(box): use(box, 1)
    def test_slow(box): use(box, 2)
    def test_after(box): use(box, 3)
    def test_unlimited(box): assert step(4) and box.inner().value() == 1
"""
SOLUTION = """
    class Inner:
        def value(self): return 1
    class Box:
        def inner(self): return Inner()
    def step(n): return True
"""
MAKES = ["by_signal", "by_leaving_a_thread", "by_a_pool", "by_raising_from_a_thread", "by_a_process"]
SLOW = {
    "in one call": "def step(n):\n    while n == 2: pass\n    return True",
    "asleep": "import time\ndef step(n): return time.sleep(1 if n == 2 else 0) or True",
    "over many calls": "def step(n): return n != 2",
}


@pytest.mark.parametrize("make", MAKES)
def test_only_the_slow_test_fails(slot, tmp_path, make):
    settings = "public = true\nlimits = { call_seconds = 1.3 }"
    lab = make_lab(tmp_path, CHECKS.format(make=make), SOLUTION, settings, limits=LIMITS)
    for how, slow in SLOW.items():
        report = slot.grade(lab, source(source(SOLUTION).text + slow), 1)
        assert report.fault is None, how
        assert outcomes(report) == {
            "before": "passed",
            "slow": "timed_out",
            "after": "passed",
            "unlimited": "passed",
        }, how
    assert "time limit" in check(report, "slow").feedback
    assert slot.grade(lab, source(SOLUTION), 1).score == 4


def test_a_test_in_a_forked_process_is_judged(slot, tmp_path):
    lab = make_lab(tmp_path, CHECKS.format(make="by_a_process"), SOLUTION, limits=LIMITS)
    assert slot.grade(lab, source(SOLUTION + "    def step(n): return 1 / (n - 2)"), 1).score == 3
