"""Bills request bodies by the tests' plain billers, which share no code with the product. A token is a word."""

import json
from collections import defaultdict
from dataclasses import replace

from tests.billers import AnyPrefix, Bill, Claude, Part

_MOST_BREAKPOINTS = 4


class Refused(Exception):
    pass


class Caches:
    def __init__(self) -> None:
        self._claude = Claude()
        self._by_key: defaultdict[str | None, AnyPrefix] = defaultdict(lambda: AnyPrefix(128, 300))

    def claude(self, at: float, body: dict) -> Bill:
        """For the Messages API and for Converse."""
        tools = body.get("tools") or body.get("toolConfig", {}).get("tools")
        sections = [("tools", tools), ("system", body.get("system"))]
        parts: list[Part] = []
        for role, content in [*sections, *((message["role"], message["content"]) for message in body["messages"])]:
            for block in _blocks(content):
                if "cachePoint" in block:
                    parts[-1] = replace(parts[-1], ttl=_ttl(block["cachePoint"]))
                else:
                    parts.append(Part(role, _words(block), _ttl(block.get("cache_control"))))
        if automatic := _ttl(body.get("cache_control")):
            parts[-1] = replace(parts[-1], ttl=automatic)
        if len([part for part in parts if part.ttl]) > _MOST_BREAKPOINTS:
            raise Refused("too many breakpoints")
        return self._claude.bill(at, parts)

    def openai(self, at: float, body: dict) -> Bill:
        """For Responses and for Chat Completions. Each prompt_cache_key has a cache of its own."""
        parts = [Part("system", _words(block)) for block in _blocks(body.get("instructions"))]
        for item in body.get("input") or body["messages"]:
            parts += [Part(item.get("role", ""), _words(block)) for block in _blocks(item.get("content"))]
        return self._by_key[body.get("prompt_cache_key")].bill(at, parts)


def _blocks(content: str | list | None) -> list[dict]:
    return [{"text": content}] if isinstance(content, str) else content or []


def _words(block: dict) -> tuple[str, ...]:
    text = block.get("text") or json.dumps({key: value for key, value in block.items() if key != "cache_control"})
    return tuple(text.split())


def _ttl(marker: dict | None) -> str | None:
    return marker.get("ttl", "5m") if marker else None
