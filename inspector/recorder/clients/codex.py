"""Codex ignores OPENAI_BASE_URL, so its base URLs are overridden on its command line."""

import json
import re
import tomllib
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from yarl import URL

from inspector.logs.values import mapping
from inspector.recorder.routes import Route
from inspector.recorder.wiring import OPENAI, PROVIDERS, Wiring, http_url, settings_text

_SYSTEM_SETTINGS = Path("/etc/codex/config.toml")
# With a ChatGPT login, Codex has another host, and only its requests show which login it has.
_CHATGPT = ("ChatGPT-Account-ID", URL("https://chatgpt.com/backend-api/codex"))


def arrange(wiring: Wiring, first_argument: int) -> None:
    urls = _base_urls(wiring, wiring.command[first_argument:])
    routes = {key: Route(url) for key, value in urls.items() if (url := http_url(value))}
    if "openai_base_url" not in urls and (url := http_url(wiring.environment.get(OPENAI) or PROVIDERS[OPENAI][1])):
        routes["openai_base_url"] = Route(url, with_header=_CHATGPT)
    for key, route in routes.items():
        base_url = wiring.forward(f"codex.{key}", route)
        wiring.command[first_argument:first_argument] = ["-c", f"{key}={json.dumps(base_url)}"]


def _base_urls(wiring: Wiring, arguments: list[str]) -> dict[str, object]:
    """By their key in its settings."""
    home = wiring.folder("CODEX_HOME", ".codex")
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
