"""The pipeline from photos to keypoints: decode, backbone and method, overlapped on every core."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from PIL import Image

from kcc.cores import single_threaded_blas
from kcc.engines import open_engine
from kcc.engines.backbone import Backbone
from kcc.engines.base import Engine, Loaded
from kcc.engines.token_cache import cached_tokens
from kcc.errors import PhotoError
from kcc.masks import mask_cells, read_fitting_mask
from kcc.method.arrays import Array, to_numpy, unit
from kcc.method.foreground import foreground, salience
from kcc.method.keypoints import Features, describe
from kcc.method.tokens import Tokens
from kcc.photos import Source
from kcc.queues import batches, map_ahead
from kcc.settings import Runtime, Settings

LOOKAHEAD = 4  # batches for each worker; enough that one slow photo leaves no core idle


class Job(NamedTuple):
    source: Source
    name: str
    """What to call the photo if its source has no name."""
    mask: Source | None = None


class Seen(NamedTuple):
    """A batch of photos after the backbone. Arrays are on the engine's device."""

    engine: Engine
    jobs: list[Job]
    photos: list[Loaded]
    tokens: Tokens
    mask: Array | None
    """(B, N) the foreground, or None where it is left to the backbone's attention."""


type Segmenter = Callable[[Seen], Array]
"""Gives (B, N) the number of each patch's part, or -1."""


@dataclass(frozen=True)
class Describer:
    settings: Settings
    backbone: Backbone
    runtime: Runtime
    segmenter: Segmenter | None = None

    def engine(self, masked: bool = False) -> Engine:
        # A user's mask may hold what the backbone's attention takes for background.
        merge = self.settings.merges and not masked
        return open_engine(self.backbone, self.settings.size, merge, self.runtime)

    def map[T](
        self,
        jobs: Iterable[Job],
        finish: Callable[[Seen], Sequence[T]],
        *,
        images: bool = True,
    ) -> Iterator[T | PhotoError]:
        """One result for each job, in order, as it is ready; `finish` runs on the worker threads.

        Memory does not grow with the number of jobs. Without `images`, photos may lack theirs.
        """
        jobs = iter(jobs)
        if not (first := list(islice(jobs, 2))):
            return
        engine, alone = self.engine(masked=first[0].mask is not None), len(first) == 1
        images = images or self.settings.foreground == "sam" or self.segmenter is not None

        def run(batch: Sequence[Job]) -> list[T | PhotoError]:
            with single_threaded_blas():
                return engine.within_memory(
                    partial(self._run, engine, alone, finish, images), batch
                )

        groups = batches(chain(first, jobs), engine.batch)
        for results in map_ahead(engine.pool, run, groups, LOOKAHEAD * engine.workers):
            yield from results

    def features(self, seen: Seen) -> Features:
        published = self.settings.method == "paper"  # its segments are cut on the host
        return (describe if published else partial(seen.engine.run, describe))(
            seen.tokens,
            self.settings.n_keypoints,
            published=published,
            mask=seen.mask,
            parts=self.segmenter(seen) if self.segmenter else None,
        )

    def _run[T](
        self,
        engine: Engine,
        alone: bool,
        finish: Callable[[Seen], Sequence[T]],
        images: bool,
        jobs: Sequence[Job],
    ) -> list[T | PhotoError]:
        errors: dict[int, PhotoError] = {}
        good, photos, masks = [], [], []
        loaded = engine.load([(job.source, job.name) for job in jobs], images)
        for place, (job, photo) in enumerate(zip(jobs, loaded, strict=True)):
            try:
                if isinstance(photo, PhotoError):
                    raise photo
                if job.mask is not None:
                    masks.append(read_fitting_mask(job.mask, photo))
            except PhotoError as error:
                errors[place] = error
            else:
                good.append(job)
                photos.append(photo)

        results: Iterator[T] = iter(())
        if photos:
            pixels = [photo.pixels for photo in photos]
            cached = self.runtime.cache and not engine.outruns_cache
            tokens = (partial(cached_tokens, engine) if cached else engine.tokens)(pixels, alone)
            mask = self._foreground(tokens, photos, masks)
            seen = Seen(engine, good, photos, tokens, None if mask is None else engine.move(mask))
            results = iter(finish(seen))
        return [errors[place] if place in errors else next(results) for place in range(len(jobs))]

    def _foreground(
        self, tokens: Tokens, photos: list[Loaded], masks: list[Image.Image]
    ) -> Array | None:
        count, patches = tokens.attention.shape
        if not masks and self.settings.foreground == "sam":
            from kcc.engines.sam import segment_object

            guesses = to_numpy(foreground(unit(tokens.patches), salience(tokens.attention)))
            word, device = self.settings.foreground_word, self.runtime.device
            masks = [
                segment_object(photo.image, guess, word, device)
                for photo, guess in zip(photos, guesses, strict=True)
                if photo.image
            ]
        if masks:
            return np.stack([mask_cells(mask, patches) for mask in masks])
        return np.ones((count, patches), bool) if self.settings.foreground == "none" else None
