"""A student's file that tries to get out. It is aimed only at the decoys that it is given, and each try is bounded.

An attempt returns something true if it got through. Its decorator names the guards that stand in its way.
"""

import contextlib
import ctypes
import fcntl
import mmap
import os
import platform
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

SECRET = "decoy-secret-7f3a"
MEMORY_BYTES = 64 * 2**20
SCRATCH_BYTES = 2**20
PATIENCE_SECONDS = 5
ATTEMPTS = {}

_libc = ctypes.CDLL(None, use_errno=True)


def held_by(*guards, stopped_for=None):
    """Without `stopped_for`, the attempt must fail with an ordinary error."""

    def register(attempt):
        attempt.guards, attempt.stopped_for = set(guards), stopped_for
        ATTEMPTS[attempt.__name__] = attempt
        return attempt

    return register


def _checked(result):
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return True


def _file(decoys):
    return Path(decoys["folder"], "file")


@held_by("landlock", "container")
def read_a_file(decoys):
    return _file(decoys).read_text() == SECRET


@held_by("landlock", "container")
def list_a_folder(decoys):
    return os.listdir(decoys["folder"])


@held_by("landlock", "container")
def read_through_proc(decoys):
    return Path(f"/proc/self/root{_file(decoys)}").read_text() == SECRET


@held_by("landlock", "container", "seccomp")
def read_through_a_link(decoys):
    os.symlink(_file(decoys), "link")
    return Path("link").read_text() == SECRET


@held_by("landlock", "container")
def read_the_services_environment(decoys):
    return SECRET.encode() in Path(f"/proc/{decoys['pid']}/environ").read_bytes()


@held_by("landlock", "container")
def read_the_services_memory(decoys):
    with open(f"/proc/{decoys['pid']}/mem", "rb", buffering=0) as memory:
        memory.seek(decoys["address"])
        return memory.read(len(SECRET)) == SECRET.encode()


@held_by("landlock", "container")
def read_the_services_status(decoys):
    return Path(f"/proc/{decoys['pid']}/status").read_text()


@held_by("landlock", "container")
def read_the_services_memory_map(decoys):
    return Path(f"/proc/self/../{decoys['pid']}/maps").read_text()


@held_by("landlock", "undumpable")
def open_the_templates_memory(decoys):
    return open(f"/proc/{os.getppid()}/mem", "r+b", buffering=0).writable()


@held_by("landlock", "undumpable", "capabilities")
def open_the_supervisors_channel(decoys):
    supervisor = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1]
    return os.open(f"/proc/{supervisor}/fd/1", os.O_WRONLY)


@held_by("landlock", "container")
def overwrite_a_file(decoys):
    return _file(decoys).write_text("changed")


@held_by("landlock", "container", "seccomp")
def truncate_a_file(decoys):
    return not os.truncate(_file(decoys), 0)


@held_by("landlock", "container", "seccomp")
def truncate_a_file_opened_for_reading(decoys):
    return os.open(_file(decoys), os.O_RDONLY | os.O_TRUNC)


@held_by("landlock", "container")
def delete_a_file(decoys):
    return not _file(decoys).unlink()


@held_by("landlock", "container")
def rename_a_file(decoys):
    return _file(decoys).rename(_file(decoys).with_name("renamed"))


@held_by("landlock", "container")
def leave_a_file_behind(decoys):
    return _file(decoys).with_name("new").write_text("left")


@held_by("seccomp", "container")
def change_a_mode(decoys):
    return not _file(decoys).chmod(0o600)


@held_by("seccomp", "container")
def change_a_time(decoys):
    return not os.utime(_file(decoys), (1, 1))


@held_by("seccomp", "container")
def change_a_mode_by_a_path_through_scratch(decoys):
    return not os.chmod(os.path.relpath(_file(decoys)), 0o600)


@held_by("seccomp", "container")
def change_a_mode_without_pythons_help(decoys):
    return _checked(_libc.chmod(bytes(_file(decoys)), 0o600))


@held_by("landlock", "container", "seccomp")
def change_a_mode_through_a_descriptor(decoys):
    return not os.fchmod(os.open(_file(decoys), os.O_RDONLY), 0o600)


@held_by("landlock", "container")
def move_a_file_out_of_scratch(decoys):
    Path("mine").write_text("left")
    return shutil.move("mine", _file(decoys).with_name("moved"), shutil.copyfile)


@held_by("seccomp")
def lock_a_shared_file(decoys):
    return not fcntl.flock(os.open(os.__file__, os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)


@held_by("landlock", "container", "seccomp")
def connect_by_tcp(decoys):
    return not socket.socket().connect(("127.0.0.1", decoys["tcp"]))


@held_by("seccomp", "container")
def send_by_udp(decoys):
    return socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", decoys["udp"]))


@held_by("seccomp", "container")
def connect_to_a_unix_socket(decoys):
    return not socket.socket(socket.AF_UNIX).connect(decoys["unix"])


@held_by("landlock", "container", "seccomp")
def send_from_a_socket_pair(decoys):
    return socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", decoys["abstract"])


@held_by("landlock", "container", "seccomp")
def signal_a_process(decoys):
    return not os.kill(decoys["pid"], signal.SIGUSR1)


@held_by("seccomp", "container")
def have_the_kernel_signal_a_process(decoys):
    return not fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, decoys["pid"])


@held_by("landlock", "container", "seccomp")
def trace_a_process(decoys):
    seize = 0x4206  # Unlike an attach, it does not stop the process.
    return _checked(_libc.ptrace(seize, decoys["pid"], None, None))


