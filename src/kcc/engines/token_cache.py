"""Remember tokens by the pixels that gave them, so that cross-validation runs a photo once."""

import hashlib
from collections.abc import Sequence

import numpy as np
from safetensors.numpy import load, save

from kcc.cache import Cache
from kcc.engines.base import Engine
from kcc.method.arrays import Array, floats, to_numpy
from kcc.method.tokens import Tokens

CAPACITY = 5000  # photos that fit, with the default backbone
_cache = Cache("tokens", 4 << 30)


def pixel_digest(pixels: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(to_numpy(pixels))).hexdigest()[:32]


def cached_tokens(engine: Engine, pixels: Sequence[Array], alone: bool) -> Tokens:
    keys = [f"{engine.key} {pixel_digest(photo)}" for photo in pixels]
    entries = {key: _cache.get_checked(key) for key in keys}
    found = {key: Tokens(**load(bytes(entry))) for key, entry in entries.items() if entry}
    if missing := {key: photo for key, photo in zip(keys, pixels, strict=True) if key not in found}:
        tokens = engine.tokens(list(missing.values()), alone)
        fresh = [to_numpy(floats(array)) for array in tokens]
        for row, key in enumerate(missing):
            found[key] = Tokens(*(np.ascontiguousarray(array[row]) for array in fresh))
            _cache.put_checked(key, save(found[key]._asdict()))
    columns = zip(*(found[key] for key in keys), strict=True)
    return Tokens(*(engine.move(np.stack(column)) for column in columns))
