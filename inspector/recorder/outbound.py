"""The connection to an upstream, made the way that the program itself would have made it."""

import os
import ssl
from collections.abc import Mapping
from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.client_middlewares import ClientMiddlewareType
from multidict import CIMultiDict
from yarl import URL

HEADER_LIMITS = {"max_line_size": 1 << 20, "max_field_size": 1 << 20, "max_headers": 10_000}
UNREACHABLE = (aiohttp.ClientError, TimeoutError, OSError)
_HOP_BY_HOP = frozenset(
    ("connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade", "host", "expect")
)
_CLIENT_DEFAULTS = ("Accept", "Accept-Encoding", "User-Agent", "Content-Type")
_CERTIFICATE_VARIABLES = ("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CODEX_CA_CERTIFICATE")
_CONNECT_SECONDS = 30


def connector() -> aiohttp.TCPConnector:
    trust = ssl.create_default_context()
    for path in filter(None, map(os.environ.get, _CERTIFICATE_VARIABLES)):
        with suppress(OSError):  # the program's own runtime passes over a bad file too
            trust.load_verify_locations(path)
    return aiohttp.TCPConnector(limit=0, ssl=trust)


def session(connections: aiohttp.BaseConnector, *middlewares: ClientMiddlewareType) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=connections,
        connector_owner=False,
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=_CLIENT_DEFAULTS,
        auto_decompress=False,
        middlewares=middlewares,
        **HEADER_LIMITS,  # type: ignore[arg-type]
    )


def proxy_for(target: URL) -> str | None:
    """From HTTPS_PROXY and NO_PROXY."""
    return None if proxy_bypass(target.host or "") else getproxies().get(target.scheme)


def authorised(target: URL, headers: Mapping[str, str]) -> URL:
    """A request's own authorization outranks a user and password in the base URL."""
    return target.with_user(None) if "Authorization" in headers else target


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    spellings: dict[str, str] = {}  # the library keeps a repeated header only if it is spelt the same
    return CIMultiDict(
        (spellings.setdefault(name.lower(), name), value)
        for name, value in headers.items()
        if name.lower() not in _HOP_BY_HOP and not name.lower().startswith("sec-websocket-")
    )
