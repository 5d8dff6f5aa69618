"""The request parameters that bear on the cache, and the section from which a change loses it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_64_intdigest

from inspector.logs.exchange import Json
from inspector.prompts.model import Section, Setting, Settings
from inspector.rules.model import Rules

UPSTREAM = "provider"
IMAGES = "images"
MODEL = "model"
PLATFORM = "platform"


class Watched(NamedTuple):
    name: str
    paths: tuple[str, ...]  # its spellings in the dialects
    section: Section
    certain: bool = True
    plain: Callable[[Any], Any] = lambda value: value  # None for a value that equals leaving it out


def _unless(*defaults: Any) -> Callable[[Any], Any]:
    return lambda value: None if value in defaults else value


def _tool_choice(choice: Any) -> Any:
    if isinstance(choice, dict):
        choice = {key: value for key, value in sorted(choice.items()) if value not in (None, False)}
    # A change between auto and none has been seen to keep the cache.
    return _unless("auto", "none", {"type": "auto"}, {"type": "none"}, {"auto": {}})(choice)


def _thinking(thinking: Any) -> Any:
    if not isinstance(thinking, dict):
        return thinking
    kept = {key: value for key, value in sorted(thinking.items()) if key != "display" and value is not None}
    return None if kept.get("type") == "disabled" else kept


def _schema(output_format: Any) -> Any:
    if isinstance(output_format, dict):
        output_format = dict(sorted(output_format.items()))
    return _unless({"type": "text"})(output_format)


_TOOL_CHOICE = ("tool_choice", "toolConfig.toolChoice", "toolConfig.functionCallingConfig")
_THINKING = ("thinking", "additionalModelRequestFields.thinking", "generationConfig.thinkingConfig")
_EFFORT = ("output_config.effort", "reasoning.effort", "reasoning_effort")
_SCHEMA = ("output_config.format", "output_format", "text.format", "response_format", "generationConfig.responseSchema")
_START, _SYSTEM, _MESSAGES = Section
_UNDOCUMENTED = (
    Watched("tool_choice", _TOOL_CHOICE, _START, False, _tool_choice),
    Watched("thinking", _THINKING, _START, False, _thinking),
    Watched("effort", _EFFORT, _START, False),
    Watched("schema", _SCHEMA, _START, False, _schema),
)
_WATCHED = {
    "claude": (
        Watched("speed", ("speed",), _SYSTEM, plain=_unless("standard")),
        Watched("schema", _SCHEMA, _SYSTEM, plain=_schema),
        Watched("tool_choice", _TOOL_CHOICE, _MESSAGES, plain=_tool_choice),
        Watched("parallel", ("parallel_tool_calls",), _MESSAGES, plain=_unless(True)),
        Watched("thinking", _THINKING, _MESSAGES, plain=_thinking),
        Watched("effort", _EFFORT, _MESSAGES, plain=_unless("high")),
        Watched("context", ("context_management",), _START, False),
        Watched("betas", ("anthropic_beta", "betas"), _START, False),
    ),
    "openai": (
        Watched("key", ("prompt_cache_key",), _START),
        Watched("parallel", ("parallel_tool_calls",), _START, plain=_unless(True)),
        Watched("schema", _SCHEMA, _START, plain=_schema),
        Watched("effort", _EFFORT, _START, plain=_unless("medium")),
        Watched("verbosity", ("text.verbosity", "verbosity"), _START, plain=_unless("medium")),
        Watched("tier", ("service_tier",), _START, False, _unless("auto", "default")),
        Watched("ttl", ("prompt_cache_options.ttl",), _START, False, _unless("30m")),
    ),
    "keyed": (Watched("key", ("prompt_cache_key",), _START, False), *_UNDOCUMENTED),
    "none": _UNDOCUMENTED,
}
_TOP_KEYS = frozenset(path.partition(".")[0] for group in _WATCHED.values() for item in group for path in item.paths)


class Context(NamedTuple):
    """What bears on the cache from outside the body's parameters."""

    rules: Rules
    account: str
    host: str
    upstream: str
    betas: str
    has_image: bool


ContextValues = tuple[Rules, str, str, str, str, bool]  # a plain tuple is quicker to make for every request


class SettingsReader:
    def __init__(self) -> None:
        self._known: dict[tuple[ContextValues, tuple[tuple[str, str, bytes], ...]], Settings] = {}

    def read(self, body: Json, context: ContextValues) -> Settings:
        watched = _WATCHED.get(context[0].settings, ())
        values = () if _TOP_KEYS.isdisjoint(body) else _values(body, watched)
        settings = self._known.get((context, values))
        if settings is None:
            settings = self._known[context, values] = _settings(Context(*context), watched, values)
        return settings


def _values(body: Json, watched: tuple[Watched, ...]) -> tuple[tuple[str, str, bytes], ...]:
    found = []
    for item in watched:
        for path in item.paths:
            outer, _, inner = path.partition(".")
            value = body.get(outer)
            if inner:
                value = value.get(inner) if isinstance(value, dict) else None
            if value is not None and (value := item.plain(value)) is not None:
                found.append((item.name, path, orjson.dumps(value)))
                break
    return tuple(found)


def _settings(context: Context, watched: tuple[Watched, ...], values: tuple[tuple[str, str, bytes], ...]) -> Settings:
    rules = context.rules
    by_name = {
        MODEL: Setting("model", rules.model, _START, True),
        PLATFORM: Setting("url", rules.provider, _START, True),
    }
    if context.upstream:
        by_name[UPSTREAM] = Setting(UPSTREAM, context.upstream, _START, True)
    if context.host:
        by_name["host"] = Setting("url", context.host, _START, False)
    if context.betas:
        betas = ",".join(sorted(beta.strip() for beta in context.betas.split(",")))
        by_name["beta header"] = Setting("anthropic-beta", betas, _START, False)
    if context.has_image and rules.settings == "claude":
        by_name[IMAGES] = Setting(IMAGES, "present", _MESSAGES, True)
    rows = {item.name: item for item in watched}
    for name, path, value in values:
        by_name[name] = Setting(path, value.decode(), rows[name].section, rows[name].certain)
    return make_settings(by_name, context.account)


def make_settings(by_name: dict[str, Setting], account: str) -> Settings:
    def salt(section: Section) -> int:
        certain = [(name, item.value) for name, item in by_name.items() if item.certain and item.section == section]
        return xxh3_64_intdigest(orjson.dumps([account, sorted(certain)])) >> 1 if certain else 0

    return Settings(by_name, account, (salt(_START), salt(_SYSTEM), salt(_MESSAGES)))


class SettingChange(NamedTuple):
    name: str
    path: str
    section: Section
    before: str | None
    after: str | None
    certain: bool


def changed_settings(before: Settings, after: Settings) -> list[SettingChange]:
    """The certain ones first, in prefix order."""
    changes = []
    for name, setting in (before.by_name | after.by_name).items():
        old, new = before.by_name.get(name), after.by_name.get(name)
        known = (old and new) or name not in ("host", UPSTREAM)
        if known and (old and old.value) != (new and new.value):
            values = (old.value if old else None, new.value if new else None)
            changes.append(SettingChange(name, setting.path, setting.section, *values, setting.certain))
    return sorted(changes, key=lambda change: (not change.certain, change.section))
