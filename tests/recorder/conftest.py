import threading
from http.server import ThreadingHTTPServer

import pytest

from tests.recorder.mock import VARIABLES, Provider


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


@pytest.fixture(autouse=True)
def scratch_home(monkeypatch, tmp_path):
    """The recorder reads the settings of known clients, and must not find the real ones."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in (
        "CODEX_HOME",
        "CLAUDE_CONFIG_DIR",
        "GEMINI_CLI_HOME",
        "ANTHROPIC_API_BASE",
        "ANTHROPIC_API_URL",
        "OPENAI_API_BASE",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def provider(monkeypatch):
    with Server(("127.0.0.1", 0), Provider) as server:
        server.received, server.release = [], threading.Event()
        for variable, api in zip(VARIABLES, ("claude", "gpt", "gemini"), strict=True):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}/{api}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.release.set()
        server.shutdown()


@pytest.fixture
def log(tmp_path, provider):
    return tmp_path / "calls.jsonl"
