import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from entroseg.errors import InputError
from entroseg.papers.fetch import fetch_image

CONTENT = bytes(range(256)) * 40
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/hang-up":
            return
        if self.path == "/absent":
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"/cut": CONTENT[:100], "/other": CONTENT[::-1]}.get(self.path, CONTENT))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.fixture
def target(tmp_path):
    return tmp_path / "out" / "scene.tif"


def fetch(address, target, folder=None):
    fetch_image(name="sar/scene.tif", address=address, sha256=SHA256, folder=folder, image=target)


def test_a_download_arrives_whole(server, target):
    fetch(f"{server}/good", target)
    assert target.read_bytes() == CONTENT


@pytest.mark.parametrize(
    "path, cause",
    [
        ("other", "wrong checksum"),
        ("absent", "HTTP 404"),
        ("cut", "Cannot download"),
        ("hang-up", "Cannot download"),
    ],
)
def test_a_bad_download_is_named_and_leaves_nothing(server, target, path, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        fetch(f"{server}/{path}", target)
    assert "sar/scene.tif" in str(refusal.value)
    assert len(str(refusal.value)) < 200
    assert list(target.parent.iterdir()) == []


def test_a_local_folder_serves_in_place_of_the_download(server, target, tmp_path):
    (tmp_path / "sar").mkdir()
    (tmp_path / "sar/scene.tif").write_bytes(CONTENT)
    fetch(f"{server}/absent", target, str(tmp_path))
    assert target.read_bytes() == CONTENT


@pytest.mark.parametrize("content, cause", [(None, "is missing"), (b"x", "has the wrong checksum")])
def test_a_bad_local_file_is_named_and_not_downloaded(server, target, tmp_path, content, cause):
    (tmp_path / "sar").mkdir()
    if content:
        (tmp_path / "sar/scene.tif").write_bytes(content)
    with pytest.raises(InputError, match=f"sar/scene.tif {cause}"):
        fetch(f"{server}/good", target, str(tmp_path))
    assert list(target.parent.iterdir()) == []
