"""Claude Code lets a base URL in its settings win over the environment, and turns off tool search behind any."""

import json
from pathlib import Path

from inspector.logs.values import mapping
from inspector.recorder.routes import Route
from inspector.recorder.wiring import ANTHROPIC, PROVIDERS, Wiring, http_url, settings_text

_TOOL_SEARCH = "ENABLE_TOOL_SEARCH"
_PROJECT_SETTINGS = (Path(".claude/settings.json"), Path(".claude/settings.local.json"))


def keep_tool_search(wiring: Wiring) -> None:
    """Where it would have been on."""
    name, default = PROVIDERS[ANTHROPIC]
    goes_direct = ANTHROPIC in wiring.variables and wiring.routes[name].upstream.host == default.partition("//")[2]
    in_settings = any(map(_base_url_in, (_user_settings(wiring), *_PROJECT_SETTINGS)))
    if goes_direct and not in_settings and _TOOL_SEARCH not in wiring.environment:
        wiring.variables[_TOOL_SEARCH] = "true"


def arrange(wiring: Wiring, first_argument: int) -> None:
    own = _user_settings(wiring)
    upstream = http_url(_base_url_in(own))
    # A project's settings count only once the user trusts it, which the recorder cannot know.
    in_project = any(_base_url_in(path) for path in _PROJECT_SETTINGS if path.resolve() != own.resolve())
    has_settings = any(word.startswith(("--settings", "--setting-sources")) for word in wiring.command)
    if in_project or (upstream and has_settings):
        wiring.notes.append(
            f"{ANTHROPIC} in Claude Code's settings wins over the recorder's: use --port and --upstream."
        )
    elif upstream:
        settings = {"env": {ANTHROPIC: wiring.forward("claude", Route(upstream))}}
        wiring.command[first_argument:first_argument] = ["--settings", json.dumps(settings)]


def _user_settings(wiring: Wiring) -> Path:
    return wiring.folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"


def _base_url_in(path: Path) -> object:
    return mapping(mapping(settings_text(path)).get("env")).get(ANTHROPIC)
