"""What a command is started with, so that its calls pass the recorder."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from urllib.parse import quote

from yarl import URL

from inspector.recorder.hosts import ModelHosts
from inspector.recorder.proxy_variables import LOOPBACK, as_the_proxy, beside_the_proxies, covers
from inspector.recorder.routes import PREFIX, Route

ANTHROPIC, OPENAI, GEMINI = "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"
# The recorder's name for what each variable leads to, and where the SDKs go without it.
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
_ASSIGNED = re.compile(r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*['"]?([\w$/~.][^\s'"]*)""", re.MULTILINE)


class Via(StrEnum):
    PROXY = "proxy"
    BASE_URL = "base-url"


class Wiring:
    """A base URL is set only where it is known which host the program would have called without it."""

    def __init__(
        self, address: str, environment: Mapping[str, str], command: Sequence[str], via: Via, hosts: Sequence[str] = ()
    ) -> None:
        self.environment, self.via = environment, via
        self.command = list(command)
        self.variables: dict[str, str] = {}
        self.routes: dict[str, Route] = {}
        self.hosts = ModelHosts(hosts)
        self.notes: list[str] = []  # on what is not recorded
        self._address = address
        if via == Via.PROXY:
            usual_hosts = [URL(url).host or "" for _, url in PROVIDERS.values()]
            self._proxy_variables = as_the_proxy(address, environment, usual_hosts, self.hosts)
            self._follow_the_variables()
        else:
            self._proxy_variables = beside_the_proxies(environment)
            self._point_the_variables()
        self.variables |= self._proxy_variables

    def opens(self, base_url: object) -> bool:
        """Has the proxy open its host, if the program's calls to it will come by the proxy."""
        url = http_url(base_url)
        if self.via != Via.PROXY or url is None or url.scheme != "https" or not url.raw_host:
            return False
        host, bypassed = url.raw_host, self._proxy_variables["no_proxy"].split(",")
        if host in (LOOPBACK, "localhost") or any(covers(entry, host) for entry in bypassed):
            return False
        self.hosts.add(host)
        return True

    def forward(self, name: str, route: Route) -> str:
        """Returns the base URL that leads there."""
        self.routes[step := quote(name, safe="")] = route
        return f"{self._address}{PREFIX}{step}"

    def leave_alone(self, variable: str) -> None:
        """Unless the user set it, in which case its host is known."""
        if not self.environment.get(variable):
            self.variables.pop(variable, None)

    def _follow_the_variables(self) -> None:
        """A base URL that the program has is replaced only if its calls would not come by the proxy."""
        in_file = set_in_env_files()
        for variable in (*PROVIDERS, *_OLDER_VARIABLES):
            if value := self.environment.get(variable):
                if not self.opens(value):
                    self._point(variable, value)
            elif variable in in_file and not self.opens(in_file[variable]):
                self._note_only_in_file(variable)

    def _point_the_variables(self) -> None:
        environment, in_file = self.environment, set_in_env_files()
        for variable, (_, default) in PROVIDERS.items():
            self._point(variable, environment.get(variable) or default)
        for older, newer in _OLDER_VARIABLES.items():
            if environment.get(older):
                self._point(older, environment[older])
                self.leave_alone(newer)
        # A program that loads the file would now keep the recorder's value, and send its key to the default host.
        for variable, newer in ({name: name for name in PROVIDERS} | _OLDER_VARIABLES).items():
            if variable in in_file and not environment.get(variable) and not environment.get(newer):
                self.leave_alone(newer)
                self._note_only_in_file(variable)

    def _note_only_in_file(self, variable: str) -> None:
        self.notes.append(f"{variable} is set only in .env, so those calls are not recorded: export it first.")

    def _point(self, variable: str, value: str) -> None:
        name = PROVIDERS[variable][0] if variable in PROVIDERS else variable.lower()
        if upstream := http_url(value):
            version = "v1" if name.startswith("anthropic") else ""
            self.variables[variable] = self.forward(name, Route(upstream, version))
        else:  # its value may hold a key
            self.notes.append(f"{variable} is not an http or https URL, so those calls are not recorded.")


def http_url(value: object) -> URL | None:
    with suppress(ValueError):
        url = URL(str(value))
        if url.scheme in ("http", "https") and url.host:
            return url
    return None


def settings_folder(environment: Mapping[str, str], variable: str, in_home: str) -> Path:
    return Path(environment.get(variable) or Path(environment.get("HOME", os.devnull), in_home))


def settings_text(path: Path) -> str:
    """Empty for a file that cannot be read: the client will say so itself."""
    with suppress(OSError, ValueError):
        return path.read_text(encoding="utf-8-sig")
    return ""


def set_in_env_files() -> dict[str, str]:
    texts = [settings_text(Path(file)) for file in _ENV_FILES if os.path.isfile(file)]
    return {name: value for text in texts for name, value in _ASSIGNED.findall(text)}
