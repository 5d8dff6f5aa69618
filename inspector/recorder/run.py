"""Runs a command with its API calls going through the recorder."""

import asyncio
import os
import resource
import shlex
import signal
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from inspector.basics.display import visible
from inspector.basics.errors import InputError
from inspector.recorder.authority import Authority
from inspector.recorder.clients.registry import arrange, default_way
from inspector.recorder.log_file import LogFile
from inspector.recorder.proxy_variables import LOOPBACK
from inspector.recorder.routes import Routes
from inspector.recorder.serving import serving
from inspector.recorder.trust import trusting
from inspector.recorder.tunnels import Tunnels
from inspector.recorder.wiring import Via, Wiring, http_url

_BACKLOG = 4096
_PASSED_ON = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_FROM_THE_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_NOT_FOUND, _NOT_EXECUTABLE = 127, 126
_MOST_DESCRIPTORS = 65_536


def run(
    output: Path,
    command: Sequence[str],
    environment: Mapping[str, str],
    port: int,
    upstream: str | None,
    via: str | None,
    hosts: Sequence[str],
) -> int:
    """Returns the command's exit status, or dies of the signal that it died of."""
    fallback = http_url(upstream)
    if upstream is not None and fallback is None:
        raise InputError("--upstream must be an http or https URL")  # its value may hold a key
    if hosts and via == Via.BASE_URL:
        raise InputError("--host needs --via proxy; behind a base URL, use --upstream")
    way = Via(via or (Via.PROXY if hosts else default_way(command, environment)))
    named_hosts = list(map(_host_name, hosts))
    with _listener(port) as listener, closing(LogFile(output)) as log, ExitStack() as stack:
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        wiring, tunnels = Wiring(address, environment, command, way, named_hosts), None
        arrange(wiring)
        if fallback:
            wiring.variables["PROMPT_DIFF_BASE_URL"] = address
        if way == Via.PROXY:
            authority = Authority()
            wiring.variables |= stack.enter_context(trusting(authority.certificate, environment))
            tunnels = Tunnels(wiring.hosts, authority, log.tally)
        status = asyncio.run(_record(listener, Routes(wiring.routes, fallback), tunnels, log, wiring))
    _tell(log.tally.last_line(output, way, () if fallback else wiring.notes))
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status


def _host_name(given: str) -> str:
    url = http_url(given if "://" in given else f"https://{given}")
    if url is None or not url.raw_host:
        raise InputError("--host must be a host's name, such as llm.example.com")
    return url.raw_host


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port), backlog=_BACKLOG)
    except OSError as error:
        raise InputError(f"--port {port}: {os.strerror(error.errno or 0)}") from error


async def _record(
    listener: socket.socket, routes: Routes, tunnels: Tunnels | None, log: LogFile, wiring: Wiring
) -> int:
    async with serving(listener, routes, tunnels, log):
        if wiring.command:
            return await _run_command(wiring.command, {**wiring.environment, **wiring.variables})
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        _allow_many_connections()
        print("\n".join(f"export {name}={shlex.quote(value)}" for name, value in wiring.variables.items()), flush=True)
        _tell(" ".join([f"recording to {log.path} until interrupted.", *wiring.notes]))
        await stop.wait()
        return 0


async def _run_command(command: Sequence[str], environment: Mapping[str, str]) -> int:
    children: list[asyncio.subprocess.Process] = []

    def pass_on(number: signal.Signals) -> None:
        # The terminal has already sent ctrl+c to the whole foreground group.
        if number not in _FROM_THE_KEYBOARD or not _in_the_foreground():
            for child in children:
                if child.returncode is None:
                    child.send_signal(number)

    for number in (*_PASSED_ON, *_FROM_THE_KEYBOARD):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup, which the command should inherit
            asyncio.get_running_loop().add_signal_handler(number, pass_on, number)
    try:
        children.append(await asyncio.create_subprocess_exec(*command, env=environment, close_fds=False))
    except OSError as error:
        _tell(f"{command[0]}: {error.strerror}")
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE
    _allow_many_connections()  # only now, so that the command keeps the limit that it would have had
    return await children[0].wait()


def _in_the_foreground() -> bool:
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _allow_many_connections() -> None:
    """Each stream takes two descriptors."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = _MOST_DESCRIPTORS if hard == resource.RLIM_INFINITY else hard
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))


def _tell(message: str) -> None:
    with suppress(OSError):  # the command's status matters more
        print(f"prompt-diff: {visible(message)}", file=sys.stderr, flush=True)
