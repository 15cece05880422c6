"""Chooses versions: once for the lab's packages, and at each build for those that the grader itself needs there."""

import functools
import importlib.metadata
import sys
from collections.abc import Iterable, Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from grader.environments import installer
from grader.environments.cache import Progress
from grader.environments.spec import OWN_PYTHON, Lock, Spec, requirement_problems
from grader.errors import BuildFailed
from grader_sandbox.packages import with_requirements

# What the judge and the runner import. They get the versions that the service has, so an upgrade renews them.
RUNTIME = ("gradescope-utils", "ipython", "msgpack", "msgspec", "nbformat", "packaging", "pytest", "xxhash")
LINUX_RUNTIME = ("py-landlock", "pyseccomp")
# The lab's results depend on numpy's version, so that is locked with the lab's own packages.
NUMPY = "numpy>=1.26"


@functools.cache
def runtime_versions() -> tuple[str, ...]:
    names = [*RUNTIME, *LINUX_RUNTIME] if sys.platform == "linux" else RUNTIME
    return tuple(f"{name}=={importlib.metadata.version(name)}" for name in names)


def resolve_lock(spec: Spec, progress: Progress, earlier: Sequence[str] = ()) -> Lock:
    """`earlier` versions are kept where they still fit."""
    python = spec.python or OWN_PYTHON
    progress(f"Choosing versions of the lab's requirements, for Python {python}.")
    for requirement in map(Requirement, spec.requirements):
        name = canonicalize_name(requirement.name)
        if name in RUNTIME and not requirement.specifier.contains(version := importlib.metadata.version(name)):
            progress(f"  The lab asks for {requirement}, and gets the grader's own {name}, which is {version}.")
    wanted, runtime = [*spec.requirements, NUMPY], runtime_versions()
    preferred = _latest(_service_versions(), earlier)
    together = installer.resolve(python, [*wanted, *runtime], progress, overrides=runtime, preferred=preferred)
    versions = installer.resolve(python, wanted, progress, excludes=[*RUNTIME, *LINUX_RUNTIME], preferred=together)
    if problem := next(requirement_problems(versions), None):
        raise BuildFailed(f"The lab's environment cannot be built:\n{problem}")
    return Lock(python, spec.requirements, tuple(versions))


def versions_to_install(lock: Lock, progress: Progress) -> list[str]:
    """The lock's versions, and what this release of the grader needs beside them on this platform."""
    runtime = runtime_versions()
    return installer.resolve(
        lock.python,
        [*lock.requirements, NUMPY, *runtime],
        progress,
        overrides=_latest(lock.versions, runtime),
        preferred=_service_versions(),
    )


def _service_versions() -> list[str]:
    return [f"{one.name}=={one.version}" for one in with_requirements([*RUNTIME, "numpy"])]


def _latest(*lists: Iterable[str]) -> list[str]:
    """Of two versions of one package, the later counts."""
    return list({canonicalize_name(Requirement(line).name): line for lines in lists for line in lines}.values())
