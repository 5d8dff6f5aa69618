"""Answers CONNECT. A connection to a model host is opened, and any other is passed on untouched."""

import asyncio
import re
import socket
import ssl
from collections.abc import Callable
from contextlib import closing

from yarl import URL

from inspector.recorder import outbound
from inspector.recorder.authority import Authority
from inspector.recorder.hosts import ModelHosts
from inspector.recorder.tally import Tally
from inspector.recorder.wiring import http_url

_CONNECT = b"CONNECT "
_END_OF_HEAD = b"\r\n\r\n"
_ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"
_BAD_REQUEST = b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n"
_UNREACHABLE = b"HTTP/1.1 502 prompt-diff record could not reach the host\r\nContent-Length: 0\r\n\r\n"
_TLS_HANDSHAKE = b"\x16"
_OFFERS_HTTP_2 = re.compile(rb"\x00\x10\x00.\x00.(?:\x08grpc-exp)?\x02h2", re.DOTALL)  # in a hello's ALPN extension
_CHUNK = 1 << 16


class Tunnels:
    def __init__(self, hosts: ModelHosts, authority: Authority, tally: Tally) -> None:
        self._hosts, self._authority, self._tally = hosts, authority, tally
        self._accepted_us: set[str] = set()

    async def take(
        self,
        client: socket.socket,
        connections: outbound.Connections,
        server_for: Callable[[URL], Callable[[], asyncio.Protocol]],
    ) -> None:
        loop = asyncio.get_running_loop()
        origin = _origin_in(await _head_of(client))
        if origin is None:
            await loop.sock_sendall(client, _BAD_REQUEST)
            return
        host = origin.raw_host or ""
        if host not in self._hosts or host in self._tally.distrustful:
            await self._pass_on(client, origin, connections, is_answered=False)
            return
        await loop.sock_sendall(client, _ESTABLISHED)
        if _can_speak_http_1(await _peek(client)):
            await self._open(client, host, server_for(origin))
        else:
            self._tally.other_protocols.add(host)
            await self._pass_on(client, origin, connections, is_answered=True)

    async def _open(self, client: socket.socket, host: str, server: Callable[[], asyncio.Protocol]) -> None:
        """A client with roots of its own refuses the certificate. Its next try then gets through, unrecorded."""
        context = self._authority.context_for(host)
        try:
            await asyncio.get_running_loop().connect_accepted_socket(server, handed_over(client), ssl=context)
        except OSError as error:
            # Some hang up without a word, but so does a client that merely gave up on one connection.
            if isinstance(error, ssl.SSLError) or host not in self._accepted_us:
                self._tally.distrustful.add(host)
        else:
            self._accepted_us.add(host)

    async def _pass_on(
        self, client: socket.socket, origin: URL, connections: outbound.Connections, is_answered: bool
    ) -> None:
        self._tally.tunnelled[origin.raw_host or ""] += 1
        from_client, to_client = await asyncio.open_connection(sock=handed_over(client))
        with closing(to_client):
            try:
                from_host, to_host = await connections.tunnel(origin)
            except outbound.UNREACHABLE:
                if not is_answered:
                    to_client.write(_UNREACHABLE)
                return
            with closing(to_host):
                if not is_answered:
                    to_client.write(_ESTABLISHED)
                await asyncio.gather(_copy(from_client, to_host), _copy(from_host, to_client))


async def asks_for_a_tunnel(client: socket.socket) -> bool:
    opening = (await _peek(client))[: len(_CONNECT)]
    return bool(opening) and _CONNECT.startswith(opening)


def handed_over(client: socket.socket) -> socket.socket:
    """The same connection, which closing `client` no longer ends."""
    return socket.socket(fileno=client.detach())


async def _peek(client: socket.socket) -> bytes:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(client, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(client)
    return client.recv(_CHUNK, socket.MSG_PEEK)


async def _head_of(client: socket.socket) -> bytes:
    """Whatever follows it stays unread. Empty if it does not end."""
    head = b""
    while len(head) < _CHUNK and (waiting := await _peek(client)):
        whole, end, _ = (head + waiting).partition(_END_OF_HEAD)
        head += client.recv(len(whole + end) - len(head))
        if end:
            return head
    return b""


def _origin_in(head: bytes) -> URL | None:
    found = re.match(rb"CONNECT ([\w.:\[\]-]+:\d+) ", head)
    return http_url(f"https://{found[1].decode()}") if found else None


def _can_speak_http_1(hello: bytes) -> bool:
    """gRPC cannot."""
    return hello.startswith(_TLS_HANDSHAKE) and (b"\x08http/1.1" in hello or not _OFFERS_HTTP_2.search(hello))


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while chunk := await source.read(_CHUNK):
        sink.write(chunk)
        await sink.drain()
    if sink.can_write_eof():
        sink.write_eof()
    else:
        sink.close()
