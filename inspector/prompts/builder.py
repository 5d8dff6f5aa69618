"""Builds the compact form of a body. Work for a part that was seen before is not done again."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate, compress
from operator import attrgetter
from typing import Any

from xxhash import xxh3_64_intdigest

from inspector.logs.exchange import Exchange, Gap, Json
from inspector.logs.values import dumps, mapping, string
from inspector.prompts.dialects import completions, converse, gemini, interactions, messages, responses
from inspector.prompts.dialects.outline import Outline, Reader
from inspector.prompts.model import (
    PASSING,
    Accuracy,
    Asked,
    Block,
    Marker,
    Part,
    Prompt,
    Request,
    Section,
    Setting,
    Settings,
    running_tokens,
)
from inspector.prompts.parts import PartBuilder
from inspector.prompts.settings import SettingsReader, make_settings
from inspector.prompts.templated import Templater
from inspector.rules.model import Rules
from inspector.tokens.chat_template import RefusedError
from inspector.tokens.counting import UNCOUNTED, Counting
from inspector.tokens.passages import PassageStore

_TEMPLATE_OPTIONS = "chat_template_kwargs"
_CACHE_OPTIONS = frozenset(("prompt_cache_options", "prompt_cache_retention", "cache_control"))
_SURELY_UNDER = 0.75
_HAS_THINKING = attrgetter("has_thinking")
_FEATURES = attrgetter("features")
_NO_FEATURES: frozenset[str] = frozenset()
_PASSED = Part(root=None, blocks=(), paths=())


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
        self._parts: dict[tuple[Rules, Counting, Reader, str | None], dict[int, Part]] = {}
        self._blocks: defaultdict[tuple[Rules, Counting], dict[int, Block]] = defaultdict(dict)
        self._without_thinking: dict[Part, Part] = {}
        self._templaters: dict[Counting, Templater] = {}

    def build(self, body: Json, outline: Outline, request: Request, upstream: str) -> Prompt:
        """`upstream` is the host that a gateway chose. Notes a gap on the request if its chat template fails."""
        if _was_too_short(request):
            prompt = self._build(body, outline, request, upstream, counting=UNCOUNTED)
            if prompt.tokens < _SURELY_UNDER * request.rules.minimum:
                return prompt
        return self._build(body, outline, request, upstream, counting=self._store.countings.of(request.rules))

    def _build(self, body: Json, outline: Outline, request: Request, upstream: str, counting: Counting) -> Prompt:
        rules, account = request.rules, _account_of(request)
        parts: list[Part] = []
        for root, value, read in outline.head:
            parts += self._read(rules, counting, read, root, values=[value])
        parts += self._read(rules, counting, read=outline.read_message, root=None, values=outline.messages)
        if counting.template and outline.messages_key != "prompt" and not outline.continues:
            try:
                return self._templated(body, parts, outline, request, counting)
            except RefusedError:
                request.gaps |= {Gap.TEMPLATE}
        has_thinking = not rules.keeps_thinking and any(map(_HAS_THINKING, parts))
        if has_thinking and not asks_for(body, rules.keeps_thinking_with):
            parts = self._drop_old_thinking(parts)
        if outline.messages_key == "messages" and PASSING in _NO_FEATURES.union(*map(_FEATURES, parts)):
            parts = _without_what_has_passed(parts)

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

        has_options = not _CACHE_OPTIONS.isdisjoint(body)
        asked = _asked(tuple(markers), *_cache_options(body)) if has_options else _asked(tuple(markers))
        settings = self._settings.read(body, (rules, account, upstream, features))
        prompt = assemble(tuple(parts), tuple(blocks), asked, settings, rules, outline.messages_key)
        prompt.may_drop_reasoning = rules.evicts
        if counting.is_own:
            is_plain = rules.framing and all([block.kind == "text" for block in blocks]) and not outline.continues  # noqa: C419
            prompt.accuracy = Accuracy.EXACT if is_plain and len(blocks) == len(parts) else Accuracy.OWN_VOCABULARY
        elif counting is UNCOUNTED:
            prompt.accuracy = Accuracy.BY_SIZE
        return with_tools_behind(prompt) if rules.tools_follow_system and not outline.continues else prompt

    def _templated(
        self, body: Json, parts: list[Part], outline: Outline, request: Request, counting: Counting
    ) -> Prompt:
        assert counting.template is not None
        if counting not in self._templaters:
            self._templaters[counting] = Templater(self._store, counting.template, counting.vocabulary)
        options = {"reasoning_effort": body["reasoning_effort"]} if body.get("reasoning_effort") else {}
        options |= mapping(body.get(_TEMPLATE_OPTIONS))
        found = self._templaters[counting].apply(parts, options, request.start, outline.messages_key == "input")
        blocks = tuple([block for part in found.parts for block in part.blocks])
        settings = self._settings.read(body, (request.rules, _account_of(request), "", _NO_FEATURES))
        if found.options_change_the_start:
            path = _TEMPLATE_OPTIONS if _TEMPLATE_OPTIONS in body else "reasoning_effort"
            setting = Setting(path, dumps(body[path]).decode(), Section.TOOLS)
            settings = make_settings(settings.by_name | {_TEMPLATE_OPTIONS: setting})
        prompt = assemble(
            tuple(found.parts),
            blocks,
            asked=Asked(),
            settings=settings,
            rules=request.rules,
            messages_key=outline.messages_key,
        )
        prompt.is_rendered = True
        if blocks[0].role != "tools":
            prompt.tools_end = 0
        prompt.tokens, prompt.may_drop_reasoning = prompt.ends[-1], found.drops_reasoning
        if counting.is_own:
            is_text = all(field.form != "summary" for block in blocks for field in block.fields)
            prompt.accuracy = Accuracy.EXACT if is_text and blocks[-1].role != "assistant" else Accuracy.OWN_VOCABULARY
        return prompt

    def _read(self, rules: Rules, counting: Counting, read: Reader, root: str | None, values: list[Any]) -> list[Part]:
        known = self._parts.get((rules, counting, read, root))
        if known is None:
            known = self._parts[rules, counting, read, root] = {}
        parts = []
        for value in values:
            digest = xxh3_64_intdigest(dumps(value))
            part = known.get(digest)
            if part is None:
                builder = PartBuilder(self._store, rules, counting, self._blocks[rules, counting])
                read(builder, value)
                part = known[digest] = builder.finish(root)
            parts.append(part)
        return parts

    def _drop_old_thinking(self, parts: list[Part]) -> list[Part]:
        """Older models see no thinking from before the latest user content that is not a tool result."""
        latest = max(
            (index for index, part in enumerate(parts) if any(block.is_user_input for block in part.blocks)), default=0
        )
        return [self._stripped(part) if part.has_thinking else part for part in parts[:latest]] + parts[latest:]

    def _stripped(self, part: Part) -> Part:
        if part not in self._without_thinking:
            kept = [block.kind != "thinking" for block in part.blocks]
            blocks, paths = tuple(compress(part.blocks, kept)), tuple(compress(part.paths, kept))
            markers = tuple(marker._replace(position=sum(kept[: marker.position])) for marker in part.markers)
            self._without_thinking[part] = part.replace(
                blocks=blocks, paths=paths, markers=markers, has_thinking=False, lost_thinking=True
            )
        return self._without_thinking[part]


def _without_what_has_passed(parts: list[Part]) -> list[Part]:
    latest = max([at for at, part in enumerate(parts) if part.blocks and part.blocks[0].role == "user"], default=0)
    return [_PASSED if at < latest and PASSING in part.features else part for at, part in enumerate(parts)]


def _account_of(request: Request) -> str:
    """The account's number in the log. Its name is not used, since that may be a key."""
    return request.labels["account"] if request.account else ""


