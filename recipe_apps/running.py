"""Runs an app against the mock, with a scratch home, dummy keys and none of the user's environment."""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from inspector.logs.times import written
from inspector.recipes.book import Framework
from recipe_apps.install import ENVIRONMENTS
from recipe_apps.mock import Mock, running
from tests.billers import FIRST_BYTE, Bill

_MENDED_PART = re.compile(r"^( *)(?:#|//) recipe begins\n.*?recipe ends\n", re.MULTILINE | re.DOTALL)
_START = 1_800_000_000
_VARIABLES = {
    "ANTHROPIC_API_KEY": "dummy",
    "OPENAI_API_KEY": "dummy",
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
}


class Run(NamedTuple):
    log: list[dict]  # on the mock's clock
    bodies: list[dict]  # as the mock got them
    bills: list[Bill]


def with_recipe(source: str, recipe: str) -> str:
    return _MENDED_PART.sub(lambda part: textwrap.indent(recipe, part[1]) + "\n", source)


def run(framework: Framework, source: str, workload: dict, is_recorded: bool = True) -> Run:
    installed = ENVIRONMENTS / framework.name
    is_python = framework.language == "python"
    command = [installed / "bin/python", "app.py"] if is_python else ["node", "app.mjs"]
    with TemporaryDirectory(dir=installed) as name, running(Mock(workload["gap"])) as mock:
        home = Path(name)  # inside the environment, where Node looks for its packages
        (home / command[1]).write_text(source, encoding="utf-8")
        (home / "mock.pem").write_bytes(mock.authority.cert_pem.bytes())
        environment = _VARIABLES | {"PATH": os.environ["PATH"], "HOME": name, "SSL_CERT_FILE": f"{name}/mock.pem"}
        environment["HTTPS_PROXY"] = f"http://127.0.0.1:{mock.server_port}"
        if is_recorded:
            command = [Path(sys.executable).with_name("prompt-diff"), "record", "-o", "calls.jsonl", "--", *command]
        done = subprocess.run(
            command, input=json.dumps(workload), cwd=home, env=environment, capture_output=True, text=True, timeout=300
        )
        if done.returncode:
            raise RuntimeError(f"the app failed:\n{done.stderr[-2000:]}")
        lines = (home / "calls.jsonl").read_bytes().splitlines() if is_recorded else []
    return Run([_at(json.loads(line), mock.gap * number) for number, line in enumerate(lines)], mock.bodies, mock.bills)


def _at(record: dict, seconds: float) -> dict:
    answered = written(_START + seconds + FIRST_BYTE)
    return record | {"timestamp": written(_START + seconds), "first_byte_at": answered, "ended_at": answered}
