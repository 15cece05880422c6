import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT


def test_every_dependency_is_pinned_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    for wanted in map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["dev"]]):
        versions = [
            spec.version for pin in pins if pin.name == canonicalize_name(wanted.name) for spec in pin.specifier
        ]
        assert any(map(wanted.specifier.contains, versions)), f"Run scripts/pin: {wanted} is not in constraints.txt."
