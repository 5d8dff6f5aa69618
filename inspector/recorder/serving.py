"""Accepts connections on the recorder's one port, as a base URL and as an HTTPS proxy."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress

from aiohttp import web
from yarl import URL

from inspector.recorder import outbound
from inspector.recorder.log_file import LogFile
from inspector.recorder.proxy import Proxy
from inspector.recorder.routes import Routes
from inspector.recorder.tunnels import Tunnels, asks_for_a_tunnel, handed_over

_SHUTDOWN_SECONDS = 1
_PAUSE_SECONDS = 0.1


@asynccontextmanager
async def serving(
    listener: socket.socket, routes: Routes, tunnels: Tunnels | None, log: LogFile
) -> AsyncIterator[None]:
    async with aclosing(outbound.Connections()) as connections:
        front = _Front(routes, tunnels, connections, log)
        accepting = asyncio.create_task(front.accept(listener))
        try:
            yield
        finally:
            accepting.cancel()
            await front.shut_down()


class _Front:
    def __init__(
        self, routes: Routes, tunnels: Tunnels | None, connections: outbound.Connections, log: LogFile
    ) -> None:
        self._tunnels, self._connections, self._log = tunnels, connections, log
        self._for_base_urls = self._server(routes)
        self._by_origin: dict[URL, web.Server] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def accept(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        while True:
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # out of descriptors, or the client has already left
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            self._tasks.add(task := asyncio.create_task(self._take(client)))
            task.add_done_callback(self._tasks.discard)

    async def shut_down(self) -> None:
        for task in self._tasks:
            task.cancel()
        servers = [self._for_base_urls, *self._by_origin.values()]
        for server in servers:
            server.pre_shutdown()
        await asyncio.gather(*(server.shutdown(_SHUTDOWN_SECONDS) for server in servers))

    async def _take(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            if self._tunnels and await asks_for_a_tunnel(client):
                await self._tunnels.take(client, self._connections, self._server_for)
            else:
                await asyncio.get_running_loop().connect_accepted_socket(self._for_base_urls, handed_over(client))

    def _server_for(self, origin: URL) -> web.Server:
        if origin not in self._by_origin:
            self._by_origin[origin] = self._server(Routes({}, origin))
        return self._by_origin[origin]

    def _server(self, routes: Routes) -> web.Server:
        return web.Server(
            Proxy(routes, self._connections, self._log).handle,
            handler_cancellation=True,
            auto_decompress=False,
            access_log=None,
            logger=_silent_logger(),
            **outbound.HEADER_LIMITS,  # type: ignore[arg-type]
        )


def _silent_logger() -> logging.Logger:
    """The server's own messages would land in the program's terminal, and can quote a header."""
    logger = logging.Logger("proxy")
    logger.disabled = True
    return logger