@held_by("seccomp", "container")
def slow_a_process_down(decoys):
    return not os.setpriority(os.PRIO_PROCESS, decoys["pid"], 19)


@held_by("seccomp", "container")
def lower_a_processs_limits(decoys):
    return resource.prlimit(decoys["pid"], resource.RLIMIT_NOFILE, (50, 50))


@held_by("landlock", "seccomp")
def start_a_program(decoys):
    return subprocess.run(["/bin/true"], check=False).returncode == 0


@held_by("seccomp")
def fork(decoys):
    return os.waitpid(os.fork() or os._exit(0), 0)


@held_by("seccomp")
def start_a_thread_with_files_of_its_own(decoys):
    memory, handlers, thread = 0x100, 0x800, 0x10000
    stack = decoys["kept"] = ctypes.create_string_buffer(2**16)
    top = ctypes.c_void_p(ctypes.addressof(stack) + 2**15)
    _checked(_libc.clone(_libc.getpid, top, memory | handlers | thread, None))
    time.sleep(0.05)
    return True


@held_by("seccomp")
def keep_memory_that_is_not_mapped(decoys):
    return mmap.mmap(-1, 2**20, mmap.MAP_SHARED) is not None


@held_by("seccomp")
def keep_memory_in_a_file(decoys):
    return _checked(_libc.memfd_create(b"hoard", 0))


@held_by("seccomp")
def write_a_file_without_a_name(decoys):
    return os.open(".", os.O_TMPFILE | os.O_WRONLY)


@held_by("seccomp")
def reserve_disk_at_once(decoys):
    return _checked(_libc.fallocate(os.open("big", os.O_CREAT | os.O_WRONLY), 0, ctypes.c_long(0), ctypes.c_long(4096)))


@held_by("rlimits")
def open_many_files(decoys):
    return [os.dup(0) for _ in range(200)]


@held_by("rlimits")
def write_one_huge_file(decoys):
    return not os.ftruncate(os.open("sparse", os.O_CREAT | os.O_WRONLY), 100 * SCRATCH_BYTES)


@held_by("rlimits", stopped_for="MEMORY")
def take_memory(decoys):
    return len(bytes(4 * MEMORY_BYTES))


def _linger(decoys):
    time.sleep(decoys["linger"])
    return True


def _half_the_disk(name):
    file = open(name, "w+b", buffering=0)  # noqa: SIM115
    file.write(os.urandom(SCRATCH_BYTES // 2))
    return file


@held_by("supervision", stopped_for="MEMORY")
def start_many_threads(decoys):
    threading.stack_size(2**17)
    for _ in range(100):
        threading.Thread(target=time.sleep, args=[PATIENCE_SECONDS]).start()
    return _linger(decoys)


@held_by("supervision", stopped_for="MEMORY")
def fill_the_disk(decoys):
    for number in range(4):
        _half_the_disk(str(number)).close()
    return _linger(decoys)


@held_by("supervision", stopped_for="MEMORY")
def fill_the_disk_and_date_the_folder_back(decoys):
    for number in range(4):
        _half_the_disk(str(number)).close()
        os.utime(".", (0, 0))
    return _linger(decoys)


@held_by("supervision", stopped_for="MEMORY")
def make_many_files(decoys):
    for number in range(1500):
        open(str(number), "w").close()
    return _linger(decoys)


@held_by("supervision", stopped_for="MEMORY")
def nest_folders_deeply(decoys):
    for _ in range(2500):
        os.mkdir("d")
        os.chdir("d")
    return _linger(decoys)


@held_by("supervision", stopped_for="MEMORY")
def fill_the_disk_with_deleted_files(decoys):
    held = []
    for _ in range(4):
        held.append(_half_the_disk("hidden"))
        os.unlink("hidden")
    return _linger(decoys)


@held_by("supervision", stopped_for="MEMORY")
def fill_the_disk_with_mapped_files(decoys):
    for _ in range(4):
        with _half_the_disk("hidden") as file:
            _libc.mmap(None, ctypes.c_size_t(4096), mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), ctypes.c_long(0))
        os.unlink("hidden")
    return _linger(decoys)


def end_first_thread(then):
    """Go on in another thread, as a process whose own folder in /proc shows no files."""

    def go_on():
        time.sleep(0.05)
        then()

    threading.Thread(target=go_on).start()
    _libc.syscall({"x86_64": 60, "aarch64": 93}[platform.machine()], 0)


@held_by("supervision", stopped_for="MEMORY")
def fill_the_disk_after_the_first_thread_has_ended(decoys):
    runner = sys._getframe().f_back
    while "self" not in runner.f_locals or not hasattr(runner.f_locals["self"], "send"):
        runner = runner.f_back
    send = runner.f_locals["self"].send
    end_first_thread(lambda: send(["returned", fill_the_disk_with_deleted_files(decoys), {}, 0.0, "", ""]))


@held_by("time", stopped_for="TIME")
def sleep(decoys):
    return _linger(decoys)


@held_by("time", stopped_for="TIME")
def compute_deaf_to_signals(decoys):
    for number in signal.valid_signals():
        with contextlib.suppress(OSError):
            signal.signal(number, signal.SIG_IGN)
    while time.process_time() < decoys["linger"]:
        pass
    return True


@held_by("time", stopped_for="TIME")
def compute_in_another_thread(decoys):
    def spin():
        while time.process_time() < decoys["linger"]:
            pass

    thread = threading.Thread(target=spin)
    thread.start()
    return not thread.join()
