"""A WebSocket through the recorder."""

import asyncio
import json

import aiohttp
import pytest
from aiohttp import web

from tests.captures import KEY
from tests.making import HANDBOOK, report
from tests.recorder.mock import VARIABLES, lines, recording


async def upstream(request):
    if request.path != "/responses":
        return web.Response(status=int(request.path[1:]), text="not here", headers={"Location": "/responses"})
    socket = web.WebSocketResponse(protocols=["second"], max_msg_size=0)
    socket.headers["x-turn"] = request.headers["Authorization"]
    await socket.prepare(request)
    async for message in socket:
        if message.type == aiohttp.WSMsgType.BINARY:
            await socket.send_bytes(message.data)
            continue
        asked = json.loads(message.data).get("user")
        await socket.send_json({"type": "response.created"})
        if asked == "close":
            await socket.close(code=4001, message=b"gone")
        elif asked == "drop":
            request.transport.close()
        elif asked == "fail":
            await socket.send_json({"type": "error", "status": 429, "error": {"message": KEY}})
        else:
            usage = {"input_tokens": 7000, "input_tokens_details": {"cached_tokens": int(asked)}}
            await socket.send_json({"type": "response.completed", "response": {"id": asked, "usage": usage}})
    return socket


@pytest.fixture
def through(log, monkeypatch):
    """Runs `async def scene(session, url)` against the recorder."""

    async def play(scene):
        runner = web.ServerRunner(web.Server(upstream))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        monkeypatch.setenv(VARIABLES[0], f"http://127.0.0.1:{runner.addresses[0][1]}")
        with recording(log) as recorder:
            async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {KEY}"}) as session:
                await asyncio.wait_for(scene(session, recorder.url), 60)
        await runner.cleanup()

    return lambda scene: asyncio.run(play(scene))


async def create(socket, user):
    await socket.send_json({"type": "response.create", "model": "gpt-4.1", "input": HANDBOOK, "user": user})
    return [await socket.receive() for _ in range(2)][-1]


def test_each_response_is_a_call_that_is_on_disk_when_it_arrives(through, log):
    @through
    async def _(session, url):
        async with session.ws_connect(f"{url}/responses") as socket:
            for count, user in enumerate(("0", "6912", "fail"), 1):
                await create(socket, user)
                assert log.read_bytes().count(b"\n") == count

    assert [item["outcome"] for item in report(log)["requests"]] == ["miss", "hit", "failed"]
    assert (lines(log, 3)[-1]["status"], KEY in log.read_text()) == (429, False)


def test_protocols_headers_large_frames_and_the_close_code_pass(through, log):
    @through
    async def _(session, url):
        async with session.ws_connect(f"{url}/responses", protocols=["first", "second"], max_msg_size=0) as socket:
            assert (socket.protocol, socket._response.headers["x-turn"]) == ("second", f"Bearer {KEY}")
            await socket.send_bytes(large := bytes(5 << 20))
            assert await socket.receive_bytes() == large
            assert (await create(socket, "close"))[1:] == (4001, "gone")
        assert lines(log, 1)[0]["error"] == "the upstream broke off its response"


def test_a_dropped_connection_is_not_passed_off_as_a_clean_close(through):
    @through
    async def _(session, url):
        async with session.ws_connect(f"{url}/responses") as socket:
            assert (await create(socket, "drop")).type != aiohttp.WSMsgType.CLOSE


@pytest.mark.parametrize("status", [307, 426])
def test_a_refused_handshake_reaches_the_client_as_it_was(through, status):
    @through
    async def _(session, url):
        upgrade = {"Upgrade": "websocket", "Connection": "upgrade"}
        async with session.get(f"{url}/{status}", headers=upgrade, allow_redirects=False) as response:
            assert (response.status, await response.text()) == (status, "not here")
