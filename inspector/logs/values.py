"""Reads JSON values as loggers really write them."""

import json
import re
from typing import Any

import orjson

from inspector.logs.exchange import Json

_HALF_A_PAIR = re.compile("[\ud800-\udfff]")
_NUMBER = re.compile(r"\d{1,20}(\.\d+)?")
_STRIDE = 5  # four such steps fit in the 20 digits of the shortest integer beyond 64 bits
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_LONG_INTEGER = re.compile(rb"[:,\[ -]\d{20}")
_LENIENT = json.JSONDecoder(parse_constant=lambda _: None, strict=False)


def parse(text: bytes | str) -> Any:
    """As orjson does, but an integer beyond 64 bits keeps its digits, where orjson would make a float of it."""
    value = orjson.loads(text)
    data = text.encode() if isinstance(text, str) else text
    sample, at = data[::_STRIDE].translate(_DIGITS_AS_ZEROS), -1
    while (at := sample.find(b"0000", at + 1)) >= 0:
        if _LONG_INTEGER.search(data, max(at - 2, 0) * _STRIDE, (at + 5) * _STRIDE):
            return json.loads(
                data, parse_int=lambda digits: orjson.Fragment(digits) if len(digits) > 19 else int(digits)
            )
    return value


def value_at(text: str, start: int) -> tuple[Any, int]:
    """The JSON value that begins at `start`, and where it ends. Accepts NaN and half an emoji."""
    value, end = _LENIENT.raw_decode(text, start)
    return well_formed(value), end


def well_formed(value: Any) -> Any:
    """The value with nothing left in it that orjson would refuse to write."""
    try:
        return orjson.loads(_HALF_A_PAIR.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg:  # newer Pythons parse deeper than orjson does
            raise RecursionError from error
        raise


def unwrap(value: Any) -> Any:
    """The object or array inside a string, if it holds one; otherwise the value itself."""
    if not isinstance(value, str) or not (text := value.lstrip()).startswith(("{", "[")):
        return value
    try:
        return parse(text)
    except orjson.JSONDecodeError:
        try:
            return value_at(text, 0)[0]
        except (ValueError, RecursionError):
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
