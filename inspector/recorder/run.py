"""Runs a command with its API calls going through the proxy."""

import asyncio
import os
import shlex
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from yarl import URL

from inspector.display import counted
from inspector.errors import InputError
from inspector.recorder.log_file import LogFile
from inspector.recorder.proxy import serving

# The proxy's name for each provider, the variable that its SDKs read, and where they go without it.
PROVIDERS = {
    "anthropic": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
}
_PASSED_ON = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_FROM_THE_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_NOT_FOUND, _NOT_EXECUTABLE = 127, 126


def run(output: Path, command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Returns the command's exit status, or dies of the signal that it died of."""
    upstreams = {
        name: _upstream(variable, environment.get(variable) or default)
        for name, (variable, default) in PROVIDERS.items()
    }
    log = LogFile(output)
    try:
        status = asyncio.run(_record(upstreams, log, command, environment))
    finally:
        log.close()
    print(_summary(log), file=sys.stderr, flush=True)
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status


async def _record(
    upstreams: dict[str, URL], log: LogFile, command: Sequence[str], environment: Mapping[str, str]
) -> int:
    async with serving(upstreams, log) as address:
        variables = {variable: f"{address}/{name}" for name, (variable, _) in PROVIDERS.items()}
        if any(name.lower() in ("http_proxy", "all_proxy") for name in environment):
            # Otherwise the command would send its prompts for loopback to that proxy, unencrypted.
            bypassed = [environment.get("no_proxy") or environment.get("NO_PROXY"), URL(address).host]
            variables |= dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(filter(None, bypassed)))
        if command:
            return await _run_command(command, {**environment, **variables})
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        print("\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()), flush=True)
        print(f"prompt-diff: recording to {log.path} until interrupted", file=sys.stderr, flush=True)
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
        print(f"prompt-diff: {command[0]}: {error.strerror}", file=sys.stderr)
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE
    return await children[0].wait()


def _in_the_foreground() -> bool:
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _upstream(variable: str, value: str) -> URL:
    with suppress(ValueError):
        url = URL(value)
        if url.scheme in ("http", "https") and url.host:
            return url
    raise InputError(f"{variable} is not an http or https URL")  # its value may hold a key


def _summary(log: LogFile) -> str:
    unwritten = f" ({log.unwritten:,} could not be written)" if log.unwritten else ""
    if not log.calls:
        hint = unwritten or "; the program must take its base URL from the environment"
        return f"prompt-diff: no model call was recorded{hint}"
    rate = f"hit rate {log.read_tokens / log.input_tokens:.0%}" if log.input_tokens else "no cache usage reported"
    command = f"prompt-diff {shlex.quote(str(log.path))}"
    return f"prompt-diff: {counted(log.calls, 'call')}{unwritten}, {rate}. Open with: {command}"
