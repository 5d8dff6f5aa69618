"""Finds the rules for a request: the built-in table first, then the user's file."""

import math
import re
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from inspector.rules.model import OWN_SERVERS, Price, Rules, Ttl, Watched

RuleRow = dict[str, Any]

TABLE = Path(__file__).with_name("table.toml")
_SETTINGS = TABLE.with_name("settings.toml")
UNKNOWN_PROVIDER = "unknown"
_ROW_KEYS = ("models", "providers", "urls", "family", "source")
_VENDOR_PREFIX = re.compile(r"^(?:[a-z-]+\.)?(?:anthropic|openai|amazon|google|deepseek|qwen|mistral|meta)\.")
_VERSION_SUFFIX = re.compile(r"(?:\[1m\]|-v\d+(?::\w+)*|:[a-z]+)$")
_CLAUDE_DATE = re.compile(r"[-@](?:\d{8}|latest|default)$")


def plain_name(model: str) -> str:
    """A model's name without what a platform wraps around it."""
    name = _VENDOR_PREFIX.sub("", model.lower().rsplit("/", 1)[-1])
    if name.startswith(("claude", "nova")) or "/" in model:
        name = _VERSION_SUFFIX.sub("", name)
    if name.startswith("claude"):
        name = _CLAUDE_DATE.sub("", name).replace(".", "-").removesuffix("-0")
    return name


class RuleBook:
    def __init__(self, overrides: Path | None = None) -> None:
        table = tomllib.loads(TABLE.read_text(encoding="utf-8"))
        own = _own_rules(overrides, table) if overrides else {}
        self.dated: str = table["dated"]
        self._hosts: dict[str, str] = _merge_first_wins(own.get("hosts", {}), table["hosts"])
        self._makers: dict[str, str] = table["makers"]
        self._aliases: dict[str, str] = own.get("aliases", {})
        self._rows: list[RuleRow] = table["rule"] + own.get("rule", [])
        # A server of one's own has its own cache, whichever model's name it answers to.
        self._rows_of_own_servers = [
            row for row in table["rule"] if "models" not in row or "providers" in row or row.get("vocabulary")
        ] + own.get("rule", [])
        self._settings: list[RuleRow] = tomllib.loads(_SETTINGS.read_text(encoding="utf-8"))["setting"]
        self._found: dict[tuple[str, str, str, str, bool], Rules] = {}
        self._merged: dict[tuple[str, str, tuple[int, ...]], Rules] = {}

    def rules_for(self, model: str, host: str, path: str = "", provider_hint: str = "", marked: bool = False) -> Rules:
        """`marked` asks for the rules under explicit markers, for a model that caches both ways."""
        key = (model, host, path, provider_hint, marked)
        rules = self._found.get(key)
        if rules is None:
            rules = self._found[key] = self._look_up(self._aliases.get(model, model), *key[1:])
        return rules

    def _look_up(self, model: str, host: str, path: str, provider_hint: str, marked: bool) -> Rules:
        name = plain_name(model)
        provider = self._provider(model, name, host, provider_hint)
        rows = self._matching(model, name, provider, host + path)
        # A row that names a scheme overrules what earlier rows said about markers.
        deciding = next(row for row in reversed(rows) if "marker_model" in row or "scheme" in row)
        marker_model = deciding.get("marker_model", "")
        if marked:
            rows += [row for row in self._rows if marker_model in row.get("models", ())]
        # Requests that have the same rules share one object, whatever their URLs.
        key = (model, provider, tuple(map(id, rows)))
        if key not in self._merged:
            self._merged[key] = self._merge(model, provider, rows, marker_model)
        return self._merged[key]

    def _merge(self, model: str, provider: str, rows: list[RuleRow], marker_model: str) -> Rules:
        fields = {key: value for row in rows for key, value in row.items() if key not in _ROW_KEYS}
        fields["marker_model"] = marker_model
        if "ttls" in fields:
            fields["ttls"] = _ttls(fields["ttls"])
        if "price" in fields:
            fields["price"] = Price(**fields["price"])
        chosen = fields.get("settings", "none")
        fields["watched"] = tuple(
            Watched(**{key: value for key, value in row.items() if key not in ("sets", "source")})
            for row in self._settings
            if chosen in row.get("sets", [chosen])
        )
        known = any(not row.get("family") for row in rows)
        return Rules(model=plain_name(model), logged_model=model, provider=provider, known=known, **fields)

    def _matching(self, model: str, name: str, provider: str, url: str) -> list[RuleRow]:
        base = _base_of(name)
        names = {name, base, re.sub(r"-\d{4}-\d\d-\d\d$", "", base)} | ({model} if model.startswith("arn:") else set())
        rows = self._rows_of_own_servers if provider in OWN_SERVERS else self._rows
        return [
            row
            for row in rows
            if provider in row.get("providers", [provider])
            and any(fnmatchcase(one, glob) for glob in row.get("models", ["*"]) for one in names)
            and any(fnmatchcase(url, glob) for glob in row.get("urls", ["*"]))
        ]

    def is_assumed(self, rules: Rules, host: str) -> bool:
        """Whether the provider was taken from the model's name, though the host is not known to be theirs."""
        return bool(host) and not _first_match(self._hosts, host) and rules.provider in self._makers.values()

    def _provider(self, model: str, name: str, host: str, hint: str) -> str:
        if by_host := _first_match(self._hosts, host):
            return by_host
        if hint:
            return hint
        if model.startswith("arn:aws") or _VENDOR_PREFIX.match(model):
            return "bedrock"
        # A proxy, or a log without URLs, most likely ends at the maker of a closed model.
        maker = _first_match(self._makers, _base_of(name))
        return maker if maker and not (host and maker == "deepseek") else UNKNOWN_PROVIDER


def _base_of(name: str) -> str:
    """A fine-tuned model has the cache of the model that it was made from."""
    return name.split(":")[1] if name.startswith("ft:") else name


def _first_match(by_glob: dict[str, str], name: str) -> str:
    return next((value for glob, value in by_glob.items() if fnmatchcase(name, glob)), "")


def _merge_first_wins(first: dict[str, str], second: dict[str, str]) -> dict[str, str]:
    return first | {key: value for key, value in second.items() if key not in first}


def _ttls(rows: list[RuleRow]) -> tuple[Ttl, ...]:
    ttls = []
    for index, row in enumerate(rows):
        seconds = float(row.get("seconds", math.inf))
        at_most, write_rate = float(row.get("at_most", seconds)), float(row.get("write_rate", 1))
        ttls.append(
            Ttl(
                name=str(row["name"]),
                seconds=seconds,
                at_most=at_most,
                write_rate=write_rate,
                long=index > 0,
                only_on=row.get("only_on", ""),
                published=row.get("published", True),
            )
        )
    return tuple(ttls)


def _own_rules(path: Path, table: RuleRow) -> RuleRow:
    from inspector.rules.own_rules import read_own_rules  # its library is slow to load

    return read_own_rules(path, {*table["hosts"].values(), UNKNOWN_PROVIDER, *OWN_SERVERS}, table["rule"])
