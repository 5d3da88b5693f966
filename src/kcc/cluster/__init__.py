"""Spread `fit` and `predict` over a Ray cluster. The results are those of a local run."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from kcc.errors import KccError
from kcc.extras import has_extra, require_extra

if TYPE_CHECKING:
    from kcc.cluster.work import Cluster

RAY_PYTHON = (3, 14)
"""The newest Python for which Ray has a build."""


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Use the cluster at HOST:PORT, or `auto` for this machine's. `local` starts a private one."""
    if not has_extra("ray") and sys.version_info[:2] > RAY_PYTHON:
        this, works = (f"{major}.{minor}" for major, minor in (sys.version_info[:2], RAY_PYTHON))
        raise KccError(
            f"Ray has no build for Python {this}: install kcc with its ray extra on Python {works}"
        )
    require_extra("ray", "running on a cluster")
    from kcc.cluster.session import session
    from kcc.cluster.work import Cluster

    with session(address), closing(Cluster()) as cluster:
        yield cluster
