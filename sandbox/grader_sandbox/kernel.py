"""The few kernel calls that Python does not wrap."""

import ctypes
import os
import signal
import struct

_libc = ctypes.CDLL(None, use_errno=True)
_prctl, _capset = _libc.prctl, _libc.capset
_prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]

_PR_SET_PDEATHSIG, PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 4, 22, 38
_SECCOMP_MODE_FILTER = 2
_CAPABILITY_VERSION_3 = 0x20080522
_INSTRUCTION_BYTES = 8


def _checked(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def die_with_parent(parent: int) -> None:
    _checked(_prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0))
    if os.getppid() != parent:
        os._exit(1)


def set_dumpable(dumpable: bool) -> None:
    """Other processes of the same user cannot open the memory or descriptors of one that is not dumpable."""
    _checked(_prctl(PR_SET_DUMPABLE, dumpable, 0, 0, 0))


def forbid_new_privileges() -> None:
    _checked(_prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))


def drop_capabilities() -> None:
    """Root stays root, because Python may be under its home, but with no more rights than any owner of files."""
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
    _checked(_capset(header, bytes(24)))


class Filter:
    """A compiled seccomp program. Compiling takes milliseconds, so it is done once for all children."""

    def __init__(self, program: bytes) -> None:
        self._code = ctypes.create_string_buffer(program)
        description = struct.pack("HP", len(program) // _INSTRUCTION_BYTES, ctypes.addressof(self._code))
        self._description = ctypes.create_string_buffer(description)

    def load(self) -> None:
        _checked(_prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(self._description), 0, 0))


def cpu_clock(pid: int) -> int:
    """The clock of all of a process's threads, numbered as `clock_getcpuclockid` does it."""
    return (~pid << 3) | 2
