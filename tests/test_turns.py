import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

from kcc.engines.turns import Turns


def test_threads_share():
    turns, together = Turns(), threading.Barrier(3, timeout=60)

    def meet(_):
        with turns.shared():
            return together.wait()

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(meet, range(3))) == [0, 1, 2]


def test_nobody_works_beside_a_thread_that_is_alone():
    turns, working = Turns(), set()

    def work():
        working.add(threading.get_ident())
        time.sleep(0.0005)
        seen = len(working)
        working.remove(threading.get_ident())
        return seen

    def job(seed):
        shares, asks, twice = random.Random(seed).choices([True, False], k=3)
        seen = []
        with turns.shared() if shares else nullcontext():
            if shares:
                work()
            if asks:
                with turns.alone():
                    with turns.alone() if twice else nullcontext():
                        seen.append(work())
                    seen.append(work())
            if shares:
                work()
        return seen

    with ThreadPoolExecutor(4) as pool:
        assert {count for seen in pool.map(job, range(300), timeout=120) for count in seen} == {1}
