"""The command's proxy variables. The recorder's own stay as the user set them, and apply to all that it passes on."""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from urllib.request import getproxies

from inspector.recorder.hosts import ModelHosts

LOOPBACK = "127.0.0.1"
_EVERY_HOST = "*"  # only when it stands alone
_FOR_PLAIN_HTTP = ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")


def beside_the_proxies(environment: Mapping[str, str]) -> dict[str, str]:
    """Otherwise the command would send its prompts for loopback to a proxy, unencrypted."""
    variables: dict[str, str] = {}
    if sys.platform == "darwin" and not any(name.lower().endswith("_proxy") for name in environment):
        # Python leaves the system's settings aside once NO_PROXY is set, so they are spelt out.
        environment = variables = _proxy_settings_of_macos()
    lists = {}
    for name, other in (("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")):
        bypassed = environment.get(name) or environment.get(other)
        lists[name] = _EVERY_HOST if bypassed == _EVERY_HOST else ",".join(filter(None, [bypassed, LOOPBACK]))
    return variables | lists


def as_the_proxy(
    address: str, environment: Mapping[str, str], usual_hosts: Sequence[str], model_hosts: ModelHosts
) -> dict[str, str]:
    """A model host that bypassed the user's proxy must not bypass this one."""
    variables = beside_the_proxies(environment)
    for name in ("NO_PROXY", "no_proxy"):
        if variables[name] == _EVERY_HOST:
            variables |= {name: LOOPBACK} | dict.fromkeys(filter(environment.get, _FOR_PLAIN_HTTP), "")
        entries = [entry.strip() for entry in variables[name].split(",")]
        variables[name] = ",".join(
            entry
            for entry in entries
            if entry == LOOPBACK or not (entry in model_hosts or any(covers(entry, host) for host in usual_hosts))
        )
    return variables | {"HTTPS_PROXY": address, "https_proxy": address}


def covers(entry: str, host: str) -> bool:
    """Whether an entry of NO_PROXY may keep a client's calls to this host from the proxy."""
    if "/" in entry:  # a range of addresses, which only some clients understand
        return host.replace(".", "").isdigit()
    domain = entry.lstrip("*.").partition(":")[0].lower()
    return bool(domain) and f".{host}".endswith(f".{domain}")


def _proxy_settings_of_macos() -> dict[str, str]:
    variables = {f"{scheme}_proxy": url for scheme, url in getproxies().items() if scheme in ("http", "https")}
    if variables:
        exceptions = import_module("_scproxy")._get_proxy_settings().get("exceptions", ())
        variables["no_proxy"] = ",".join(host.removeprefix("*") for host in exceptions)
    return variables
