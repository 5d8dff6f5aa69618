"""A reverse proxy on loopback that passes each call to one fixed upstream, unchanged, and logs it."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from inspector.recorder.log_file import LOGGED_HEADERS, Call, LogFile

_LOOPBACK = "127.0.0.1"
_HOP_BY_HOP = frozenset(
    ("connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade", "host", "expect")
)
_CLIENT_DEFAULTS = ("Accept", "Accept-Encoding", "User-Agent", "Content-Type")
_CONNECT_SECONDS = 30
_SHUTDOWN_SECONDS = 1


@asynccontextmanager
async def serving(upstreams: Mapping[str, URL], log: LogFile) -> AsyncIterator[str]:
    """Serves each upstream under /NAME, and yields the proxy's own address."""
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=_CLIENT_DEFAULTS,
        auto_decompress=False,
    ) as session:
        proxy = _Proxy(upstreams, session, log)
        server = web.Server(proxy.handle, handler_cancellation=True, auto_decompress=False, access_log=None)
        runner = web.ServerRunner(server, shutdown_timeout=_SHUTDOWN_SECONDS)
        await runner.setup()
        try:
            await web.TCPSite(runner, _LOOPBACK, 0).start()
            yield f"http://{_LOOPBACK}:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()


class _Proxy:
    def __init__(self, upstreams: Mapping[str, URL], session: aiohttp.ClientSession, log: LogFile) -> None:
        self._upstreams = upstreams
        self._session = session
        self._log = log

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        start = time.time()
        name, slash, rest = request.rel_url.raw_path.removeprefix("/").partition("/")
        upstream = self._upstreams.get(name)
        if upstream is None:
            return _error(404, f"prompt-diff record forwards only /{', /'.join(self._upstreams)}")
        # Only the path and the query come from the client, so no request can choose its host.
        target = URL.build(
            scheme=upstream.scheme,
            authority=upstream.raw_authority,
            path=upstream.raw_path.rstrip("/") + slash + rest,
            query_string="&".join(filter(None, [upstream.raw_query_string, request.rel_url.raw_query_string])),
            encoded=True,
        )
        headers = {name: request.headers[name] for name in LOGGED_HEADERS if name in request.headers}
        logged_url = str(target.with_user(None).with_query(None))
        call = Call(
            logged_url, headers, await request.content.read(), request.headers.get("Content-Encoding", ""), start
        )
        try:
            return await self._forward(request, target, call)
        except asyncio.CancelledError:
            call.error = "the client abandoned the call"
            raise
        finally:
            self._log.append(call, time.time())

    async def _forward(self, request: web.BaseRequest, target: URL, call: Call) -> web.StreamResponse:
        headers = _end_to_end(request.headers)
        try:
            answer = await self._session.request(
                request.method,
                target.with_user(None) if "Authorization" in headers else target,
                headers=headers,
                data=call.body or None,
                allow_redirects=False,
                proxy=_outbound_proxy(target),
            )
        except (aiohttp.ClientError, TimeoutError) as error:
            call.status, call.error = 502, f"could not reach {target.origin()} ({type(error).__name__})"
            return _error(502, f"prompt-diff record {call.error}")
        call.first_byte, call.status = time.time(), answer.status
        call.response_encoding = answer.headers.get("Content-Encoding", "")
        response = web.StreamResponse(status=answer.status, reason=answer.reason, headers=_end_to_end(answer.headers))
        chunks = []
        try:
            await response.prepare(request)
            async for chunk in answer.content.iter_any():
                chunks.append(chunk)
                await response.write(chunk)
        except (aiohttp.ClientError, ConnectionError) as error:
            gone = isinstance(error, ConnectionResetError)
            call.error = "the client abandoned the call" if gone else "the upstream broke off its response"
            if request.transport:
                request.transport.close()  # a clean end would pass off a cut reply as a whole one
        finally:
            call.response = b"".join(chunks)
            answer.release()
        return response


def _outbound_proxy(target: URL) -> str | None:
    """The proxy that the program itself would have used, from HTTPS_PROXY and NO_PROXY."""
    return None if proxy_bypass(target.host or "") else getproxies().get(target.scheme)


def _end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _HOP_BY_HOP)


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"type": "error", "error": {"type": "proxy_error", "message": message}}, status=status)
