"""Folders of files that can be made again: bounded in size, and safe to share between processes."""

import hashlib
import os
import zlib
from collections.abc import Buffer
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from kcc.files import atomic


class Cache:
    """Past `limit` bytes, the entries used longest ago go. One that cannot write just misses."""

    def __init__(self, name: str, limit: int) -> None:
        self._name = name
        self._limit = limit
        self._unswept = limit

    @property
    def folder(self) -> Path:
        return Path(os.environ.get("KCC_CACHE") or user_cache_path("kcc")) / self._name

    def get(self, key: str) -> Path | None:
        path = self._path(key)
        with suppress(OSError):
            os.utime(path)
        return path if path.is_file() else None

    def put(self, key: str, content: Buffer) -> None:
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic(self._path(key), durable=False) as scratch:
                self._unswept += scratch.write_bytes(content)
            if self._unswept > self._limit / 32:
                self._unswept = 0
                self._sweep()

    def get_checked(self, key: str) -> memoryview | None:
        """What `put_checked` stored, if it is whole: a power cut can leave holes in an entry."""
        with suppress(OSError):
            if path := self.get(key):
                with path.open("rb") as file:
                    entry = memoryview(bytearray(os.fstat(file.fileno()).st_size))
                    file.readinto(entry)
                if len(entry) > 4 and entry[-4:] == zlib.crc32(entry[:-4]).to_bytes(4):
                    return entry[:-4]
        return None

    def put_checked(self, key: str, content: bytes) -> None:
        self.put(key, content + zlib.crc32(content).to_bytes(4))

    def _path(self, key: str) -> Path:
        return self.folder / hashlib.sha256(key.encode()).hexdigest()[:32]

    def _sweep(self) -> None:
        entries = []
        for path in self.folder.iterdir():
            with suppress(FileNotFoundError):  # another process may be sweeping too
                entries.append((path.stat(), path))
        room = self._limit * 31 / 32
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            room -= status.st_size
            if room < 0:
                path.unlink(missing_ok=True)
