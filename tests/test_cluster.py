"""Real Ray clusters on this machine's loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from functools import partial
from importlib.util import find_spec
from ipaddress import ip_address
from itertools import cycle
from pathlib import Path

import pytest
from PIL import Image

from kcc import cluster
from kcc.errors import InputError, KccError, MissingExtraError
from kcc.model import Model
from kcc.photos import Deferred

needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")

# A process that a shell starts in the background ignores Ctrl-C, and so do its children.
INTERRUPTIBLE_KCC = """
import signal, sys, kcc.cli
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(kcc.cli.main())
"""


def local_rows(model, photos, masks=None):
    return [one.to_dict() for one in model.explain_each(photos, masks, images=False)]


@pytest.fixture(scope="module")
def photos(birds):
    return sorted((birds / "test").glob("*/*"))


@needs_ray
def test_a_private_cluster_is_private_stops_on_ctrl_c_and_resumes(
    kcc, saved_model, photos, tmp_path
):
    from ray.thirdparty_files import psutil

    (tmp_path / "photos").mkdir()
    for number, photo in enumerate(photos * 5):
        (tmp_path / "photos" / f"{number:03}{photo.suffix}").symlink_to(photo)
    (tmp_path / "photos" / "broken.jpg").write_text("not a photo")
    # One core makes chunks small, and the job a few chunks long, on any machine.
    options = {"cwd": tmp_path, "env": os.environ | {"OMP_NUM_THREADS": "1"}}
    arguments = ["predict", saved_model, "photos", "--format", "jsonl"]
    on_ray = [*arguments, "-o", "rows.jsonl", "--ray", "local"]
    journal = tmp_path / ".rows.jsonl.partial"

    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTIBLE_KCC, *on_ray],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    ) as run:
        while run.poll() is None and not (journal.exists() and journal.stat().st_size):
            time.sleep(0.02)
        assert run.poll() is None, run.stderr.read()
        driver = psutil.Process(run.pid)
        driver.suspend()
        try:
            started = driver.children(recursive=True)
            sockets = [one for each in (driver, *started) for one in each.net_connections()]
            commands = " ".join(word for each in started for word in each.cmdline())
            settings = [each.environ() for each in started if each.name() == "raylet"]
        finally:
            run.send_signal(signal.SIGINT)
            driver.resume()
        output, messages = run.communicate(timeout=60)

    assert any(one.status == "LISTEN" for one in sockets)
    assert all(ip_address(end.ip).is_loopback for one in sockets for end in one[3:5] if end)
    assert "dashboard.py" not in commands  # the process that reports usage and asks for metadata
    assert [(one["RAY_USAGE_STATS_ENABLED"], one["RAY_AUTH_MODE"]) for one in settings] == [
        ("0", "token")
    ]
    assert (run.returncode, output) == (130, "")
    assert "resume" in messages.splitlines()[-1]
    assert "Traceback" not in messages
    left = psutil.wait_procs(started, timeout=3)[1]
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []

    # A changed row shows that the journal was used, and not worked out again.
    journal.write_text(journal.read_text().replace('"width"', '"kept": true, "width"', 1))
    assert kcc(*on_ray, status=3, **options).stdout == ""
    rows = list(map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines()))
    assert rows[0].pop("kept")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        assert rows == local_rows(Model.load(saved_model), sorted(Path("photos").iterdir()))


@needs_ray
class TestTwoNodes:
    @pytest.fixture(scope="class")
    @classmethod
    def nodes(cls, model, photos):
        from kcc.cluster.session import private_node

        before, threads = dict(os.environ), set(threading.enumerate())
        with (
            private_node(1) as head,
            private_node(1, head.gcs_address) as second,
            cluster.connect(head.gcs_address) as connected,
        ):
            yield connected, second
            unfinished = connected.rows(model, cycle(photos))
            next(unfinished)
        # A thread of Ray's that is still at work would end this process.
        assert [
            thread.name
            for thread in set(threading.enumerate()) - threads
            if not thread.name.startswith("kcc")
        ] == []
        assert {name for name in os.environ if "RAY" in name} <= set(before)

    def test_fitting_gives_the_same_file(self, nodes, birds, small, saved_model, tmp_path):
        model = Model.fit(birds / "train", backbone=small, reader=nodes[0].read_entries)
        model.save(tmp_path / "ray.kcc")
        assert (tmp_path / "ray.kcc").read_bytes() == saved_model.read_bytes()

    def test_masks_and_nameless_photos_give_the_same_rows(self, nodes, model, photos, tmp_path):
        some = [*photos[:2], tmp_path / "gone.png", Image.open(photos[2]).copy()]
        masks = [Image.linear_gradient("L").resize(Image.open(one).size) for one in photos[:4]]
        assert list(nodes[0].rows(model, some, masks)) == local_rows(model, some, masks)

    def test_a_photo_that_workers_cannot_see_stops_the_job(self, nodes, model, photos):
        with photos[0].open("rb") as file:
            only_here = Path(f"/dev/fd/{os.dup2(file.fileno(), 900)}")
            try:
                with pytest.raises(InputError, match="cannot see /dev/fd/900"):
                    list(nodes[0].rows(model, [only_here]))
            finally:
                os.close(900)

    def test_asking_for_a_gpu_that_is_not_there_does_not_hang(self, nodes, saved_model, photos):
        import ray

        from kcc.settings import Runtime

        if ray.cluster_resources().get("GPU"):
            pytest.skip("this machine has a GPU")
        with pytest.raises(InputError, match="no GPU"):
            list(nodes[0].rows(Model.load(saved_model, runtime=Runtime("cuda")), photos))

    def test_losing_a_worker_and_then_its_node_loses_no_row(
        self, nodes, model, photos, tmp_path, monkeypatch
    ):
        import ray

        connected, second = nodes
        node, raylet = second.node_id, second.all_processes["raylet"][0].process.pid

        def fetch(photo):
            """On the second node: die once, and the next time take the node along."""
            if ray.get_runtime_context().get_node_id() == node:
                if (tmp_path / "worker").exists():
                    (tmp_path / "node").touch()
                    os.kill(raylet, signal.SIGKILL)
                (tmp_path / "worker").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return photo

        monkeypatch.setattr("kcc.cluster.work.PHOTOS_PER_CORE", 4)
        monkeypatch.setattr("kcc.cluster.work.ROUND", 4)
        expected, rows, taken = local_rows(model, photos), [], []

        def endless():
            while True:
                number = len(taken)
                taken.append(photo := photos[number % len(photos)])
                yield Deferred(
                    f"{number}", partial(fetch, photo) if number % 4 == 3 else photo.absolute
                )

        after = 0
        for row in connected.rows(model, endless()):
            rows.append(row)
            assert len(taken) - len(rows) < 2 * 4 * 4  # it reads no further than one round ahead
            after += (tmp_path / "node").exists()
            if after > 40 or len(rows) > 2000:
                break

        assert (tmp_path / "node").exists()
        assert rows == [expected[n % len(photos)] | {"image": f"{n}"} for n in range(len(rows))]


@needs_ray
def test_an_address_without_a_cluster_is_refused_at_once():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"no Ray cluster at {address}"):
            cluster.connect(address).__enter__()
        for wrong in (f"ray://{address}", "127.0.0.1", "127.0.0.1:port"):
            with pytest.raises(InputError, match="HOST:PORT"):
                cluster.connect(wrong).__enter__()


@pytest.mark.parametrize(
    ("python", "error", "message"),
    [((3, 14), MissingExtraError, "ray extra"), ((3, 15), KccError, r"Python 3\.15.*Python 3\.14")],
)
def test_without_ray_the_way_out_is_named(monkeypatch, python, error, message):
    with monkeypatch.context() as patch, pytest.raises(error, match=message):
        patch.setattr("kcc.extras.find_spec", lambda name: None)
        patch.setattr(sys, "version_info", python)
        cluster.connect("local").__enter__()
