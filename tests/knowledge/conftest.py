import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    """An empty folder for the local copies, in place of the user's."""
    monkeypatch.setenv("VEDETTE_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("NVD_API_KEY", raising=False)
    return tmp_path / "data"


@pytest.fixture
def write(tmp_path):
    """Writes text, or anything else as JSON, and returns the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return path

    return write


@pytest.fixture
def serve():
    """Starts a loopback server. ``answer(request)`` returns a status and a body, and may add a false length."""
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body, *length = answer(self)
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(length[0] if length else len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *args):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}/"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
