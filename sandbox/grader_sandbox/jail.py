"""Locks a process in. The template takes the steps that all children share, and each child the rest."""

import os
import resource
from collections.abc import Iterable
from pathlib import Path

from grader_sandbox import kernel
from grader_sandbox.config import Config, Guard
from grader_sandbox.filesystem import OWN_PROCESS_FILES, Boundary, landlock_version

MAX_OPEN_FILES = 64
REQUESTS, REPLIES = 3, 4  # A child's two descriptors beyond the standard ones.


class Jail:
    def __init__(self, config: Config, packages: Iterable[Path]) -> None:
        self.landlock = landlock_version() if config.guards(Guard.LANDLOCK) else 0
        if not self.landlock and config.guards(Guard.LANDLOCK) and not config.contained:
            raise OSError(
                "the kernel has no Landlock. Use Linux 5.13 or newer with landlock in its lsm= list, or install Docker"
            )
        self._config = config
        self._boundary = Boundary(packages, config.hidden) if self.landlock else None
        self._filter = _filter()
        self._limits = _limits(config) if config.guards(Guard.RLIMITS) else {}

    def lock_template(self, scratch_root: Path) -> None:
        kernel.forbid_new_privileges()
        if self._boundary:
            self._boundary.confine_template(scratch_root)
        if self._config.guards(Guard.CAPABILITIES):
            kernel.drop_capabilities()

    def lock_child(self, scratch: Path, requests: int, replies: int) -> None:
        os.chdir(scratch)
        if self._boundary:
            self._boundary.confine_child(scratch)
        os.dup2(requests, REQUESTS)
        os.dup2(replies, REPLIES)
        os.closerange(REPLIES + 1, 2**16)
        # A rule holds for one inode, and the kernel may make a new one for a file in /proc that nobody has open.
        for path in OWN_PROCESS_FILES if self._boundary else ():
            os.open(path, os.O_PATH)
        for limit, value in self._limits.items():
            resource.setrlimit(limit, (value, value))
        if self._config.guards(Guard.SECCOMP):
            self._filter.load()
        # Lets the supervisor list the child's open files. It comes last: without Landlock, other children can too.
        kernel.set_dumpable(True)


def _filter() -> kernel.Filter:
    try:
        from grader_sandbox.syscalls import compile_filter
    except RuntimeError:
        raise OSError("libseccomp is missing. Install it (on Debian, libseccomp2), or install Docker") from None
    return kernel.Filter(compile_filter())


def _limits(config: Config) -> dict[int, int]:
    # Python and the lab's packages are ours, so what they have mapped is not counted against the student.
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    wanted = {
        resource.RLIMIT_AS: mapped + config.memory_bytes,
        resource.RLIMIT_FSIZE: config.scratch_bytes,
        resource.RLIMIT_CPU: config.cpu_seconds,
        resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
        resource.RLIMIT_MEMLOCK: 0,
        resource.RLIMIT_CORE: 1,  # Unlike 0, this also stops a dump that is piped to a program.
    }
    hard = {limit: resource.getrlimit(limit)[1] for limit in wanted}
    return {n: value if hard[n] == resource.RLIM_INFINITY else min(value, hard[n]) for n, value in wanted.items()}
