"""Tells which program a command starts, behind runners such as `npx` and `uv run`."""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

_PYTHON = re.compile(r"(?:i?python|pypy)[\d.]*|pytest|.*\.py")
_PYTHON_RUNNER = re.compile(r"uvx?|pipx|poetry|pdm|pipenv|hatch")
_RUNNER = re.compile(rf"-.*|\w+=.*|env|node|npx|bunx?|npm|pnpm|yarn|dlx|exec|run|{_PYTHON_RUNNER.pattern}")
# Installers use the second form for a long path.
_PYTHON_SCRIPT = re.compile(rb"#!(?:/bin/sh\n'''exec')?.*python")
_HEAD_BYTES = 1024


class Program(NamedTuple):
    name: str
    first_argument: int
    is_python: bool


def program_of(command: Sequence[str], environment: Mapping[str, str]) -> Program:
    for index, word in enumerate(command):
        name = PurePath(word).name.partition("@")[0].removesuffix(".js")
        if _RUNNER.fullmatch(word) or _RUNNER.fullmatch(name):
            continue
        if _PYTHON.fullmatch(name):
            is_python = True
        elif path := shutil.which(word, path=environment.get("PATH")):
            is_python = _is_a_python_script(path)
        else:  # it is in an environment that only its runner knows
            is_python = any(_PYTHON_RUNNER.fullmatch(PurePath(runner).name) for runner in command[:index])
        return Program(name, index + 1, is_python)
    return Program("", len(command), False)


def _is_a_python_script(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return bool(_PYTHON_SCRIPT.match(file.read(_HEAD_BYTES)))
    return False
