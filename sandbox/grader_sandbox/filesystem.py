"""What a child may read and write, held by Landlock in two layers.

The template takes on the first, which has a rule for each readable entry. Each child adds a short second one, which
narrows the writable folder, and what is readable in /proc, to its own.
"""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

import py_landlock as landlock
from py_landlock import AccessFs
from py_landlock.abi import get_supported_fs, get_supported_net, get_supported_scope

_READ = AccessFs.READ_FILE | AccessFs.READ_DIR
_FILE_RIGHTS = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
_SCRATCH = (
    _READ
    | _FILE_RIGHTS
    | AccessFs.MAKE_REG
    | AccessFs.MAKE_DIR
    | AccessFs.REMOVE_FILE
    | AccessFs.REMOVE_DIR
    | AccessFs.REFER
)
_SYSTEM = ("/etc/ld.so.cache", "/dev/urandom", *(sysconfig.get_config_var("TZPATH") or "").split(os.pathsep))
# Libraries read these to count processors and to choose their instructions.
_HARDWARE = (
    "/proc/cpuinfo",
    "/proc/meminfo",
    *(f"/sys/devices/system/cpu/{name}" for name in ("kernel_max", "online", "possible", "present")),
    *(f"/sys/fs/cgroup/{name}" for name in ("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")),
)
# Where a process finds its loaded libraries and its use of memory. The rest of that folder describes the host too.
OWN_PROCESS_FILES = tuple(Path("/proc/self", name) for name in ("maps", "stat", "statm", "status"))

Rule = tuple[Path, AccessFs]


def landlock_version() -> int:
    try:
        return landlock.get_abi_version()
    except landlock.LandlockError:
        return 0


def standard_library() -> list[str]:
    root = sysconfig.get_path("stdlib")
    return [entry for entry in sys.path if entry == root or os.path.basename(entry) == "lib-dynload"]


class Boundary:
    def __init__(self, packages: Iterable[Path], hidden: Iterable[str]) -> None:
        version = landlock.ABIVersion(landlock_version())
        self._handled = get_supported_fs(version)
        self._attributes = landlock.RulesetAttr(self._handled, get_supported_net(version), get_supported_scope(version))
        system = filter(None, (*_SYSTEM, *_HARDWARE))
        readable = [*map(Path, standard_library()), *packages, *_shared_libraries(), *map(Path, system)]
        self._readable = {path.resolve() for path in readable if path.exists()}
        # A virtual environment's base may have the grader installed too.
        installed = [*site.getsitepackages([sys.prefix, sys.base_prefix]), *set(sys.path) - {*standard_library()}]
        self._hidden = {Path(path).resolve() for path in [*hidden, *installed] if os.path.exists(path)}
        self._common = [_attribute(rule, self._handled) for rule in self._rules(self._readable)]

    def confine_template(self, scratch_root: Path) -> None:
        entries = [entry for path in self._readable for entry in _without(path, self._hidden)]
        # Imports list a folder even if it has something hidden in it, as the standard library's has site-packages.
        listed = [(path, AccessFs.READ_DIR) for path in self._readable - self._hidden if path.is_dir()]
        # No child has a folder in /proc yet. Each one's own layer narrows this rule to its own files.
        processes = (Path("/proc"), AccessFs.READ_FILE)
        self._restrict([], [*self._rules(entries), *listed, processes, (scratch_root, _SCRATCH)])

    def confine_child(self, scratch: Path) -> None:
        own = [(path, AccessFs.READ_FILE) for path in OWN_PROCESS_FILES]
        self._restrict(self._common, [*own, (scratch, _SCRATCH)])

    @staticmethod
    def _rules(readable: Iterable[Path]) -> list[Rule]:
        return [*((path, _READ) for path in readable), (Path(os.devnull), _FILE_RIGHTS)]

    def _restrict(self, opened: list[landlock.PathBeneathAttr], rules: list[Rule]) -> None:
        ruleset = landlock.create_ruleset(self._attributes)
        for attribute in opened:
            landlock.add_rule(ruleset, attribute)
        for rule in rules:
            attribute = _attribute(rule, self._handled)
            landlock.add_rule(ruleset, attribute)
            os.close(attribute.parent_fd)
        landlock.restrict_self(ruleset, None)
        os.close(ruleset)


def _attribute(rule: Rule, handled: AccessFs) -> landlock.PathBeneathAttr:
    path, rights = rule
    if not path.is_dir():
        rights &= _FILE_RIGHTS
    return landlock.PathBeneathAttr(rights & handled, os.open(path, os.O_PATH))


def _without(path: Path, hidden: set[Path]) -> Iterator[Path]:
    """Landlock only grants, so a folder with something hidden in it is granted entry by entry."""
    if path in hidden:
        return
    beneath = {secret for secret in hidden if secret.is_relative_to(path)}
    if not beneath:
        yield path
        return
    for entry in path.iterdir():
        # A link's target is readable only if it is granted in its own right.
        if not entry.is_symlink():
            yield from _without(entry, beneath)


def _shared_libraries() -> set[Path]:
    """Where extension modules find theirs: beside the C library, and beside Python in a conda environment."""
    mapped = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    system = {Path(path).parent for path in mapped if Path(path).name.startswith(("libc.so", "libc-", "ld-musl"))}
    own = Path(sys.base_prefix, "lib")
    return system | ({own} if (own.parent / "conda-meta").is_dir() else set(own.glob("*.so*")))
