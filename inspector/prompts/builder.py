"""Builds the compact form of a body. Work for a part that was seen before is not done again."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate, compress
from typing import Any

from orjson import dumps
from xxhash import xxh3_64_intdigest

from inspector.logs.exchange import Exchange, Json
from inspector.logs.values import mapping, string
from inspector.prompts.dialects import completions, converse, gemini, interactions, messages, responses
from inspector.prompts.dialects.outline import Outline, Reader
from inspector.prompts.model import Asked, Block, Marker, Part, Prompt, Settings, running_tokens
from inspector.prompts.parts import PartBuilder
from inspector.prompts.settings import SettingsReader
from inspector.rules.model import Rules
from inspector.tokens.passages import PassageStore

_NO_FEATURES: frozenset[str] = frozenset()


def outline_of(body: Json, exchange: Exchange) -> Outline:
    if "messages" in body:
        return converse.outline(body) if converse.recognises(body) else messages.outline(body)
    url = exchange.url.partition("?")[0]
    if "contents" in body or "systemInstruction" in body:
        return gemini.outline(body, url.endswith("cachedContents"), exchange.start)
    if interactions.recognises(body, url):
        return interactions.outline(body)
    if "input" not in body and isinstance(body.get("prompt"), str | list):
        return completions.outline(body)
    return responses.outline(body)


class PromptBuilder:
    def __init__(self, store: PassageStore) -> None:
        self._store = store
        self._settings = SettingsReader()
        self._parts: dict[tuple[Rules, Reader, str | None], dict[int, Part]] = {}
        self._blocks: defaultdict[Rules, dict[int, Block]] = defaultdict(dict)
        self._without_thinking: dict[Part, Part] = {}

    def build(self, body: Json, outline: Outline, rules: Rules, account: str, upstream: str) -> Prompt:
        """`upstream` is the host that a gateway chose."""
        parts = [self._read(rules, read, root, [value])[0] for root, value, read in outline.head]
        parts += self._read(rules, outline.read_message, None, outline.messages)
        if not rules.keeps_thinking and not asks_for(body, rules.keeps_thinking_with):
            parts = self._drop_old_thinking(parts)

        blocks: list[Block] = []
        markers = []
        features = _NO_FEATURES
        for part in parts:
            for offset, field, ttl in part.markers:
                if position := len(blocks) + offset:
                    markers.append((position, field, ttl))
            blocks += part.blocks
            if part.features:
                features |= part.features

        options = mapping(body["prompt_cache_options"]) if "prompt_cache_options" in body else {}
        top_level = body.get("cache_control")
        asked = _asked(
            tuple(markers),
            string(mapping(top_level).get("ttl")) if top_level else None,
            string(options.get("ttl") or body.get("prompt_cache_retention")),
            options.get("mode") == "explicit",
        )
        settings = self._settings.read(body, (rules, account, upstream, features))
        prompt = assemble(tuple(parts), tuple(blocks), asked, settings, rules, outline.messages_key)
        return with_tools_behind(prompt) if rules.tools_follow_system and not outline.continues else prompt

    def _read(self, rules: Rules, read: Reader, root: str | None, values: list[Any]) -> list[Part]:
        known = self._parts.get((rules, read, root))
        if known is None:
            known = self._parts[rules, read, root] = {}
        parts = []
        for value in values:
            digest = xxh3_64_intdigest(dumps(value))
            part = known.get(digest)
            if part is None:
                builder = PartBuilder(self._store, rules, self._blocks[rules])
                read(builder, value)
                part = known[digest] = builder.finish(root)
            parts.append(part)
        return parts

    def _drop_old_thinking(self, parts: list[Part]) -> list[Part]:
        """Older models see no thinking from before the latest user content that is not a tool result."""
        if not any([part.has_thinking for part in parts]):  # noqa: C419
            return parts
        latest = max(
            (index for index, part in enumerate(parts) if any(block.is_user_input for block in part.blocks)), default=0
        )
        return [self._stripped(part) if part.has_thinking else part for part in parts[:latest]] + parts[latest:]

    def _stripped(self, part: Part) -> Part:
        if part not in self._without_thinking:
            kept = [block.kind != "thinking" for block in part.blocks]
            blocks, paths = tuple(compress(part.blocks, kept)), tuple(compress(part.paths, kept))
            markers = tuple(marker._replace(position=sum(kept[: marker.position])) for marker in part.markers)
            self._without_thinking[part] = Part(part.root, blocks, paths, markers, part.features, lost_thinking=True)
        return self._without_thinking[part]


@lru_cache(maxsize=4096)
def _asked(markers: tuple[tuple[int, str, str], ...], top_level: str | None, ttl: str, explicit_only: bool) -> Asked:
    return Asked(tuple(Marker(*marker) for marker in markers), top_level, ttl, explicit_only)


def assemble(
    parts: tuple[Part, ...],
    blocks: tuple[Block, ...],
    asked: Asked,
    settings: Settings,
    rules: Rules,
    messages_key: str,
) -> Prompt:
    tools_end = system_end = 0
    for part in parts:
        role = part.blocks[0].role if part.blocks else "system"
        if role not in ("tools", "system"):
            break
        system_end += len(part.blocks)
        if role == "tools":
            tools_end = system_end
    # Claude's instructions for using tools stand behind the system prompt, where its breakpoint leaves them out.
    ends = running_tokens(blocks, system_end, rules.tool_choice_tokens if tools_end else 0)
    digests = tuple([block.digest for block in blocks])
    tokens = max(ends[-1] + rules.request_tokens, 1)
    return Prompt(blocks, digests, ends, tokens, tools_end, system_end, asked, settings, parts, messages_key)


def with_tools_behind(prompt: Prompt) -> Prompt:
    """For a host that puts them behind the system prompt."""
    tools_end, system_end, old = prompt.tools_end, prompt.system_end, prompt.blocks
    if not tools_end:
        return prompt
    sizes = list(accumulate([len(part.blocks) for part in prompt.parts]))
    first, end = sizes.index(tools_end) + 1, sizes.index(system_end) + 1
    blocks = old[tools_end:system_end] + old[:tools_end] + old[system_end:]
    return dataclasses.replace(
        prompt,
        blocks=blocks,
        digests=tuple([block.digest for block in blocks]),
        ends=running_tokens(blocks, system_end, prompt.hidden_tokens),
        tools_end=0,
        parts=prompt.parts[first:end] + prompt.parts[:first] + prompt.parts[end:],
        known_keys=None,
    )


def asks_for(body: Json, values: Mapping[str, object]) -> str:
    """The first of these paths at which the body has the value."""
    for path, wanted in values.items():
        outer, _, inner = path.partition(".")
        if outer in body and (mapping(body[outer]).get(inner) if inner else body[outer]) == wanted:
            return path
    return ""
