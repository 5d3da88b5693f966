"""Threads share a device, but now and then one needs it to itself."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._sharing: set[int] = set()
        self._queue: list[int] = []

    @contextmanager
    def shared(self) -> Iterator[None]:
        me = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: not self._queue)
            self._sharing.add(me)
        try:
            yield
        finally:
            with self._changed:
                self._sharing.remove(me)
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Wait until the others have left or are waiting too. It may stand inside either block."""
        me = threading.get_ident()
        with self._changed:
            self._queue.insert(0 if me in self._queue else len(self._queue), me)
            self._changed.notify_all()
        try:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._queue[0] == me and self._sharing.issubset(self._queue)
                )
            yield
        finally:
            with self._changed:
                self._queue.remove(me)
                self._changed.notify_all()
