"""Tells which client a command starts."""

import re
from pathlib import PurePath

from inspector.recorder.clients import aider, claude_code, codex, gemini_cli, qwen_code
from inspector.recorder.wiring import Wiring

_CLIENTS = {
    "aider": aider,
    "aider-chat": aider,
    "claude": claude_code,
    "claude-code": claude_code,
    "codex": codex,
    "gemini": gemini_cli,
    "gemini-cli": gemini_cli,
    "qwen": qwen_code,
    "qwen-code": qwen_code,
}
_RUNNER = re.compile(r"-.*|\w+=.*|env|node|npx|bunx?|npm|pnpm|yarn|dlx|exec|uvx?|pipx|run|python[\d.]*")


def arrange(wiring: Wiring) -> None:
    # Any program can start these two, and they need only a variable each.
    claude_code.keep_tool_search(wiring)
    gemini_cli.keep_the_api_key(wiring)
    for index, word in enumerate(wiring.command):
        name = PurePath(word).name.partition("@")[0].removesuffix(".js")
        if name in _CLIENTS:
            _CLIENTS[name].arrange(wiring, index + 1)
        if not _RUNNER.fullmatch(word) and not _RUNNER.fullmatch(name):
            return
