"""Use all the cores that this process is given, and no more."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from threadpoolctl import ThreadpoolController


def core_count() -> int:
    """The least of CPU affinity, a container's quota and OMP_NUM_THREADS, which schedulers set."""
    limits = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1]
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["OMP_NUM_THREADS"]))
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        limits.append(-(-quota // period))
    return max(1, min(limits))


_lock = threading.Lock()
_limits = ExitStack()
_controller = cache(ThreadpoolController)
_users = 0


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """For work that already has a thread on every core. The last one out restores the setting."""
    global _users
    with _lock:
        if not _users:
            _limits.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()
