"""A setting, or a gateway's host, keeps one value."""

from collections.abc import Iterator, Sequence
from typing import Any

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.caches.scheme import Assignment, Call
from inspector.diagnosis.patterns import Pattern, comes_back, setting_value
from inspector.diagnosis.verdict import Spot
from inspector.fixes import edits
from inspector.fixes.carrying import sent_last
from inspector.fixes.case import Case
from inspector.fixes.edits import Blocks
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.fixes.layouts import PER_REQUEST
from inspector.logs.paths import Steps, value_at, with_value
from inspector.logs.values import dumps, unwrap
from inspector.prompts.quoting import Quoting
from inspector.prompts.settings import ACCOUNT, MODEL, PLATFORM, UPSTREAM, SettingChange
from inspector.rules.clients import Client

_OPTIONAL = ("enum", "const", "default", "description", "examples", "pattern", "minimum", "maximum")


def propose(case: Case) -> Iterator[Fix]:
    for pattern in case.open_patterns((Cause.SETTING_CHANGED, Cause.REROUTED), (Spot.SETTING,)):
        name = str(pattern.key.site.name)
        if name in (MODEL, PLATFORM):
            yield PinModel(case, pattern)
        elif all('"properties"' in (setting_value(call.prompt, name) or "") for call in case.calls):
            yield PinSchema(case, pattern)
        else:
            yield PinSetting(case, pattern)


def _is_meant_to_keep_apart(case: Case, change: SettingChange) -> bool:
    """A value that every request has to itself is not one that keeps conversations or tenants apart."""
    if change.name == ACCOUNT:
        return True
    row, turns = change.setting.row, case.family.turns
    in_order = [setting_value(call.prompt, change.name) for call in case.calls]
    values = len(set(in_order))
    if row is None or (row.routes and row.remedy and not turns):
        return False
    if row.per_group:  # groups take turns, where a value made from the time never comes back
        return 2 * values <= len(case.family.calls) - len(turns) and comes_back(in_order)
    return row.per_conversation and (bool(turns) or values < len(case.calls))


class PinSetting(Fix):
    name = "pin_setting"
    stage = Stage.SETTINGS

    def __init__(self, case: Case, pattern: Pattern) -> None:
        super().__init__(case, [pattern])
        change = case.example(pattern)[1].setting
        assert change is not None
        self._change = change
        self._keeps_apart = _is_meant_to_keep_apart(case, change)

    def is_open_to(self, client: Client) -> bool:
        return self._change.name in (MODEL, PLATFORM, UPSTREAM)

    def advice(self, quoting: Quoting) -> Advice:
        path = quoting.path(self._change.path)
        row = self._change.setting.row
        if row and row.remedy:
            change = row.remedy
        elif self._keeps_apart or (row and row.per_conversation):
            change = f"Send the same {path} throughout a conversation, and for all requests that may share a cache."
        else:
            change = f"Send the same {path} on all of these requests, or leave it out."
        if self._change.setting.learnt:
            change += " The saving assumes that it is the cause."
        return Advice(f"pin {path}", self._change.path, change).with_doubt(self.doubt())

    def doubt(self) -> str:
        verdict, row = self.case.example(self.patterns[0])[0], self._change.setting.row
        baseline = self.case.diagnosis.baseline(verdict)
        if row and (row.routes or row.per_conversation or row.per_group):
            return ""
        if baseline is None or baseline.reading.call.prompt.digests != verdict.reading.call.prompt.digests:
            return ""
        return "The same prompt is sent with each value. If you are comparing the values, there is nothing to fix."

    def edit(self, call: Call) -> Call:
        name, first = self._change.name, self._first(call)
        if call.prompt.settings.by_name.get(name) == (wanted := first.prompt.settings.by_name.get(name)):
            return call
        path = name if self._change.setting.learnt else self._change.path
        assignment = Assignment(path, wanted.value if wanted else None, first.request.number)
        return edits.assign(call, assignment, name, wanted)

    def _first(self, call: Call) -> Call:
        """The call whose value this one gets: the first of its conversation, or of the whole family."""
        return self._opener(call) if self._keeps_apart else self.case.calls[0]

    def _opener(self, call: Call) -> Call:
        diagnosis = self.case.diagnosis
        return diagnosis[diagnosis[call.request.number].conversation].reading.call


class PinSchema(PinSetting):
    """One request's value, such as an id in an `enum`, must not stay in the schema that all of them get."""

    stage = Stage.TOOLS

    def __init__(self, case: Case, pattern: Pattern) -> None:
        super().__init__(case, pattern)
        values = {setting_value(call.prompt, self._change.name) or "" for call in case.calls}
        self._filled = list(_filled_in([unwrap(value) for value in values], ()))

    def apply(self, calls: Sequence[Call]) -> Sequence[Call]:
        if not self._filled:
            return super().apply(calls)
        name, first = self._change.name, self.case.calls[0].prompt.settings.by_name[self._change.name]
        schema = unwrap(first.value)
        for steps in self._filled:
            schema = with_value(schema, steps, value=None)
        setting, assignment = first._replace(value=dumps(schema).decode()), Assignment(first.path, schema)
        pinned = [edits.assign(call, assignment, name, setting) for call in calls]
        return sent_last(pinned, list(map(self._told, calls)), self.case.family.turns, self.case.keeps_what_is_added)

    def advice(self, quoting: Quoting) -> Advice:
        path = self._change.path
        if self._filled:
            field = quoting.path(".".join([path, *map(str, self._filled[0])]))
            change = f"Take what varies out of the schema, starting with {field}, and say it in the last message."
        else:
            change = f"Send one {quoting.path(path)} that covers all of these requests, or leave it out."
        return Advice(f"pin {quoting.path(path)}", path, change).with_doubt(self.doubt())

    def _told(self, call: Call) -> Blocks:
        layouts, schema = self.case.layouts, unwrap(setting_value(call.prompt, self._change.name))
        lines = [f"{steps[-1]} of {steps[-2]}: {dumps(value_at(schema, steps)).decode()}" for steps in self._filled]
        return (layouts.join([layouts.written("\n".join(lines), PER_REQUEST)], "user", ends_message=True),)


def _filled_in(versions: Sequence[Any], steps: Steps) -> Iterator[Steps]:
    """The optional keywords of a schema whose values differ."""
    if all(isinstance(one, dict) for one in versions):
        for key in [key for key in versions[0] if all(key in one for one in versions)]:
            yield from _filled_in([one[key] for one in versions], (*steps, key))
    elif steps[1:] and steps[-1] in _OPTIONAL and any(one != versions[0] for one in versions):
        yield steps


class PinModel(PinSetting):
    has_fees = True

    def fees(self, readings: Sequence[Reading]) -> float:
        """A conversation that stays on its first model pays that model's price, but gets no credit for a lower one."""
        rates, fees = self.case.rates, 0.0
        for reading in readings:
            own = rates[reading.request.number]
            first = rates.get(self._first(reading.call).request.number, own)
            fees += max(first.cost(reading.tokens) - own.cost(reading.tokens), 0)
        return fees

    def advice(self, quoting: Quoting) -> Advice:
        what = "model" if self._change.name == MODEL else "provider"
        change = f"Keep each conversation on its first {what}, since each {what} has a cache of its own."
        return Advice(f"keep each conversation on one {what}", self._change.path, change)

    def _first(self, call: Call) -> Call:
        return self._opener(call)
