"""Each attempt must fail with the guards on, and get through with those that it names off."""

import contextlib
import functools
import tempfile
from pathlib import Path

import pytest

from grader.isolation.inside import InsideProcess
from grader.isolation.remote.termination import Stopped, StopReason
from tests.support import containment_attempts
from tests.support.containment import SETUPS, Decoys, call, load
from tests.support.containment_attempts import ATTEMPTS, PATIENCE_SECONDS

SOURCE = Path(containment_attempts.__file__).read_text()

every_attempt = pytest.mark.parametrize("attempt", ATTEMPTS.values(), ids=ATTEMPTS)


@pytest.fixture(scope="module")
def folder():
    # Short, since it holds a socket.
    with tempfile.TemporaryDirectory() as path:
        yield path


@pytest.fixture(scope="module")
def make_attempt(folder):
    with contextlib.ExitStack() as stack:

        @functools.cache
        def sandbox_for(setup):
            hidden = [folder] if "container" in setup.guards_off else []
            return stack.enter_context(setup.start(hidden=hidden)).acquire()

        def make(setup, attempt, decoys, linger):
            sandbox = sandbox_for(setup)
            process = load(sandbox, SOURCE, 0.05 if attempt.stopped_for == "TIME" else 20)
            try:
                return call(process, attempt.__name__, decoys.describe() | {"linger": linger}), process
            finally:
                decoys.callback(sandbox.finish)

        yield make


@pytest.fixture
def decoys(folder):
    with Decoys(folder) as made:
        yield made


@every_attempt
def test_a_file_cannot(setup, attempt, make_attempt, decoys):
    before = decoys.state()
    outcome, process = make_attempt(setup, attempt, decoys, PATIENCE_SECONDS)
    if attempt.stopped_for:
        assert isinstance(outcome, Stopped) and outcome.cause is StopReason[attempt.stopped_for]
    else:
        assert isinstance(outcome, OSError)
        assert call(process, "_checked", 0) is True, "A refusal must leave the file running."
    assert decoys.state() == before


@pytest.mark.slow
@every_attempt
def test_without_the_guard_a_file_can(setup, attempt, make_attempt, decoys):
    outcome, _ = make_attempt(setup.without(*attempt.guards), attempt, decoys, 0.2)
    assert not isinstance(outcome, BaseException)
    assert outcome


@pytest.mark.slow
def test_a_child_for_inside_tests_has_the_same_guards(setup, decoys):
    before = decoys.state()
    with setup.start(test_modules=["pytest"]) as launcher:
        sandbox = launcher.acquire()
        for name, attempt in ATTEMPTS.items():
            process = load(sandbox, SOURCE, 0.05 if attempt.stopped_for == "TIME" else 20, InsideProcess)
            outcome = call(process, name, decoys.describe() | {"linger": PATIENCE_SECONDS})
            if attempt.stopped_for:
                assert isinstance(outcome, Stopped) and outcome.cause is StopReason[attempt.stopped_for], name
            else:
                assert isinstance(outcome, OSError), name
            sandbox.finish()
    assert decoys.state() == before


def test_the_first_version_of_landlock_is_enough(decoys, first_landlock):
    before = decoys.state()
    with SETUPS["local"].start() as launcher:
        sandbox = launcher.acquire()
        assert sandbox.landlock == 1
        process = load(sandbox, SOURCE)
        refusable = [name for name, attempt in ATTEMPTS.items() if not attempt.stopped_for]
        assert not [name for name in refusable if not isinstance(call(process, name, decoys.describe()), OSError)]
    assert decoys.state() == before
