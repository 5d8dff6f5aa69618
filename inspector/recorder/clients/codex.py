"""Codex has its hosts in its settings. One that the proxy cannot open is overridden on its command line."""

import json
import re
import tomllib
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from inspector.logs.values import mapping
from inspector.recorder.routes import Route
from inspector.recorder.wiring import Via, Wiring, http_url, settings_folder, settings_text

_SYSTEM_SETTINGS = Path("/etc/codex/config.toml")
_CHATGPT = "https://chatgpt.com"  # its host for a ChatGPT login


def arrange(wiring: Wiring, first_argument: int) -> None:
    urls = _base_urls(wiring, wiring.command[first_argument:])
    if not wiring.opens(_CHATGPT) and wiring.via == Via.BASE_URL and not urls:
        wiring.notes.append("Codex ignores base URL variables: record it with --via proxy.")
    for key, value in urls.items():
        if not wiring.opens(value) and (url := http_url(value)):
            base_url = wiring.forward(f"codex.{key}", Route(url))
            wiring.command[first_argument:first_argument] = ["-c", f"{key}={json.dumps(base_url)}"]


def _base_urls(wiring: Wiring, arguments: list[str]) -> dict[str, object]:
    """By their key in its settings."""
    home = settings_folder(wiring.environment, "CODEX_HOME", ".codex")
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    profiles = [home / f"{name}.config.toml" for option, name in pairwise(words) if option in ("-p", "--profile")]
    urls: dict[str, object] = {}
    for path in (_SYSTEM_SETTINGS, home / "config.toml", *profiles):
        with suppress(tomllib.TOMLDecodeError):
            settings = tomllib.loads(settings_text(path))
            urls |= {key: value for key, value in settings.items() if key == "openai_base_url"}
            for name, provider in mapping(settings.get("model_providers")).items():
                if "base_url" in mapping(provider) and re.fullmatch(r"[\w-]+", name):
                    urls[f"model_providers.{name}.base_url"] = provider["base_url"]
    return urls
