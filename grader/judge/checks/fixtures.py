"""The pytest plugin that gives checks their fixtures, in the judge and under plain pytest alike."""

from collections.abc import Generator
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

from grader.isolation.remote.proxies import is_proxy
from grader.judge.checks.check_specs import MARKS
from grader.judge.checks.credit import finish_tally
from grader.judge.context import GradingContext
from grader.judge.reference import ReferenceModule
from grader.judge.seeds import derived_seed


def pytest_configure(config: pytest.Config) -> None:
    for name in MARKS:
        config.addinivalue_line("markers", f"{name}: see grader.lab.{name}")


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(obj: object) -> list[pytest.Item] | None:
    """A student's function or class is never a check, whatever its name."""
    return [] if is_proxy(obj) or type(obj).__module__ == "grader.isolation.remote.module" else None


def pytest_runtest_setup(item: pytest.Item) -> None:
    if context := GradingContext.running:
        context.in_place.begin_check(takes_reference="reference" in getattr(item, "fixturenames", ()))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    if not (context := GradingContext.running):
        return (yield)
    context.in_place.fixtures_ready()
    try:
        return (yield)
    finally:
        if isinstance(item, pytest.Function):
            finish_tally(context, item)


@pytest.fixture(scope="session")
def student() -> ModuleType:
    """The student's module, in the sandbox."""
    return GradingContext.current().student


@pytest.fixture(scope="session")
def reference() -> ModuleType:
    """The lab's solution."""
    context = GradingContext.current()
    guard, modules = context.in_place.call_reference, context.session.policy.modules
    return ReferenceModule(lambda: context.reference_beside(context.process), guard, modules)


@pytest.fixture
def rng() -> np.random.Generator:
    """Random numbers for this file and this check alone."""
    context = GradingContext.current()
    return np.random.default_rng(derived_seed(context.seed, context.key))


@pytest.fixture(scope="session")
def shared_rng() -> np.random.Generator:
    """The same, for a fixture that several checks share."""
    context = GradingContext.current()
    return np.random.default_rng(derived_seed(context.seed, f"shared {context.secret}"))


@pytest.fixture(scope="session")
def lab_folder() -> Path:
    """The lab's folder. A check that takes it is secret."""
    return GradingContext.current().lab.path
