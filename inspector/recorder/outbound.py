"""The connection to an upstream, made the way that the program itself would have made it."""

import asyncio
import os
import re
import ssl
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import aiohttp_socks
import python_socks
import truststore
from aiohttp.client_middlewares import ClientMiddlewareType
from multidict import CIMultiDict
from python_socks.async_.asyncio.v2 import Proxy
from yarl import URL

from inspector.recorder.trust import CERTIFICATE_VARIABLES

HEADER_LIMITS = {"max_line_size": 1 << 20, "max_field_size": 1 << 20, "max_headers": 10_000}
UNREACHABLE = (
    aiohttp.ClientError,
    TimeoutError,
    OSError,
    aiohttp_socks.ProxyError,
    aiohttp_socks.ProxyConnectionError,
    aiohttp_socks.ProxyTimeoutError,
    python_socks.ProxyError,
    asyncio.IncompleteReadError,  # a SOCKS proxy hung up
)
_HOP_BY_HOP = frozenset(
    ("connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade", "host", "expect")
)
_CLIENT_DEFAULTS = ("Accept", "Accept-Encoding", "User-Agent", "Content-Type")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_SOCKS_PORT = 1080
_CONNECT_SECONDS = 30
_NEXT_ADDRESS_SECONDS = 0.25
_WATCH_SECONDS = 0.5


class Connections:
    """One pool for direct connections and HTTP proxies, and one for each SOCKS proxy."""

    def __init__(self) -> None:
        self._trust = _trusted_certificates()
        self._direct = aiohttp.TCPConnector(limit=0, ssl=self._trust)
        self._by_socks: dict[URL, aiohttp.TCPConnector] = {}

    def session(self, target: URL, *middlewares: ClientMiddlewareType) -> aiohttp.ClientSession:
        """Its responses can still be read once it is closed."""
        connector, proxy = self._direct, _proxy_for(target)
        if proxy and proxy.scheme.startswith("socks"):
            connector, proxy = self._through_socks(proxy), None
        return aiohttp.ClientSession(
            connector=connector,
            connector_owner=False,
            proxy=proxy,
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=_CLIENT_DEFAULTS,
            auto_decompress=False,
            middlewares=middlewares,
            **HEADER_LIMITS,  # type: ignore[arg-type]
        )

    async def tunnel(self, origin: URL) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        host, port = origin.raw_host or "", origin.port or 0
        if proxy := _proxy_for(origin):
            trust = self._trust if proxy.scheme == "https" else None
            stream = await Proxy(**_settings_of(proxy), proxy_ssl=trust).connect(host, port, timeout=_CONNECT_SECONDS)
            return stream.reader, stream.writer
        async with asyncio.timeout(_CONNECT_SECONDS):
            return await asyncio.open_connection(host, port, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)

    async def aclose(self) -> None:
        for connector in (self._direct, *self._by_socks.values()):
            await connector.close()

    def _through_socks(self, proxy: URL) -> aiohttp.TCPConnector:
        if proxy not in self._by_socks:
            self._by_socks[proxy] = aiohttp_socks.ProxyConnector(**_settings_of(proxy), limit=0, ssl=self._trust)
        return self._by_socks[proxy]


def _settings_of(proxy: URL) -> dict[str, Any]:
    kinds = python_socks.ProxyType
    kind = {"socks4": kinds.SOCKS4, "socks4a": kinds.SOCKS4, "http": kinds.HTTP, "https": kinds.HTTP}
    return {
        "proxy_type": kind.get(proxy.scheme, kinds.SOCKS5),
        "host": proxy.host or "",
        "port": proxy.port or _SOCKS_PORT,
        "username": proxy.user,
        "password": proxy.password,
        "rdns": proxy.scheme != "socks4",  # the SDKs leave names to the proxy, also under socks5://
    }


def _trusted_certificates() -> ssl.SSLContext:
    # On Linux, OpenSSL's files are the system's store, and truststore would read them again for each connection.
    is_in_files = sys.platform == "linux"
    trust = ssl.create_default_context() if is_in_files else truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for path in filter(None, map(os.environ.get, CERTIFICATE_VARIABLES)):
        with suppress(OSError):  # the program's own runtime passes over a bad file too
            trust.load_verify_locations(path)
    return trust


def _proxy_for(target: URL) -> URL | None:
    proxies = getproxies()
    named = proxies.get(target.scheme) or proxies.get("all")
    if not named or proxy_bypass(target.host or ""):
        return None
    try:
        return URL(named if "://" in named else f"http://{named}")
    except ValueError:
        raise aiohttp.InvalidURL("the proxy") from None  # its address may hold a password


async def chunks_of(answer: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """After a bad chunk size the library closes the connection, but leaves its reader waiting."""
    while not answer.content.at_eof():
        try:
            async with asyncio.timeout(_WATCH_SECONDS):
                chunk = await answer.content.readany()
        except TimeoutError:
            if answer.connection is None or not answer.connection.closed:
                continue
            if not (chunk := answer.content.read_nowait()) and not answer.content.at_eof():
                raise aiohttp.ClientPayloadError from None
        if chunk:
            yield chunk


def sendable(text: str) -> str:
    """The library reads a header that holds a control character, but refuses to write one."""
    return _CONTROL_CHARACTER.sub(" ", text)


def authorised(target: URL, headers: Mapping[str, str]) -> URL:
    """A request's own authorization outranks a user and password in the base URL."""
    return target.with_user(None) if "Authorization" in headers else target


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    spellings: dict[str, str] = {}  # the library keeps a repeated header only if it is spelt the same
    return CIMultiDict(
        (spellings.setdefault(name.lower(), name), sendable(value))
        for name, value in headers.items()
        if name.lower() not in _HOP_BY_HOP and not name.lower().startswith("sec-websocket-")
    )
