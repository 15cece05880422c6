"""What honest files do must work behind the guards."""

import numpy as np
import pytest

from tests.support.containment import SETUPS, as_main, run_file

COPIES_AND_MOVES = """
    import os, shutil
    from pathlib import Path
    os.makedirs("one/two")
    Path("a").touch()
    Path("a").write_text("kept")
    Path("a").touch()
    os.chmod("a", 0o644)
    os.utime("a", (1, 1))
    with open("a") as file:
        os.chmod(file.fileno(), 0o644)
    shutil.copy("a", "one")
    shutil.copy2("a", "b")
    shutil.copy(os.__file__, "os.txt")
    shutil.move("b", "one/two")
    shutil.copytree("one", "three")
    shutil.move("three", "one/two")
    os.replace("a", "one/c")
    Path("one/two/three").rename("four")
    found = {str(path): path.read_text() for path in Path().glob("*/**/*") if path.is_file()}
    assert found == dict.fromkeys(["one/a", "one/c", "one/two/b", "four/a", "four/two/b"], "kept"), found
    assert not os.path.exists("a") and not os.path.exists("b")
    try:
        os.chmod("missing", 0o644)
    except FileNotFoundError:
        shutil.rmtree("one")
    assert not os.path.exists("one")
"""
WORK = {
    "numpy": """
        import numpy as np
        np.save("a.npy", np.linalg.inv(np.eye(3) * 2))
        assert np.load("a.npy", mmap_mode="r").trace() == 1.5 and np.fft.fft([1, 1])[0] == 2
        np.testing.assert_allclose(np.polynomial.Polynomial([1, 1])(np.random.default_rng(0).random()), 1.5, 1)
    """,
    "threads": """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(8) as pool:
            assert sum(pool.map(abs, range(100))) == 4950
    """,
    "asyncio": """
        import asyncio
        async def both():
            return await asyncio.gather(asyncio.sleep(0.01, 1), asyncio.to_thread(abs, -2))
        assert asyncio.run(both()) == [1, 2]
    """,
    "sqlite3": """
        import sqlite3
        for name in (":memory:", "results.db"):
            with sqlite3.connect(name) as database:
                database.execute("create table t as select 7")
            assert database.execute("select * from t").fetchall() == [(7,)]
    """,
    "zoneinfo": """
        import datetime, zoneinfo
        assert datetime.datetime(2024, 7, 1, tzinfo=zoneinfo.ZoneInfo("Europe/Paris")).tzname() == "CEST"
    """,
    "hashlib": """
        import hashlib, secrets, uuid
        assert hashlib.sha256(b"").hexdigest().startswith("e3b0") and hashlib.pbkdf2_hmac("sha1", b"a", b"b", 2)
        assert secrets.token_hex() and uuid.uuid4()
    """,
    "logging": """
        import logging
        logging.basicConfig(filename="run.log", level=logging.INFO)
        logging.info("loss %s", 0.5)
        assert "loss 0.5" in open("run.log").read()
    """,
    "tempfile": """
        import pathlib, shutil, tempfile
        with tempfile.TemporaryFile() as file, tempfile.NamedTemporaryFile(), tempfile.TemporaryDirectory() as folder:
            file.write(b"x")
            pathlib.Path(folder, "a").touch()
            shutil.copyfile(__file__, pathlib.Path(folder, "b"))
            shutil.move(pathlib.Path(folder, "b"), "c")
    """,
    "copies and moves": COPIES_AND_MOVES,
    "archives": """
        import pathlib, shutil
        pathlib.Path("data/deep").mkdir(parents=True)
        pathlib.Path("data/deep/a").write_text("kept")
        for kind in ("zip", "gztar"):
            shutil.unpack_archive(shutil.make_archive("packed", kind, "data"), kind)
            assert pathlib.Path(kind, "deep/a").read_text() == "kept"
    """,
    "questions about the system": """
        import getpass, mimetypes, os
        assert mimetypes.guess_type("a.png")[0] == "image/png"
        assert "VmRSS" in open("/proc/self/status").read() and ".so" in open("/proc/self/maps").read()
        assert getpass.getuser() and os.environ["OMP_NUM_THREADS"] == "1"
    """,
    "compression": """
        import bz2, gzip, lzma, pickle
        for module in (bz2, gzip, lzma):
            assert pickle.loads(module.decompress(module.compress(pickle.dumps([1])))) == [1]
    """,
    "introspection": """
        import csv, decimal, doctest, inspect, os, platform, timeit, unittest.mock, warnings
        warnings.warn("careful")
        assert "def main" in inspect.getsource(main) and os.cpu_count() and platform.python_version()
        assert timeit.timeit("1", number=10) > 0 and doctest.testmod().failed == 0
    """,
}
PLOT = """
    import matplotlib.pyplot as plt
    def main():
        plt.plot([3, 2, 1], label="$loss$")
        plt.legend()
        plt.savefig("loss.png")
        plt.show()
        return open("loss.png", "rb").read(4)
"""


# Without Landlock there are only fewer guards, and a new container for each file.
@pytest.fixture(scope="module", params=["local", pytest.param("docker", marks=pytest.mark.slow)])
def setup(request):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
    return SETUPS[request.param]


@pytest.fixture(scope="module")
def launcher(setup):
    with setup.start(["numpy"], memory_bytes=2**29) as started:
        yield started


@pytest.mark.parametrize("body", WORK.values(), ids=WORK)
def test_it_works(launcher, body):
    assert run_file(launcher, as_main(body)) == 1


@pytest.mark.usefixtures("first_landlock")
def test_files_move_between_folders_under_the_first_version_of_landlock():
    with SETUPS["local"].start() as launcher:
        assert launcher.acquire().landlock == 1
        assert run_file(launcher, as_main(COPIES_AND_MOVES)) == 1


def test_the_rest_of_its_folder_in_proc_stays_closed(launcher):
    for name in ("environ", "cmdline", "mountinfo", "net/tcp"):
        assert isinstance(run_file(launcher, "def main(name): open(f'/proc/self/{name}')", name), PermissionError)


def test_a_large_array_crosses_both_ways(launcher):
    array = np.random.default_rng(0).random(3_000_000)
    assert np.array_equal(run_file(launcher, "def main(array): return array[::-1]", array), array[::-1])


def test_matplotlib_draws_where_the_lab_allows_it(setup):
    with setup.start(["numpy", "matplotlib"], memory_bytes=2**29) as launcher:
        assert run_file(launcher, PLOT) == b"\x89PNG"


def test_a_package_that_the_lab_does_not_allow_is_not_found(launcher):
    assert isinstance(run_file(launcher, "def main(): import matplotlib"), ModuleNotFoundError)
