"""Passes a WebSocket through, and logs the Responses calls in it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import aiohttp
from aiohttp import WSMsgType, web

from inspector.logs.socket_calls import SocketCall, SocketCalls
from inspector.logs.values import dumps
from inspector.recorder import outbound
from inspector.recorder.call import ABANDONED, BROKEN_OFF, RecordedCall
from inspector.recorder.log_file import LogFile

_NO_LIMIT = 0

Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse[Any]


class _Refused(Exception):
    """The upstream answered the handshake with an ordinary response."""


async def relay(
    request: web.BaseRequest, opening: RecordedCall, connections: outbound.Connections, log: LogFile
) -> web.StreamResponse:
    answers: list[aiohttp.ClientResponse] = []

    async def keep_the_answer(sent: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        answers.append(answer := await send(sent))
        opening.first_byte, opening.status = time.time(), answer.status
        if answer.status != 101:  # the library would follow a redirect, and drop any other reply's body
            opening.response = b"".join([chunk async for chunk in outbound.chunks_of(answer)])
            raise _Refused
        return answer

    headers = outbound.end_to_end(request.headers)
    offered = [name.strip() for name in request.headers.get("Sec-WebSocket-Protocol", "").split(",") if name.strip()]
    async with connections.session(opening.url, keep_the_answer) as session:
        try:
            upstream = await session.ws_connect(
                outbound.authorised(opening.url, headers),
                headers=headers,
                protocols=offered,
                autoping=False,
                max_msg_size=_NO_LIMIT,
            )
        except _Refused:
            log.append(opening)
            return web.Response(
                status=answers[0].status, headers=outbound.end_to_end(answers[0].headers), body=opening.response
            )
        protocols = [upstream.protocol] if upstream.protocol else []
        client = web.WebSocketResponse(protocols=protocols, autoping=False, compress=False, max_msg_size=_NO_LIMIT)
        client.headers.extend(outbound.end_to_end(answers[0].headers))
        calls = _Calls(opening, log)

        def upstream_ended(was_closed: bool) -> None:
            calls.end(BROKEN_OFF)
            if not was_closed and request.transport:
                request.transport.close()  # a closing frame would pass off a dropped connection as a clean end

        try:
            await client.prepare(request)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(_pump(client, upstream, calls.sent, lambda _: calls.end(ABANDONED)))
                tasks.create_task(_pump(upstream, client, calls.received, upstream_ended))
        finally:
            calls.end(ABANDONED)
            await upstream.close()
        return client


async def _pump(source: Socket, sink: Socket, on_text: Callable[[str], None], on_end: Callable[[bool], None]) -> None:
    with suppress(ConnectionError):
        while (message := await source.receive()).type in (
            WSMsgType.TEXT,
            WSMsgType.BINARY,
            WSMsgType.PING,
            WSMsgType.PONG,
        ):
            if message.type == WSMsgType.TEXT:
                on_text(message.data)
            await sink.send_frame(
                message.data.encode() if message.type == WSMsgType.TEXT else message.data, message.type
            )
        on_end(message.type in (WSMsgType.CLOSE, WSMsgType.CLOSING))
        if message.type == WSMsgType.CLOSE:
            await sink.close(code=message.data or aiohttp.WSCloseCode.OK, message=(message.extra or "").encode())
    await sink.close(code=aiohttp.WSCloseCode.GOING_AWAY)


class _Calls:
    def __init__(self, opening: RecordedCall, log: LogFile) -> None:
        self._opening, self._log = opening, log
        self._calls = SocketCalls()

    def sent(self, text: str) -> None:
        self._calls.sent(text, time.time())

    def received(self, text: str) -> None:
        if call := self._calls.received(text, time.time()):
            self._append(call)

    def end(self, why: str) -> None:
        for call in self._calls.unanswered():
            self._append(call, why)

    def _append(self, call: SocketCall, error: str = "") -> None:
        self._log.append(
            replace(
                self._opening,
                body=dumps(call.body),
                start=call.start or self._opening.start,
                first_byte=call.first_byte,
                status=call.status,
                response=b"" if call.response is None else dumps(call.response),
                error=error,
            )
        )
