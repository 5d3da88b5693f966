"""Joining and starting Ray clusters, quietly and with no word to any outside address."""

import logging
import os
import secrets
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import ray
import ray.data
from ray._private import ray_constants
from ray._private.authentication_test_utils import reset_auth_token_state
from ray._private.node import Node
from ray._private.parameter import RayParams

from kcc.cores import core_count
from kcc.errors import InputError, KccError

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 5
LEAVE_SECONDS = 30
DATA_THREADS = ("StreamingExecutor", "iter_threaded", "ray-data")
STORE_BYTES = 2 << 30  # the model and results in flight; photos never pass through the store
LONGEST_FOLDER = 30  # Ray's sockets lie below it, and a socket's path has about 100 bytes
NODE_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps a node to loopback
    "RAY_worker_niceness": "0",  # or else workers starve, and time out, on a busy machine
}


@contextmanager
def session(address: str) -> Iterator[None]:
    """Be connected to Ray for the length of the block, and leave every setting as it was."""
    with ExitStack() as stack:
        stack.enter_context(_discreet())
        if ray.is_initialized():
            if address != "auto":
                raise InputError("this program is connected to Ray already: use the address auto")
        else:
            if address == "local":
                address = stack.enter_context(private_node(core_count())).gcs_address
            elif address != "auto":
                _check_reachable(address)
            stack.callback(_leave)
            _join(address)
        yield


class _QuietNode(Node):
    def start_api_server(self, **_: object) -> None:
        """Leave it out: it queries cloud metadata addresses even with usage reports off."""


@contextmanager
def private_node(cores: int, head: str | None = None) -> Iterator[Node]:
    """A node that listens on loopback only: a cluster's head, or one that joins `head`."""
    short = len(tempfile.gettempdir()) <= LONGEST_FOLDER or os.name != "posix"
    with (
        tempfile.TemporaryDirectory(
            prefix="kcc", dir=None if short else "/tmp", ignore_cleanup_errors=True
        ) as folder,
        ExitStack() as stack,
    ):
        if head is None:
            stack.enter_context(_own_token())
        options = RayParams(
            gcs_address=head,
            node_ip_address=LOOPBACK,
            num_cpus=cores,
            resources={"TPU": 0},  # a node that has one asks a metadata address about it
            object_store_memory=min(STORE_BYTES, cores << 27),
            temp_dir=folder,
            no_monitor=True,
            include_dashboard=False,
            include_log_monitor=False,  # type: ignore[arg-type]
            dashboard_agent_listen_port=0,
        )
        # In two steps, so that the processes are stopped even if Ctrl-C comes as they start.
        node = _QuietNode.__new__(_QuietNode)
        stack.callback(_stop, node)
        with _discreet(), _environment(**NODE_SETTINGS):
            try:
                Node.__init__(node, options, head=head is None, shutdown_at_exit=False)
            except Exception as error:  # Ray raises plain Exception too
                raise KccError(f"a private Ray cluster did not start: {summary(error)}") from error
        yield node


def summary(error: BaseException) -> str:
    """One line of a Ray error. That of a failed task ends with its cause."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[-1 if isinstance(error, ray.exceptions.RayTaskError) else 0]


def _stop(node: Node) -> None:
    if getattr(node, "all_processes", None):
        node.kill_all_processes(check_alive=False, allow_graceful=True, wait=True)


def _join(address: str) -> None:
    try:
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(
            f"cannot join the Ray cluster at {address}; kcc must run on one of its nodes "
            f"({summary(error)})"
        ) from error


def _leave() -> None:
    """Ray Data's threads outlive a job cut short, and one that calls a closed Ray ends Python."""
    for thread in threading.enumerate():
        if thread.name.startswith(DATA_THREADS):
            thread.join(LEAVE_SECONDS)
    ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray itself tries a dead address for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port) or "/" in address:
        raise InputError(f"a Ray address is local, auto or the head's HOST:PORT, not {address}")
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError as error:
        raise InputError(f"no Ray cluster at {address}: {error.strerror or error}") from None


@contextmanager
def _discreet() -> Iterator[None]:
    with (
        _environment(RAY_USAGE_STATS_ENABLED="0"),
        # Or else Ray learns this machine's address by aiming a socket at a public DNS server.
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Or else, under `uv run`, it uploads the current folder, photos and all, to each worker.
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        ExitStack() as stack,
    ):
        for logger in map(logging.getLogger, ("ray", "ray.data")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


@contextmanager
def _own_token() -> Iterator[None]:
    """Other users of this machine can reach its loopback, and a cluster runs what it is sent."""
    try:
        with _environment(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32)):
            reset_auth_token_state()
            yield
    finally:
        reset_auth_token_state()


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)
