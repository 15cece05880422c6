"""Finds the files of a lab's allowed packages, and of the packages that they require."""

import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.requirements import Requirement


class MissingPackage(Exception):
    pass


def package_paths(modules: Iterable[str], requirements: Iterable[str] = ()) -> set[Path]:
    """The top-level entries of site-packages that importing these modules, or using these requirements, may need."""
    paths: set[Path] = set()
    wanted = list(requirements)
    for name in {module.partition(".")[0] for module in modules}:
        spec = importlib.util.find_spec(name)
        if spec is None:
            raise MissingPackage(
                f"The lab allows the package {name}, which is not installed in the sandbox. "
                "Name it under `requirements` in lab.toml, as pip knows it."
            )
        paths.update(map(Path, spec.submodule_search_locations or [spec.origin or ""]))
        wanted += distributions_of(name)
    for distribution in with_requirements(wanted):
        paths.update(_top_level(distribution))
    return {path for path in paths if path.is_absolute() and path.exists()}


def with_requirements(names: Iterable[str]) -> Iterator[importlib.metadata.Distribution]:
    """Those of the distributions that are installed, and all that they require. A name may have extras."""
    wanted = [Requirement(name) for name in names]
    seen = set()
    while wanted:
        requirement = wanted.pop()
        distribution = _distribution(requirement.name)
        for extra in ("", *requirement.extras):
            if distribution and (distribution.name, extra) not in seen:
                seen.add((distribution.name, extra))
                if not extra:
                    yield distribution
                requirements = map(Requirement, distribution.requires or [])
                wanted += [r for r in requirements if not r.marker or r.marker.evaluate({"extra": extra})]


def distributions_of(module: str) -> list[str]:
    """The names that an installed module goes by for pip."""
    name = module.partition(".")[0]
    if name in sys.stdlib_module_names:
        return []
    # The full index is slow to build, and most distributions are named after their module.
    return [name] if _distribution(name) else importlib.metadata.packages_distributions().get(name, [])


def _distribution(name: str) -> importlib.metadata.Distribution | None:
    return next(iter(importlib.metadata.distributions(name=name)), None)


def _top_level(distribution: importlib.metadata.Distribution) -> Iterator[Path]:
    # Debian's own packages have only the second list.
    recorded = (distribution.read_text("RECORD") or distribution.read_text("top_level.txt") or "").splitlines()
    for name in {line.partition(",")[0].partition("/")[0] for line in recorded} - {"", "..", "__pycache__"}:
        yield from (Path(str(distribution.locate_file(entry))) for entry in (name, f"{name}.py"))
