"""A setting, or a gateway's host, keeps one value."""

import dataclasses
from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.voice import Voice
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.prompts.model import Setting, Settings
from inspector.prompts.settings import MODEL, PLATFORM, make_settings


def propose(case: Case) -> Iterator[Fix]:
    for pattern in case.open_patterns((Cause.SETTING_CHANGED, Cause.REROUTED)):
        yield (PinModel if pattern.key.site.name in (MODEL, PLATFORM) else PinSetting)(case, pattern)


class PinSetting(Fix):
    name = "pin_setting"
    stage = Stage.SETTINGS

    def __init__(self, case: Case, pattern: Pattern) -> None:
        super().__init__(case, [pattern])
        change = case.example(pattern)[1].setting
        assert change is not None
        self._change = change
        self.lifts = frozenset(() if change.certain else pattern.requests)

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        name, mended = self._change.name, []
        pinned: dict[tuple[Settings, Setting | None], Settings] = {}
        for call in calls:
            settings, wanted = call.prompt.settings, self._first(call).prompt.settings.by_name.get(name)
            if settings.by_name.get(name) != wanted:
                if (settings, wanted) not in pinned:
                    others = {key: value for key, value in settings.by_name.items() if key != name}
                    pinned[settings, wanted] = make_settings(
                        others | ({name: wanted} if wanted else {}), settings.account
                    )
                prompt = dataclasses.replace(call.prompt, settings=pinned[settings, wanted], known_keys=None)
                call = call.with_prompt(prompt, call.marks)
            mended.append(call)
        return mended

    def advice(self, voice: Voice) -> Advice:
        path = voice.path(self._change.path)
        if self.patterns[0].key.cause == Cause.REROUTED:
            change = f"Pin one host; on OpenRouter, send a {voice.name('session_id')}, or name a single provider."
        elif self._change.certain:
            change = f"Send the same {path} on all of these requests, or leave it out."
        else:
            change = f"Try sending the same {path} on all of these requests; the saving assumes that it is the cause."
        return Advice(f"pin {path}", self._change.path, change)

    def _first(self, call: Call) -> Call:
        return self.case.calls[0]


class PinModel(PinSetting):
    def fees(self, readings: Sequence[Reading]) -> float:
        """A conversation that stays on its first model pays that model's price, but gets no credit for a lower one."""
        rates, fees = self.case.rates, 0.0
        for reading in readings:
            own = rates[reading.request.number]
            first = rates.get(self._first(reading.call).request.number, own)
            fees += max(first.cost(reading.tokens) - own.cost(reading.tokens), 0)
        return fees

    def advice(self, voice: Voice) -> Advice:
        what = "model" if self._change.name == MODEL else "provider"
        change = f"Keep each conversation on its first {what}, since each {what} has a cache of its own."
        return Advice(f"keep each conversation on one {what}", self._change.path, change)

    def _first(self, call: Call) -> Call:
        diagnosis = self.case.diagnosis
        return diagnosis[diagnosis[call.request.number].conversation].reading.call
