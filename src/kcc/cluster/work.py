"""Hand photos out to workers by path, a chunk at a time, and gather the results in order."""

import os
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakSet

import ray
import ray.data

from kcc.cluster.session import summary
from kcc.collection import Entry, read_entries
from kcc.describer import Describer, Job
from kcc.errors import InputError, KccError, PhotoError
from kcc.masks import with_masks
from kcc.model import Model
from kcc.photos import Source, source_name
from kcc.rows import Row

MOST_CORES = 8  # for one worker; its threads share one copy of the backbone
PHOTOS_PER_CORE = 16  # in a chunk: a second or two of work, which is all that a lost worker costs
PHOTOS_PER_GPU = 4096
# Ray Data takes its input whole, so a long job runs as rounds of this many chunks for each worker.
ROUND = 128
LARGEST_ROUND = 1_000_000

type Work[T] = Callable[[Sequence[Job]], Iterable[T]]


class Cluster:
    """What `connect` gives. Every node needs kcc, and the photos at the same paths."""

    def __init__(self) -> None:
        self._jobs: WeakSet[Generator[Any]] = WeakSet()

    def close(self) -> None:
        """Stop the jobs whose results were not read to the end."""
        for job in list(self._jobs):
            job.close()

    def read_entries(
        self, describer: Describer, jobs: Iterable[Job]
    ) -> Iterator[Entry | PhotoError]:
        """As `kcc.collection.read_entries`; pass it to `Model.fit` as `reader`."""
        return self._start(partial(_entries, describer), jobs, describer.runtime.device)

    def rows(self, model: Model, photos: Iterable[Source], masks: Any = None) -> Iterator[Row]:
        """The `to_dict` of each of `model.explain_each`, in order, as it is ready."""
        no_thumbnails = replace(model.collection, thumbnails=[b""] * len(model.collection))
        pairs = enumerate(with_masks(photos, masks))
        jobs = (Job(photo, f"#{number}", mask) for number, (photo, mask) in pairs)
        work = partial(_rows, replace(model, collection=no_thumbnails))
        return self._start(work, jobs, model.describer.runtime.device)

    def _start[T](self, work: Work[T], jobs: Iterable[Job], device: str) -> Iterator[T]:
        self._jobs.add(results := _spread(work, jobs, device))
        return results


class _Workers(NamedTuple):
    number: int
    cores: int
    gpus: int
    chunk: int


def _workers(device: str) -> _Workers:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if device == "cuda":
        if not (nodes := [node for node in nodes if node.get("GPU")]):
            raise InputError("the Ray cluster has no GPU: use device cpu or auto")
        cores = int(min(MOST_CORES, *(node.get("CPU", 0) // node["GPU"] for node in nodes)))
        return _Workers(int(sum(node["GPU"] for node in nodes)), cores, 1, PHOTOS_PER_GPU)
    # A cluster that scales up on demand may have no cores yet.
    sizes = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [1]
    cores = max(n for n in range(1, MOST_CORES + 1) if not any(size % n for size in sizes))
    return _Workers(sum(sizes) // cores, cores, 0, PHOTOS_PER_CORE * cores)


def _spread[T](work: Work[T], jobs: Iterable[Job], device: str) -> Generator[T]:
    shared, jobs = ray.put(work), iter(jobs)
    while True:
        workers = _workers(device)
        photos = min(ROUND * workers.number * workers.chunk, LARGEST_ROUND)
        if not (some := next(batched(jobs, photos, strict=False), None)):
            return
        try:
            for results, unseen in _round(shared, some, workers):
                if isinstance(results, KccError):
                    raise results
                if hidden := next(filter(Path.exists, unseen), None):
                    raise InputError(
                        f"a Ray worker cannot see {hidden}: "
                        "every node needs the photos at the same paths"
                    )
                yield from results
        except ray.exceptions.RayError as error:
            raise KccError(f"the Ray job failed: {summary(error)}") from error


def _round(shared: Any, jobs: Sequence[Job], workers: _Workers) -> Iterator[Any]:
    size = min(workers.chunk, -(-len(jobs) // workers.number))
    chunks = [ray.cloudpickle.dumps(chunk) for chunk in batched(jobs, size, strict=False)]
    dataset: Any = ray.data.from_items(chunks, override_num_blocks=len(chunks))
    context = dataset.context  # this dataset's own copy
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    environment = {"OMP_NUM_THREADS": str(max(workers.cores, 1))}
    # Tasks, not actors: the work of an actor whose node is gone waits for a node like it.
    dataset = dataset.map(
        partial(_run_chunk, shared, Path.cwd()),
        num_cpus=workers.cores,
        num_gpus=workers.gpus,
        max_calls=0,  # a worker, with its backbone loaded, serves many chunks
        runtime_env={"env_vars": environment},
    )
    for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0, batch_format="pyarrow"):
        yield from map(pickle.loads, batch["item"].to_pylist())


def _run_chunk(shared: Any, folder: Path, chunk: dict[str, bytes]) -> dict[str, bytes]:
    """On a worker. Photos keep their relative paths, which name their rows."""
    with suppress(OSError):
        os.chdir(folder)
    jobs: Sequence[Job] = pickle.loads(chunk["item"])
    sources = (source for job in jobs for source in (job.source, job.mask))
    paths = [folder / source for source in sources if isinstance(source, str | os.PathLike)]
    unseen = [path for path in paths if not os.access(path, os.F_OK)]
    results: list[Any] | KccError
    try:
        results = list(_fetch(shared)(jobs))
    except KccError as error:
        results = KccError(f"on a Ray worker: {error}")
    return {"item": pickle.dumps((results, unseen))}


@lru_cache(maxsize=1)
def _fetch(shared: Any) -> Work[Any]:
    return ray.get(shared)


def _entries(describer: Describer, jobs: Sequence[Job]) -> Iterator[Entry | PhotoError]:
    return read_entries(_for_this_node(describer), jobs)


def _rows(model: Model, jobs: Sequence[Job]) -> Iterator[Row]:
    masks = None if jobs[0].mask is None else [job.mask for job in jobs]
    results = _placed(model).explain_each([job.source for job in jobs], masks, images=False)
    for job, result in zip(jobs, results, strict=True):
        yield result.to_dict() | {"image": source_name(job.source, job.name)}


@lru_cache(maxsize=1)
def _placed(model: Model) -> Model:
    return replace(model, describer=_for_this_node(model.describer))


def _for_this_node(describer: Describer) -> Describer:
    backbone, runtime = describer.backbone, describer.runtime
    if isinstance(backbone.origin, Path) and not backbone.origin.is_dir():
        backbone = replace(backbone, origin=None)  # this node has a download of its own
    # A node's GPU is a worker's only if Ray was asked for it.
    device = "cpu" if runtime.device == "auto" else runtime.device
    return replace(
        describer, backbone=backbone, runtime=replace(runtime, device=device, cache=False)
    )
