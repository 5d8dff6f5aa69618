"""Passes each call to its upstream, unchanged, and logs it."""

import asyncio
import time
from collections.abc import Sequence

import aiohttp
from aiohttp import web
from yarl import URL

from inspector.recorder import outbound
from inspector.recorder.call import ABANDONED, BROKEN_OFF, RecordedCall
from inspector.recorder.log_file import LogFile
from inspector.recorder.routes import Routes
from inspector.recorder.stream_end import StreamEnd
from inspector.recorder.websockets import relay


class Proxy:
    def __init__(self, routes: Routes, connections: outbound.Connections, log: LogFile) -> None:
        self._routes, self._connections, self._log = routes, connections, log

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        start, targets = time.time(), self._routes.targets(request.rel_url)
        if not targets:
            self._log.tally.unrouted += 1
            return _error(404, "prompt-diff record does not forward this path; use the whole base URL, or --upstream")
        call = RecordedCall(
            targets[0], list(request.headers.items()), b"", start, request.headers.get("Content-Encoding", "")
        )
        try:
            if request.headers.get("Upgrade", "").lower() == "websocket":
                return await relay(request, call, self._connections, self._log)
            if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
                request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            call.body = await request.content.read()
            answer = await self._ask(request, targets, call)
        except asyncio.CancelledError:
            call.error = ABANDONED
            if call.body:
                self._log.append(call)
            raise
        except outbound.UNREACHABLE as error:
            call.status, call.error = (
                502,
                f"could not reach {call.url.with_user(None).origin()} ({type(error).__name__})",
            )
            self._log.append(call)
            return _error(502, f"prompt-diff record {call.error}")
        async with answer:
            return await self._pass_back(request, answer, call)

    async def _ask(
        self, request: web.BaseRequest, targets: Sequence[URL], call: RecordedCall
    ) -> aiohttp.ClientResponse:
        """If every target gives 404, the first one's answer stands."""
        headers, (target, *others) = outbound.end_to_end(request.headers), targets
        async with self._connections.session(target) as session:
            answer = await session.request(
                request.method,
                outbound.authorised(target, headers),
                headers=headers,
                data=call.body or None,
                allow_redirects=False,
            )
        if answer.status == 404 and others:
            other = await self._ask(request, others, call)
            answer, unused, call.url = (answer, other, target) if other.status == 404 else (other, answer, others[0])
            unused.release()
        return answer

    async def _pass_back(
        self, request: web.BaseRequest, answer: aiohttp.ClientResponse, call: RecordedCall
    ) -> web.StreamResponse:
        """The call is on disk before the client gets the last of it."""
        call.first_byte, call.status = time.time(), answer.status
        call.response_encoding = answer.headers.get("Content-Encoding", "")
        call.response_type = answer.headers.get("Content-Type", "")
        self._routes.note_reply(call.url, answer.headers)
        response = web.StreamResponse(
            status=answer.status,
            reason=outbound.sendable(answer.reason or ""),
            headers=outbound.end_to_end(answer.headers),
        )
        end, chunks, is_logged = StreamEnd(answer.headers, answer.content_length), list[bytes](), False

        def log_once(error: str = "") -> None:
            nonlocal is_logged
            if not is_logged:
                is_logged, call.response, call.error = True, b"".join(chunks), error
                self._log.append(call)

        try:
            if end.is_whole:
                log_once()
            await response.prepare(request)
            async for chunk in outbound.chunks_of(answer):
                chunks.append(chunk)
                end.take(chunk)
                if end.is_whole:
                    log_once()
                await response.write(chunk)
            log_once()
        except (aiohttp.ClientError, ConnectionError):
            client_left = request.transport is None or request.transport.is_closing()
            log_once(BROKEN_OFF if not client_left else "" if end.is_answered else ABANDONED)
            if request.transport:
                request.transport.close()  # a clean end would pass off a cut reply as a whole one
        finally:
            log_once("" if end.is_answered else ABANDONED)
        return response


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"type": "error", "error": {"type": "proxy_error", "message": message}}, status=status)