def _was_too_short(request: Request) -> bool:
    """If its bill says so, no verdict needs its tokens."""
    usage = request.reply.usage
    if usage is None or not usage.reports_reads or usage.tokens.read or usage.tokens.write:
        return False
    return usage.tokens.input < _SURELY_UNDER * request.rules.minimum


def _cache_options(body: Json) -> tuple[str | None, str, bool]:
    options, top_level = mapping(body.get("prompt_cache_options")), body.get("cache_control")
    ttl = string(options.get("ttl") or body.get("prompt_cache_retention"))
    return string(mapping(top_level).get("ttl")) if top_level else None, ttl, options.get("mode") == "explicit"


@lru_cache(maxsize=4096)
def _asked(
    markers: tuple[tuple[int, str, str], ...], top_level: str | None = None, ttl: str = "", explicit_only: bool = False
) -> Asked:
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
    """The prompt with its tools behind the system prompt, where some hosts put them."""
    tools_end, system_end, old = prompt.tools_end, prompt.system_end, prompt.blocks
    if not tools_end:
        return prompt
    sizes = list(accumulate([len(part.blocks) for part in prompt.parts]))
    first, end = sizes.index(tools_end) + 1, sizes.index(system_end) + 1
    blocks = old[tools_end:system_end] + old[:tools_end] + old[system_end:]
    return prompt.replace(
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
