"""The seccomp allow-list. Any other call fails with an ordinary error."""

import errno
import fcntl
import mmap
import os
import socket
import tempfile
import termios

import pyseccomp as seccomp
from pyseccomp import EQ, MASKED_EQ, Arg

from grader_sandbox.kernel import PR_SET_DUMPABLE

# Left out on purpose, as Landlock does not cover them: chmod, chown, utimensat, setxattr, truncate, flock.
_ALLOWED = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek close dup dup2 dup3 ftruncate
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd chdir fchdir
    mkdir mkdirat rmdir unlink unlinkat rename renameat umask pipe pipe2 recvfrom getsockname
    brk munmap mremap mprotect madvise
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall
    alarm setitimer getitimer pause nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait
    futex set_robust_list rseq sched_yield sched_getaffinity getcpu exit exit_group
    getpid getppid gettid getuid geteuid getgid getegid getgroups getrlimit getrusage getrandom uname sysinfo
"""
_DESCRIPTOR_COMMANDS = (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC)
_IOCTLS = (termios.TCGETS, termios.TIOCGWINSZ, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX)
_CLONE_THREAD = 0x10000 | 0x400  # And CLONE_FILES, or a thread could hold files that the supervisor misses.
_CLONE_NAMESPACES = 0x7E020000
_SOCKET_TYPE = 0xF


def compile_filter() -> bytes:
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def add(action: int, name: str, *conditions: Arg) -> None:
        # Architectures differ in which of the older calls they have.
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
            rules.add_rule(action, name, *conditions)

    for name in _ALLOWED.split():
        add(seccomp.ALLOW, name)
    unnamed = os.O_TMPFILE & ~os.O_DIRECTORY  # Such a file would take disk without changing the scratch folder.
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Landlock's third version, O_TRUNC emptied a file that was opened only for reading.
        add(seccomp.ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE | os.O_TRUNC | unnamed, os.O_RDONLY))
        for mode in (os.O_WRONLY, os.O_RDWR):
            add(seccomp.ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE | unnamed, mode))
    for number in _DESCRIPTOR_COMMANDS:
        add(seccomp.ALLOW, "fcntl", Arg(1, EQ, number))
    add(seccomp.ALLOW, "fcntl", Arg(1, EQ, fcntl.F_SETFL), Arg(2, MASKED_EQ, os.O_ASYNC, 0))
    for number in _IOCTLS:
        add(seccomp.ALLOW, "ioctl", Arg(1, EQ, number))
    # Shared anonymous memory stays in use once most of it is unmapped, and so escapes the limit on address space.
    for flag in (mmap.MAP_SHARED, mmap.MAP_ANONYMOUS):
        add(seccomp.ALLOW, "mmap", Arg(3, MASKED_EQ, flag, 0))
    add(seccomp.ALLOW, "prctl", Arg(0, EQ, PR_SET_DUMPABLE), Arg(1, EQ, 1))
    add(seccomp.ALLOW, "renameat2", Arg(4, EQ, 0))
    add(seccomp.ALLOW, "prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))
    add(seccomp.ALLOW, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD | _CLONE_NAMESPACES, _CLONE_THREAD))
    # seccomp cannot read the flags of `clone3`. ENOSYS makes the C library fall back to `clone`.
    add(seccomp.ERRNO(errno.ENOSYS), "clone3")
    # asyncio wakes itself through a pair of stream sockets, which can reach nothing else.
    add(seccomp.ALLOW, "socketpair", Arg(0, EQ, socket.AF_UNIX), Arg(1, MASKED_EQ, _SOCKET_TYPE, socket.SOCK_STREAM))
    add(seccomp.ALLOW, "sendto", Arg(4, EQ, 0))
    # Scratch files need not last, and flushing would stall the host's disk.
    for name in ("fsync", "fdatasync"):
        add(seccomp.ERRNO(0), name)
    # `shutil.copy2` takes this error to mean that there are no extended attributes to copy.
    for name in ("listxattr", "llistxattr", "flistxattr"):
        add(seccomp.ERRNO(errno.ENOTSUP), name)
    # SQLite insists on locks. Nobody shares a scratch file, and a real lock on Python's files would be seen by others.
    for number in (fcntl.F_SETLK, fcntl.F_SETLKW):
        add(seccomp.ERRNO(0), "fcntl", Arg(1, EQ, number))

    with tempfile.TemporaryFile() as program:
        rules.export_bpf(program)
        program.seek(0)
        return program.read()
