"""Claude Code lets a base URL in its settings win over the environment, and turns off tool search behind any."""

import json
from collections.abc import Mapping
from pathlib import Path

from inspector.logs.exchange import Json
from inspector.logs.values import mapping
from inspector.recorder.routes import Route
from inspector.recorder.wiring import ANTHROPIC, PROVIDERS, Wiring, http_url, settings_folder, settings_text

_TOOL_SEARCH = "ENABLE_TOOL_SEARCH"
_PROJECT_SETTINGS = (Path(".claude/settings.json"), Path(".claude/settings.local.json"))


def keep_tool_search(wiring: Wiring) -> None:
    """Where it would have been on."""
    name, default = PROVIDERS[ANTHROPIC]
    goes_direct = ANTHROPIC in wiring.variables and wiring.routes[name].upstream.host == default.partition("//")[2]
    in_settings = any(map(_base_url_in, (_user_settings(wiring.environment), *_PROJECT_SETTINGS)))
    if goes_direct and not in_settings and _TOOL_SEARCH not in wiring.environment:
        wiring.variables[_TOOL_SEARCH] = "true"


def arrange(wiring: Wiring, first_argument: int) -> None:
    own = _user_settings(wiring.environment)
    upstream = None if wiring.opens(_base_url_in(own)) else http_url(_base_url_in(own))
    # A project's settings count only once the user trusts it, which the recorder cannot know.
    in_project = [_base_url_in(path) for path in _PROJECT_SETTINGS if path.resolve() != own.resolve()]
    unrecorded = [url for url in in_project if url and not wiring.opens(url)]
    has_settings = any(word.startswith(("--settings", "--setting-sources")) for word in wiring.command)
    if unrecorded or (upstream and (has_settings or any(in_project))):
        wiring.notes.append(
            f"{ANTHROPIC} in Claude Code's settings wins over the recorder's: use --port and --upstream."
        )
    elif upstream:
        settings = {"env": {ANTHROPIC: wiring.forward("claude", Route(upstream))}}
        wiring.command[first_argument:first_argument] = ["--settings", json.dumps(settings)]


def variables_in_settings(environment: Mapping[str, str]) -> list[str]:
    return [name for path in (_user_settings(environment), *_PROJECT_SETTINGS) for name in _variables_in(path)]


def _user_settings(environment: Mapping[str, str]) -> Path:
    return settings_folder(environment, "CLAUDE_CONFIG_DIR", ".claude") / "settings.json"


def _base_url_in(path: Path) -> object:
    return _variables_in(path).get(ANTHROPIC)


def _variables_in(path: Path) -> Json:
    return mapping(mapping(settings_text(path)).get("env"))
