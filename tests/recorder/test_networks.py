"""The recorder reaches its upstream the way that the program would have. Every proxy here is a mock on loopback."""

import os
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from socketserver import ThreadingTCPServer

import pytest
import trustme

from tests.making import COMMAND, patched
from tests.recorder.mock import VARIABLES, Provider, recording

AS_ON_MACOS = "import sys, types, inspector.recorder.run; sys.platform = 'darwin'"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


class Socks(Provider):
    """Answers as the provider itself, once it has been told where to connect."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        host = self.rfile.read(self.rfile.read(5)[4])
        self.rfile.read(2)
        self.server.hosts.append(host)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        super().handle()


@contextmanager
def serving(handler, tls=None):
    with ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.received, server.hosts, server.address = [], [], f"127.0.0.1:{server.server_address[1]}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("variables", "is_used"),
    [
        ({"ALL_PROXY": "http://{}"}, True),
        ({"all_proxy": "{}"}, True),
        ({"ALL_PROXY": "socks5://{}", "HTTP_PROXY": "http://{}"}, True),
        ({"ALL_PROXY": "http://{}", "NO_PROXY": "127.0.0.1"}, False),
    ],
    ids=["all", "no scheme", "the scheme's own first", "bypassed"],
)
def test_a_proxy_for_all_schemes(log, provider, monkeypatch, variables, is_used):
    with serving(Provider) as proxy:
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(proxy.address))
        with recording(log) as recorder:
            assert recorder.post("/plain").status == 200
    assert (len(proxy.received), len(provider.received)) == (is_used, not is_used)


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_a_socks_proxy_is_given_the_hosts_name(log, provider, monkeypatch, scheme):
    monkeypatch.setenv(VARIABLES[0], f"http://localhost:{provider.server_port}")
    with serving(Socks) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.address}")
        with recording(log) as recorder:
            assert recorder.post("/plain").read() == b"{}"
    assert (proxy.hosts, provider.received) == ([b"localhost"], [])


def test_a_socks_proxy_that_is_down_gives_a_502(log, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{closed.getsockname()[1]}")
        with recording(log) as recorder:
            assert recorder.post("/plain").status == 502


def seen_by_the_command(log, variables, command=(COMMAND,)):
    script = ["sh", "-c", f'echo "{variables}"']
    return subprocess.run([*command, "record", "-o", log, "--", *script], capture_output=True, text=True).stdout.split()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ["127.0.0.1", "127.0.0.1"]),
        ({"NO_PROXY": "a.test"}, ["a.test,127.0.0.1", "a.test,127.0.0.1"]),
        ({"NO_PROXY": "a.test", "no_proxy": "b.test"}, ["a.test,127.0.0.1", "b.test,127.0.0.1"]),
        ({"no_proxy": "*"}, ["*", "*"]),
    ],
)
def test_the_command_bypasses_proxies_for_loopback_and_where_it_did(log, monkeypatch, given, expected):
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    assert seen_by_the_command(log, "$NO_PROXY $no_proxy") == expected


def test_on_macos_the_command_keeps_the_systems_proxy_and_its_exceptions(log):
    system = f"""{AS_ON_MACOS}
inspector.recorder.proxy_variables.getproxies = lambda: {{'https': 'http://proxy.test:3128'}}
sys.modules['_scproxy'] = types.SimpleNamespace(_get_proxy_settings=lambda: {{'exceptions': ('*.local',)}})"""
    seen = seen_by_the_command(log, "$https_proxy $NO_PROXY", patched(system))
    assert seen == ["http://proxy.test:3128", ".local,127.0.0.1"]


def self_signed(path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(path)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context


@pytest.mark.parametrize(("store", "status"), [("mock.pem", 200), ("other.pem", 502)])
def test_a_certificate_is_trusted_if_the_systems_store_holds_it(log, monkeypatch, tmp_path, store, status):
    keychain = f"""{AS_ON_MACOS}
from contextlib import nullcontext
sys.modules['truststore._api']._configure_context = lambda tls: nullcontext(tls.load_verify_locations({store!r}))"""
    self_signed(tmp_path / "other.pem")
    with serving(Provider, self_signed(tmp_path / "mock.pem")) as upstream:
        monkeypatch.setenv(VARIABLES[0], f"https://{upstream.address}")
        with recording(log, command=patched(keychain)) as recorder:
            assert recorder.post("/plain").status == status
