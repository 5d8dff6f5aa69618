"""The settings that bear on the cache, and the section from which a change loses it."""

from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from inspector.logs.exchange import Json
from inspector.logs.values import dumps
from inspector.prompts.model import Section, Setting, Settings
from inspector.rules.model import Rules, Watched

UPSTREAM = "provider"
IMAGES = "images"
MODEL = "model"
PLATFORM = "platform"
ACCOUNT = "account"
_START, _SYSTEM, _MESSAGES = Section
_ACCOUNTS = Watched(
    ACCOUNT, routes=True, remedy="Keep each conversation on one account, since accounts share no cache."
)

WatchedValues = tuple[tuple[Watched, str, bytes], ...]  # each with the path that it was found at
Context = tuple[Rules, str, str, frozenset[str]]  # the rules, the account, a gateway's host and the prompt's features


class SettingsReader:
    """Reads the settings whose effect the provider documents. `hosts/` finds the others from the bills."""

    def __init__(self) -> None:
        self._known: dict[tuple[Context, WatchedValues], Settings] = {}
        self._top_keys: dict[Rules, frozenset[str]] = {}

    def read(self, body: Json, context: Context) -> Settings:
        rules = context[0]
        if (top_keys := self._top_keys.get(rules)) is None:
            paths = [path for row in rules.watched if row.loses for path in row.paths]
            top_keys = self._top_keys[rules] = frozenset(path.partition(".")[0] for path in paths)
        values = () if top_keys.isdisjoint(body) else _values(body, rules)
        settings = self._known.get((context, values))
        if settings is None:
            settings = self._known[context, values] = _settings(context, values)
        return settings


def plain_value(value: Any, row: Watched, rules: Rules) -> Any:
    """None for a value that equals leaving the setting out."""
    if isinstance(value, dict):
        value = {
            key: item for key, item in sorted(value.items()) if item not in (None, False) and key not in row.ignored
        }
    default = getattr(rules, row.default) if row.default else None
    return None if value in row.same_as_unset or value in (default, {"type": default}) else value


def _values(body: Json, rules: Rules) -> WatchedValues:
    found = []
    for row in rules.watched:
        if not row.loses:
            continue
        for path in row.paths:
            outer, _, inner = path.partition(".")
            value = body.get(outer)
            if inner:
                value = value.get(inner) if isinstance(value, dict) else None
            if value is not None and (value := plain_value(value, row, rules)) is not None:
                found.append((row, path, dumps(value)))
                break
    return tuple(found)


def _settings(context: Context, values: WatchedValues) -> Settings:
    rules, account, upstream, features = context
    by_name = {MODEL: Setting("model", rules.model, _START), PLATFORM: Setting("url", rules.provider, _START)}
    if account:
        by_name[ACCOUNT] = Setting(ACCOUNT, account, _START, _ACCOUNTS)
    for row in rules.watched:
        if row.name == UPSTREAM and upstream:
            by_name[UPSTREAM] = Setting(UPSTREAM, upstream, _START, row)
        elif row.name in features:
            by_name[row.name] = Setting(row.name, "present", Section[row.loses.upper()], row)
    for row, path, value in values:
        by_name[row.name] = Setting(path, value.decode(), Section[row.loses.upper()], row)
    return make_settings(by_name)


def make_settings(by_name: dict[str, Setting]) -> Settings:
    def salt(section: Section) -> int:
        values = sorted((name, item.value) for name, item in by_name.items() if item.section == section)
        return xxh3_64_intdigest(dumps(values)) >> 1 if values else 0

    return Settings(by_name, (salt(_START), salt(_SYSTEM), salt(_MESSAGES)))


class SettingChange(NamedTuple):
    name: str
    setting: Setting  # as one of the two requests has it
    before: str | None
    after: str | None

    @property
    def path(self) -> str:
        return self.setting.path

    @property
    def section(self) -> Section:
        return self.setting.section


def changed_settings(before: Settings, after: Settings) -> list[SettingChange]:
    """The settings that differ, in the order of the sections that they affect."""
    changes = []
    for name, setting in (before.by_name | after.by_name).items():
        old, new = before.by_name.get(name), after.by_name.get(name)
        old_value, new_value = old.value if old else None, new.value if new else None
        if old_value != new_value and ((old and new) or name != UPSTREAM):
            changes.append(SettingChange(name, setting, old_value, new_value))
    return sorted(changes, key=lambda change: change.section)
