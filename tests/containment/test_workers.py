"""Code that asks for worker processes runs without them, and code that needs more is told what to change."""

import socket
import textwrap

import pytest

from tests.support.containment import SETUPS, as_main, call, load, run_file

pytestmark = pytest.mark.slow


TASKS = """
    import asyncio, concurrent.futures, multiprocessing, multiprocessing.dummy, multiprocessing.pool, os, random
    import threading, time
    def square(x): return x * x
    def spin():
        while True: pass
    def spoil(items): items.clear()
    def remember(value): globals()["kept"] = value
    def recall(): return kept
    def draw(seed):
        random.seed(seed)
        time.sleep(0.001)
        return random.random()
    def nested(x):
        with concurrent.futures.ProcessPoolExecutor() as pool:
            return pool.submit(square, x).result()
    def error_of(function, *args):
        try:
            function(*args)
        except Exception as error:
            return error
"""
WORK = {
    "a pool's methods": """
        with multiprocessing.Pool(2, remember, [7], maxtasksperchild=1) as pool:
            assert pool.map(square, range(20)) == list(pool.imap(square, range(20))) == [x * x for x in range(20)]
            assert pool.starmap(pow, [(2, 3)]) == [8] and sorted(pool.imap_unordered(square, [2, 1])) == [1, 4]
            assert pool.apply(recall) == 7 and pool.apply_async(int, ["11"], {"base": 2}).get(10) == 3
    """,
    "closing and joining": """
        results, pool = [], multiprocessing.get_context("spawn").Pool(os.cpu_count() - 1)
        pool.apply_async(square, [3], callback=results.append)
        pool.close()
        pool.join()
        assert results == [9]
    """,
    "abandoning a task that never ends": """
        with multiprocessing.Pool() as pool:
            assert type(error_of(pool.apply_async(spin).get, 0.05)) is multiprocessing.TimeoutError
        pool.join()
    """,
    "many large pools": """
        for _ in range(30):
            assert multiprocessing.Pool(200).map(square, [2]) == [4]
    """,
    "an executor": """
        with concurrent.futures.ProcessPoolExecutor(200) as pool:
            assert list(pool.map(square, range(4), chunksize=2)) == [0, 1, 4, 9]
            assert pool.submit(nested, 3).result() == 9 and pool.submit(dict, function=1).result() == {"function": 1}
    """,
    "tasks get copies, raise, and seed themselves": """
        for pool in (multiprocessing.Pool(4), concurrent.futures.ProcessPoolExecutor(4)):
            with pool:
                items = [1]
                assert list(pool.map(spoil, [items])) == [None] and items == [1]
                assert type(error_of(lambda: list(pool.map(square, ["x"])))) is TypeError
                assert "local" in str(error_of(lambda: list(pool.map(lambda x: x, [1]))))
                assert list(pool.map(draw, range(8))) == [random.Random(seed).random() for seed in range(8)]
    """,
    "threads run together": """
        from concurrent.futures import ThreadPoolExecutor
        for make in (multiprocessing.pool.ThreadPool, multiprocessing.dummy.Pool, ThreadPoolExecutor):
            with make(3) as pool:
                assert sorted(pool.map(threading.Barrier(3).wait, [10] * 3)) == [0, 1, 2]
    """,
    "locks, queues and values between threads": """
        lock, ready, queue = multiprocessing.RLock(), multiprocessing.Event(), multiprocessing.Queue(1)
        total, slots = multiprocessing.Value("i", 0), multiprocessing.BoundedSemaphore(1)
        def add():
            ready.wait()
            with lock, lock, slots:
                total.value += 1
            queue.put("done")
        for _ in range(3):
            threading.Thread(target=add).start()
        ready.set()
        assert [queue.get(timeout=10) for _ in range(3)] == ["done"] * 3 and total.value == 3
        assert type(error_of(slots.release)) is ValueError and slots.acquire() and not slots.acquire(timeout=0.01)
    """,
}
LIBRARIES = {
    "joblib": """
        import threading
        from joblib import Parallel, delayed
        for backend in ("loky", "multiprocessing", "threading"):
            assert Parallel(-1, backend)(delayed(abs)(-n) for n in range(3)) == [0, 1, 2]
        wait = threading.Barrier(2).wait
        assert sorted(Parallel(2, "threading")(delayed(wait)(10) for _ in range(2))) == [0, 1]
    """,
    "scikit-learn": """
        import numpy as np, warnings
        from sklearn import cluster, ensemble, linear_model, model_selection, neighbors
        warnings.simplefilter("error")
        X, y = np.arange(40.0).reshape(20, 2), np.arange(20) % 2
        for model in (
            cluster.KMeans(2),
            ensemble.HistGradientBoostingClassifier(max_iter=2),
            ensemble.RandomForestClassifier(3, n_jobs=-1),
            neighbors.KNeighborsClassifier(algorithm="brute", n_jobs=2),
        ):
            assert len(model.fit(X, y).predict(X)) == 20
        assert len(model_selection.cross_val_score(linear_model.LogisticRegression(), X, y, n_jobs=2)) == 5
    """,
}
# Each with a word of the advice that it must get. PORT is a listener of the test's own.
REFUSED = {
    "multiprocessing.Process(target=print).start()": "multiprocessing.Pool",
    "multiprocessing.get_context('spawn').Process(target=print).start()": "multiprocessing.Pool",
    "multiprocessing.Manager()": "multiprocessing.Pool",
    "os.fork() or os._exit(0)": "multiprocessing.Pool",
    "multiprocessing.shared_memory.SharedMemory(create=True, size=8)": "ordinary array",
    "subprocess.run(['true'])": "other programs",
    "subprocess.check_output('true', shell=True)": "other programs",
    "os.popen('true')": "other programs",
    "socket.create_connection(('127.0.0.1', PORT))": "no network",
    "urllib.request.urlopen(f'http://localhost:{PORT}', timeout=1)": "no network",
}


