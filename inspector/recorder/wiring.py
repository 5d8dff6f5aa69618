"""What a command is started with, so that its calls pass the proxy."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from urllib.parse import quote
from urllib.request import getproxies

from yarl import URL

from inspector.recorder.routes import PREFIX, Route

ANTHROPIC, OPENAI, GEMINI = "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"
# The proxy's name for what each variable leads to, and where the SDKs go without it.
PROVIDERS = {
    ANTHROPIC: ("anthropic", "https://api.anthropic.com"),
    OPENAI: ("openai", "https://api.openai.com/v1"),
    GEMINI: ("gemini", "https://generativelanguage.googleapis.com"),
}
# LiteLLM and LangChain read these too.
_OLDER_VARIABLES = {
    "ANTHROPIC_API_BASE": ANTHROPIC,
    "ANTHROPIC_API_URL": ANTHROPIC,
    "OPENAI_API_BASE": OPENAI,
    "GEMINI_API_BASE": "",
}
_ENV_FILES = (".env", ".env.local")
_ASSIGNED = re.compile(r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*['"]?[\w$]""", re.MULTILINE)


class Wiring:
    """A variable is set only where it is known which host the program would have called without it."""

    def __init__(self, address: str, environment: Mapping[str, str], command: Sequence[str]) -> None:
        self.environment = environment
        self.command = list(command)
        self.variables: dict[str, str] = {}
        self.routes: dict[str, Route] = {}
        self.notes: list[str] = []  # on what is not recorded
        self._address = address
        self._point_the_variables()
        self._keep_loopback_from_proxies()

    def forward(self, name: str, route: Route) -> str:
        """Returns the base URL that leads there."""
        self.routes[step := quote(name, safe="")] = route
        return f"{self._address}{PREFIX}{step}"

    def leave_alone(self, variable: str) -> None:
        """Unless the user set it, in which case its host is known."""
        if not self.environment.get(variable):
            self.variables.pop(variable, None)

    def folder(self, variable: str, in_home: str) -> Path:
        """Where a client keeps its settings."""
        return Path(self.environment.get(variable) or Path(self.environment.get("HOME", os.devnull), in_home))

    def _point_the_variables(self) -> None:
        environment, in_file = self.environment, _set_in_env_files()
        for variable, (name, default) in PROVIDERS.items():
            self._point(variable, name, environment.get(variable) or default)
        for older, newer in _OLDER_VARIABLES.items():
            if environment.get(older):
                self._point(older, older.lower(), environment[older])
                self.leave_alone(newer)
        # A program that loads the file would now keep the recorder's value, and send its key to the default host.
        for variable, newer in ({name: name for name in PROVIDERS} | _OLDER_VARIABLES).items():
            if variable in in_file and not environment.get(variable) and not environment.get(newer):
                self.leave_alone(newer)
                self.notes.append(f"{variable} is set only in .env, so those calls are not recorded: export it first.")

    def _keep_loopback_from_proxies(self) -> None:
        """Otherwise the command would send its prompts for loopback to a proxy, unencrypted."""
        environment, loopback = self.environment, URL(self._address).host
        if sys.platform == "darwin" and not any(name.lower().endswith("_proxy") for name in environment):
            # Python leaves the system's settings aside once NO_PROXY is set, so they are spelt out.
            self.variables |= (environment := _proxy_settings_of_macos())
        for name, other in (("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")):
            bypassed = environment.get(name) or environment.get(other)
            if bypassed == "*":  # it means every host only when it stands alone
                self.variables[name] = bypassed
            else:
                self.variables[name] = ",".join(filter(None, [bypassed, loopback]))

    def _point(self, variable: str, name: str, value: str) -> None:
        if upstream := http_url(value):
            self.variables[variable] = self.forward(name, Route(upstream, "v1" * name.startswith("anthropic")))
        else:  # its value may hold a key
            self.notes.append(f"{variable} is not an http or https URL, so those calls are not recorded.")


def _proxy_settings_of_macos() -> dict[str, str]:
    variables = {f"{scheme}_proxy": url for scheme, url in getproxies().items() if scheme in ("http", "https")}
    if variables:
        exceptions = import_module("_scproxy")._get_proxy_settings().get("exceptions", ())
        variables["no_proxy"] = ",".join(host.removeprefix("*") for host in exceptions)
    return variables


def http_url(value: object) -> URL | None:
    with suppress(ValueError):
        url = URL(str(value))
        if url.scheme in ("http", "https") and url.host:
            return url
    return None


def settings_text(path: Path) -> str:
    """Empty for a file that cannot be read: the client will say so itself."""
    with suppress(OSError, ValueError):
        return path.read_text(encoding="utf-8-sig")
    return ""


def _set_in_env_files() -> set[str]:
    return {
        name for file in _ENV_FILES if os.path.isfile(file) for name in _ASSIGNED.findall(settings_text(Path(file)))
    }
