"""Reads JSON values as loggers really write them."""

import json
import re
from typing import Any

import msgspec
import orjson

from inspector.logs.exchange import Json

_HALF_A_PAIR = re.compile("[\ud800-\udfff]")
_NUMBER = re.compile(r"\d{1,20}(\.\d+)?")
_LENIENT = json.JSONDecoder(parse_constant=lambda _: None, strict=False)

NOT_JSON = (ValueError, RecursionError)  # what `parse` raises
parse = msgspec.json.Decoder().decode  # orjson would round an integer beyond 64 bits, and hide that two differ


def dumps(value: Any) -> bytes:
    """orjson is the quicker, but refuses those integers."""
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        if "64-bit" not in str(error):
            raise
        return msgspec.json.encode(value)


def value_at(text: str, start: int) -> tuple[Any, int]:
    """The JSON value that begins at `start`, and where it ends. Accepts NaN and half an emoji."""
    value, end = _LENIENT.raw_decode(text, start)
    return well_formed(value), end


def well_formed(value: Any) -> Any:
    """The value with nothing left in it that `dumps` would refuse."""
    return parse(_HALF_A_PAIR.sub("\ufffd", json.dumps(value, ensure_ascii=False)))


def unwrap(value: Any) -> Any:
    """The object or array inside a string, if it holds one; otherwise the value itself."""
    if not isinstance(value, str) or not (text := value.lstrip()).startswith(("{", "[")):
        return value
    try:
        return parse(text)
    except NOT_JSON:
        try:
            return value_at(text, 0)[0]
        except NOT_JSON:
            return value


def mapping(value: Any) -> Json:
    if type(value) is dict:
        return value
    value = unwrap(value)
    return value if isinstance(value, dict) else {}


def string(value: Any) -> str:
    return value if type(value) is str else "" if value is None else str(value)


def number(value: Any) -> float | None:
    if type(value) is str and _NUMBER.fullmatch(value):
        return float(value)
    return value if type(value) in (int, float) else None


def status_code(value: Any) -> int | None:
    code = number(value)
    return int(code) if code is not None and 100 <= code < 600 else None


def first_of(record: Json, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None


def header_map(headers: Any) -> dict[str, str]:
    """By name in lower case, from a mapping or from HAR's list of names and values."""
    if isinstance(headers, list):
        headers = {item.get("name"): item.get("value") for item in headers if isinstance(item, dict)}
    return {string(name).lower(): string(value) for name, value in mapping(headers).items()}


def header(headers: Any, name: str) -> str:
    return header_map(headers).get(name, "") if headers else ""
