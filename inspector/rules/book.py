"""Finds the rules for a request: the built-in table first, then the user's file."""

import dataclasses
import math
import re
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, get_args

from inspector.errors import InputError
from inspector.rules.model import Price, Rules, Scheme, Ttl

Row = dict[str, Any]

TABLE = Path(__file__).with_name("table.toml")
UNKNOWN_PROVIDER = "unknown"
_ROW_KEYS: Row = {"models": list, "providers": list, "family": bool, "source": str}
_NUMBER = (int, float)
_SPECIAL_FIELDS: Row = {"scheme": str, "ttls": list, "price": dict, "read_rate": _NUMBER, "storage_price": _NUMBER}
_FIELD_TYPES = _SPECIAL_FIELDS | {
    field.name: _NUMBER if field.type is float else field.type
    for field in dataclasses.fields(Rules)
    if field.type in (int, float, bool, str) and field.name not in ("model", "logged_model", "provider", "known")
}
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
        own = _read_overrides(overrides) if overrides else {}
        self.dated: str = table["dated"]
        self._hosts: dict[str, str] = _merge_first_wins(own.get("hosts", {}), table["hosts"])
        self._makers: dict[str, str] = table["makers"]
        self._aliases: dict[str, str] = own.get("aliases", {})
        self._rows: list[Row] = table["rule"] + own.get("rule", [])
        self._found: dict[tuple[str, str, str, bool], Rules] = {}

    def rules_for(self, model: str, host: str, provider_hint: str = "", marked: bool = False) -> Rules:
        """`marked` asks for the rules under explicit markers, for a model that caches both ways."""
        key = (model, host, provider_hint, marked)
        rules = self._found.get(key)
        if rules is None:
            rules = self._found[key] = self._merge(self._aliases.get(model, model), host, provider_hint, marked)
        return rules

    def _merge(self, model: str, host: str, provider_hint: str, marked: bool) -> Rules:
        name = plain_name(model)
        provider = self._provider(model, name, host, provider_hint)
        rows = self._matching(name, provider)
        # A row that names a scheme overrules what earlier rows said about markers.
        deciding = next(row for row in reversed(rows) if "marker_model" in row or "scheme" in row)
        marker_model = deciding.get("marker_model", "")
        if marked:
            rows += [row for row in self._rows if marker_model in row.get("models", ())]
        fields = {key: value for row in rows for key, value in row.items() if key not in _ROW_KEYS}
        fields["marker_model"] = marker_model
        if "ttls" in fields:
            fields["ttls"] = _ttls(fields["ttls"])
        if "price" in fields:
            fields["price"] = Price(**fields["price"])
        known = any(not row.get("family") for row in rows)
        return Rules(model=name, logged_model=model, provider=provider, known=known, **fields)

    def _matching(self, name: str, provider: str) -> list[Row]:
        undated = re.sub(r"-\d{4}-\d\d-\d\d$", "", name)
        return [
            row
            for row in self._rows
            if provider in row.get("providers", [provider])
            and any(fnmatchcase(name, glob) or fnmatchcase(undated, glob) for glob in row.get("models", ["*"]))
        ]

    def _provider(self, model: str, name: str, host: str, hint: str) -> str:
        if by_host := _first_match(self._hosts, host):
            return by_host
        if hint:
            return hint
        if model.startswith("arn:aws") or _VENDOR_PREFIX.match(model):
            return "bedrock"
        # A proxy, or a log without URLs, most likely ends at the maker of a closed model.
        maker = _first_match(self._makers, name)
        return maker if maker and not (host and maker == "deepseek") else UNKNOWN_PROVIDER


def _first_match(by_glob: dict[str, str], name: str) -> str:
    return next((value for glob, value in by_glob.items() if fnmatchcase(name, glob)), "")


def _merge_first_wins(first: dict[str, str], second: dict[str, str]) -> dict[str, str]:
    return first | {key: value for key, value in second.items() if key not in first}


def _ttls(rows: list[Row]) -> tuple[Ttl, ...]:
    ttls = []
    for index, row in enumerate(rows):
        seconds = float(row.get("seconds", math.inf))
        at_most, write_rate = float(row.get("at_most", seconds)), float(row.get("write_rate", 1))
        ttls.append(Ttl(str(row["name"]), seconds, at_most, write_rate, long=index > 0))
    return tuple(ttls)


def _read_overrides(path: Path) -> Row:
    try:
        own = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for section, value in own.items():
            if section == "rule" and isinstance(value, list) and all(isinstance(row, dict) for row in value):
                for row in value:
                    _check_row(row)
            elif section not in ("aliases", "hosts") or not isinstance(value, dict):
                raise ValueError(f"unexpected {section!r}; expected [[rule]], [aliases] or [hosts]")
            elif not all(isinstance(target, str) for target in value.values()):
                raise ValueError(f"every value in [{section}] must be a string; quote keys that contain dots")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    return own


def _check_row(row: Row) -> None:
    types = _ROW_KEYS | _FIELD_TYPES
    for key, value in row.items():
        if key not in types:
            raise ValueError(f"unknown rule field {key!r}; the fields are {', '.join(sorted(types))}")
        if not isinstance(value, types[key]) or (isinstance(value, _NUMBER) and not 0 <= value < math.inf):
            raise ValueError(f"{key} = {value!r} is not a valid value for that field")
    if not all(isinstance(name, str) for name in row.get("models", []) + row.get("providers", [])):
        raise ValueError("models and providers must be lists of strings")
    if row.get("scheme", "prefix") not in get_args(Scheme):
        raise ValueError(f"scheme must be one of {', '.join(get_args(Scheme))}")
    if 0 in (row.get("step"), row.get("token_scale"), row.get("json_scale")):
        raise ValueError("step, token_scale and json_scale must be above 0")
    if "ttls" in row and not (row["ttls"] and all(map(_is_ttl, row["ttls"]))):
        raise ValueError('ttls must look like [{ name = "5m", seconds = 300, write_rate = 1.25 }]')
    if "price" in row and not ("input" in row["price"] and _has_numbers(row["price"], Price.__slots__)):
        raise ValueError("price must look like { input = 3.0, read = 0.3, write = 3.75, long_write = 6.0 }")


def _is_ttl(row: object) -> bool:
    if not isinstance(row, dict) or "name" not in row:
        return False
    numbers = {key: value for key, value in row.items() if key != "name"}
    return _has_numbers(numbers, ("seconds", "at_most", "write_rate")) and all(numbers.values())


def _has_numbers(row: Row, keys: tuple[str, ...]) -> bool:
    return all(key in keys and isinstance(value, _NUMBER) and 0 <= value < math.inf for key, value in row.items())
