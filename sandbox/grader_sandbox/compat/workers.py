"""Runs in this one process the work that libraries would give to worker processes.

Tasks run one at a time, because they now share their globals, such as a seeded random generator.
"""

import ctypes
import os
import pickle
import threading
from collections.abc import Callable
from typing import Any

from grader_sandbox.compat.imports import patch_on_import
from grader_sandbox.compat.semaphore import ThreadSemaphore
from grader_sandbox.config import REPORTED_CPUS

# What makes `multiprocessing.pool.ThreadPool` use threads where its base class uses processes.
_THREAD_POOL_METHODS = ("Process", "_get_sentinels", "_get_worker_sentinels", "_help_stuff_finish")


def install() -> None:
    os.cpu_count = lambda: REPORTED_CPUS
    os.sched_getaffinity = lambda pid, /: set(range(REPORTED_CPUS))
    patch_on_import(
        {
            "multiprocessing.synchronize": _patch_locks,
            "multiprocessing.heap": _patch_shared_values,
            "multiprocessing.pool": _patch_pool,
            "concurrent.futures.process": _patch_executor,
            "joblib._parallel_backends": _patch_joblib,
            "torch._tensor": _patch_shared_tensors,
            "torch.utils.data.dataloader": _patch_data_loader,
        }
    )


def _pickled_copy(value: Any) -> Any:
    """What another process would receive, so that a task cannot change its caller's arguments."""
    return pickle.loads(pickle.dumps(value))


def _call_on_copies(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return _pickled_copy(function(*args, **kwargs))


def _patch_locks(synchronize: Any) -> None:
    synchronize._multiprocessing.SemLock = ThreadSemaphore


def _patch_shared_values(heap: Any) -> None:
    heap.Arena._dir_candidates = []  # It then uses the scratch folder instead of /dev/shm.


def _patch_pool(module: Any) -> None:
    """`ThreadPool` refers to `Pool` by name, so that class is changed in place and not replaced."""
    pool, thread_pool = module.Pool, module.ThreadPool
    initialise, terminate = pool.__init__, pool.terminate

    def with_one_worker(
        self: Any,
        processes: int | None = None,
        initializer: Any = None,
        initargs: Any = (),
        maxtasksperchild: int | None = None,
        context: Any = None,
    ) -> None:
        if not isinstance(self, thread_pool):
            processes = 1 if processes is None else min(processes, 1)
        initialise(self, processes, initializer, initargs, None, context)

    def set_up_queues(self: Any) -> None:
        thread_pool._setup_queues(self)
        tasks = self._inqueue

        def put(task: tuple[Any, ...] | None) -> None:
            if task is not None:
                job, index, function, args, kwargs = _pickled_copy(task)
                task = (job, index, _call_on_copies, (function, *args), kwargs)
            tasks.put(task)

        self._quick_put = put

    def terminate_with_task(self: Any) -> None:
        busy = bool(self._cache) and not isinstance(self, thread_pool)
        terminate(self)
        for worker in self._pool if busy else ():
            _interrupt(worker)

    for name in _THREAD_POOL_METHODS:
        setattr(pool, name, vars(thread_pool)[name])
    pool.__init__, pool._setup_queues, pool.terminate = with_one_worker, set_up_queues, terminate_with_task
    pool._wrap_exception = False


def _interrupt(thread: threading.Thread) -> None:
    """End a thread at its next line of Python. An abandoned task would use up the time of later calls."""
    if thread.is_alive():
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))


def _patch_executor(module: Any) -> None:
    from concurrent.futures import Future, ThreadPoolExecutor

    class ProcessPoolExecutor(ThreadPoolExecutor):
        def __init__(
            self,
            max_workers: int | None = None,
            mp_context: Any = None,
            initializer: Any = None,
            initargs: Any = (),
            *,
            max_tasks_per_child: int | None = None,
        ) -> None:
            super().__init__(1 if max_workers is None else min(max_workers, 1), "", initializer, initargs)

        def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
            try:
                function, args, kwargs = _pickled_copy((function, args, kwargs))
            except Exception as error:
                failed: Future[Any] = Future()
                failed.set_exception(error)
                return failed
            return super().submit(_call_on_copies, function, *args, **kwargs)

    module.ProcessPoolExecutor = ProcessPoolExecutor


def _patch_joblib(backends: Any) -> None:
    # joblib runs the tasks in the calling thread when a backend has only one job.
    for backend in (backends.LokyBackend, backends.MultiprocessingBackend):
        backend.effective_n_jobs = lambda self, n_jobs: 1


def _patch_shared_tensors(module: Any) -> None:
    module.Tensor.share_memory_ = lambda tensor: tensor  # Threads share it already.


def _patch_data_loader(module: Any) -> None:
    """Each loader acts as it would with `num_workers=0`, and keeps the attributes that it was given."""

    def iterator_without_workers(loader: Any) -> Any:
        workers, timeout = loader.num_workers, loader.timeout
        loader.num_workers = loader.timeout = 0
        try:
            return module._SingleProcessDataLoaderIter(loader)
        finally:
            loader.num_workers, loader.timeout = workers, timeout

    module.DataLoader.__iter__ = iterator_without_workers
    module.DataLoader.check_worker_number_rationality = lambda loader: None