@pytest.fixture(scope="module", params=["local", pytest.param("docker", marks=pytest.mark.slow)])
def setup(request):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
    return SETUPS[request.param]


@pytest.fixture(scope="module")
def launcher(setup):
    with setup.start(memory_bytes=2**30) as started:
        yield started


@pytest.mark.parametrize("body", WORK.values(), ids=WORK)
def test_it_works(launcher, body):
    assert run_file(launcher, textwrap.dedent(TASKS) + as_main(body)) == 1


def test_libraries_work():
    with SETUPS["local"].start(["sklearn"], memory_bytes=2**30) as launcher:
        assert {name: run_file(launcher, as_main(body)) for name, body in LIBRARIES.items()} == dict.fromkeys(
            LIBRARIES, 1
        )


@pytest.mark.parametrize(("statement", "advice"), REFUSED.items(), ids=REFUSED)
def test_a_refusal_says_what_to_change(launcher, statement, advice):
    text = f"import multiprocessing.shared_memory, os, socket, subprocess, urllib.request\ndef main(PORT): {statement}"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        error = run_file(launcher, text, listener.getsockname()[1])
    assert isinstance(error, OSError) and advice in str(error)


def test_a_shell_command_fails_by_its_status_and_prints_why(launcher):
    sandbox, printed = launcher.acquire(), []
    process = load(sandbox, "import os\ndef main(): return os.system('true')")
    process.session.on_output = lambda out, err: printed.append(err)
    assert call(process, "main") != 0
    launcher.release(sandbox)
    assert "other programs" in "".join(printed)


def test_a_file_that_uses_no_workers_loads_none_of_their_modules(launcher):
    loaded = run_file(launcher, "import sys\ndef main(): return list(sys.modules)")
    assert not {"multiprocessing", "concurrent.futures.process"}.intersection(loaded)
