import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from web_server import ok, server

from kcc.errors import InputError
from kcc.photos import Upload
from kcc.web.intake import Limits
from kcc.web.launch import listen
from kcc.web.routes.predict import Explanation

TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="module")
def photos(birds):
    return sorted((birds / "test").glob("*/00.jpg"))


@pytest.fixture(scope="module")
def client(saved_model):
    with server(saved_model, read_only=True, limits=Limits(upload_bytes=1 << 20)) as client:
        yield client


def predict(client, photo, **options):
    image = (f"{photo.parent.name}.jpg", photo.read_bytes())
    return client.post("/api/predict", files={"image": image}, **options)


@pytest.fixture
def gate(model, monkeypatch):
    """Holds the real backbone until it is set, and notes the size of each batch."""
    engine, gate = model.describer.engine(), threading.Event()
    tokens, gate.batches = engine.tokens, []

    def held(pixels, alone):
        gate.batches.append(len(pixels))
        gate.wait(60)
        return tokens(pixels, alone)

    monkeypatch.setattr(engine, "tokens", held)
    yield gate
    gate.set()


def until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def test_predict_gives_the_python_object_as_described(client, model, photos):
    answer = ok(predict(client, photos[0]))
    same = Upload(answer["image"], photos[0].read_bytes())
    assert answer == model.explain(same).to_dict()
    Explanation.model_validate(answer)
    paths = ok(client.get("/openapi.json"))["paths"]
    assert set(paths) == {"/api/predict", "/healthz"}
    form = paths["/api/predict"]["post"]["requestBody"]["content"]["multipart/form-data"]
    assert form["schema"]["required"] == ["image"]
    assert ok(client.get("/healthz")) == {"status": "ok", "model": True}


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"files": {"image": ("a.jpg", b"")}}, 422, "empty"),
        ({"files": {"image": ("a.jpg", b"words")}}, 422, "not a JPEG"),
        ({"files": {"photo": ("a.jpg", b"words")}}, 422, 'no file in the field "image"'),
        ({"files": {"image": (None, b"words")}}, 422, 'no file in the field "image"'),
        ({"files": [("image", ("a.jpg", b"a")), ("image", ("b.jpg", b"b"))]}, 422, "one photo"),
        ({"json": {"image": "a.jpg"}}, 415, "multipart/form-data"),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 400, "boundary"),
        (
            {"content": b"junk", "headers": {"content-type": "multipart/form-data; boundary=b"}},
            400,
            "form cannot be read",
        ),
        ({"files": {"image": ("a.jpg", bytes(2 << 20))}}, 413, "limit of 1 MiB"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause(client, request_, status, cause):
    response = client.post("/api/predict", **request_)
    assert response.status_code == status
    assert cause in response.json()["error"]


def test_an_upload_of_undeclared_length_is_cut_off(client):
    head = b'--b\r\nContent-Disposition: form-data; name="image"; filename="a.jpg"\r\n\r\n'
    body = iter([head, *[bytes(1 << 18)] * 8])
    headers = {"content-type": "multipart/form-data; boundary=b"}
    assert client.post("/api/predict", content=body, headers=headers).status_code == 413


def test_requests_share_batches_and_each_gets_its_own_answer(
    saved_model, model, photos, gate, monkeypatch, tmp_path
):
    monkeypatch.setattr(model.describer.engine(), "batch", 8)
    monkeypatch.setattr(model.describer.engine(), "workers", 1)
    (broken := tmp_path / "broken.jpg").write_bytes(b"words")
    with server(saved_model) as client, ThreadPoolExecutor(8) as pool:
        first = pool.submit(predict, client, photos[0])
        until(lambda: gate.batches)
        rest = [pool.submit(predict, client, photo) for photo in (broken, *photos[1:])]
        until(lambda: len(client.studio.batcher._waiting) == len(rest))
        gate.set()
        assert rest.pop(0).result().status_code == 422
        answers = [ok(one.result()) for one in (first, *rest)]
    assert gate.batches == [1, len(photos) - 1]
    assert [answer["image"] for answer in answers] == [f"{p.parent.name}.jpg" for p in photos]
    assert [answer["label"] for answer in answers] == [e.label for e in model.explain_each(photos)]


@pytest.mark.parametrize("limit", ["requests", "held_bytes"])
def test_overload_gets_503_and_passes(saved_model, photos, gate, limit):
    room_for_one = {"requests": 1, "held_bytes": photos[0].stat().st_size + 1000}[limit]
    limits = Limits(**{limit: room_for_one})
    with server(saved_model, limits=limits) as client, ThreadPoolExecutor(1) as pool:
        first = pool.submit(predict, client, photos[0])
        until(lambda: gate.batches)
        refused = predict(client, photos[0])
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert client.get("/healthz").status_code == 200
        gate.set()
        assert ok(first.result()) == ok(predict(client, photos[0]))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1234"}, 200),
        ({"host": "[::1]:1234", "origin": "http://[::1]:1234"}, 200),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 200),
        ({"host": "site.example"}, 403),
        ({"host": "localhost.site.example"}, 403),
        ({"host": "site.example", "origin": "http://site.example"}, 403),
        ({"origin": "http://site.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:1234", "origin": "http://localhost:4321"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "image"}, 403),
    ],
)
def test_only_its_own_pages_may_use_it(client, headers, status):
    response = client.get("/app/state", headers=headers)
    assert response.status_code == status
    assert "default-src 'self'" in response.headers["content-security-policy"]


def test_a_token_is_taken_as_a_header_or_from_the_link(saved_model, photos):
    with server(saved_model, token=TOKEN) as client:
        assert client.get("/healthz").status_code == 200
        for path in ("/", "/app/state", "/?token=wrong", "/?token=é"):
            assert client.get(path).status_code == 401
        assert predict(client, photos[0], headers={"authorization": "Bearer no"}).status_code == 401
        ok(predict(client, photos[0], headers={"authorization": f"Bearer {TOKEN}"}))
        assert client.get(f"/?token={TOKEN}").headers["location"] == "/"
        ok(client.get("/app/state"))
        assert client.get("/app/state", headers={"origin": "http://a.example"}).status_code == 403


def test_only_loopback_goes_without_a_token():
    for host, has_token in (("127.0.0.1", False), ("0.0.0.0", True)):
        with (listener := listen(host)).socket:
            assert bool(listener.token) == has_token
            with pytest.raises(InputError, match="in use"):
                listen(host, listener.socket.getsockname()[1])
    with pytest.raises(InputError, match="16 characters"):
        listen(token="short")


def test_read_only_refuses_every_change(client, saved_model):
    from kcc.web.routes import build, model, reviews

    changes = [
        (method, route.path)
        for module in (build, model, reviews)
        for route in module.router.routes
        for method in route.methods - {"GET"}
    ]
    assert len(changes) > 15
    for method, path in changes:
        filled = "/".join("1" if part.startswith("{") else part for part in path.split("/"))
        assert client.request(method, f"/app{filled}").status_code == 403, path
    assert not list(saved_model.parent.glob("*workspace"))


def test_without_a_model_predict_says_so(tmp_path, photos):
    with server(tmp_path / "new.kcc") as client:
        assert ok(client.get("/healthz"))["model"] is False
        response = predict(client, photos[0])
    assert (response.status_code, "no model yet" in response.text) == (409, True)
