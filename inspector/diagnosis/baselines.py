"""Picks the earlier request of its family that a request is measured against."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from heapq import nlargest

from inspector.basics.value import Value
from inspector.caches.margins import LEAST_LOSS
from inspector.caches.reading import Reading
from inspector.diagnosis.comparison import PromptComparison, compare_starts, compare_turns, same_opening
from inspector.families.family import Family
from inspector.families.sharing import LEAST_MOVE
from inspector.prompts.compare import common_blocks
from inspector.prompts.model import Prompt

_MOST_TRIED = 3  # holders of its blocks, and of its stretches


class Baseline(Value, frozen=True):
    reading: Reading
    comparison: PromptComparison
    latest: Reading | None  # the family's last request to the same model


class _Shelf:
    """One account's requests to one model, by their place on the shelf."""

    def __init__(self) -> None:
        self.readings: list[Reading] = []
        self.by_block: dict[int, int] = {}
        self._by_stretch: dict[int, int] = {}
        self._cut = 0

    def add(self, reading: Reading) -> None:
        place, by_block = len(self.readings), self.by_block
        for digest in reading.call.prompt.digests:
            by_block[digest] = place
        self.readings.append(reading)

    def by_stretch(self, family: Family) -> dict[int, int]:
        """Filled only when asked for, since a healthy family never needs its template."""
        template = family.template
        for place in range(self._cut, len(self.readings)):
            prompt = self.readings[place].call.prompt
            for digest in prompt.digests[prompt.tools_end : template.front_end(prompt)]:
                for stretch in template.cuts[digest]:
                    self._by_stretch[stretch.identity] = place
        self._cut = len(self.readings)
        return self._by_stretch


class Baselines:
    """Takes a family's requests in order of start."""

    def __init__(self, family: Family, readings: Mapping[int, Reading]) -> None:
        self._family = family
        self._readings = readings
        self._shelves: defaultdict[str, defaultdict[str, _Shelf]] = defaultdict(lambda: defaultdict(_Shelf))

    def find(self, reading: Reading) -> Baseline | None:
        request, prompt = reading.call.request, reading.call.prompt
        shelves = self._shelves[request.account]
        shelf = shelves[request.rules.model]
        latest = shelf.readings[-1] if shelf.readings else None
        if request.number in self._family.turns:
            found = self._previous_turn(reading, shelf)
        else:
            found = self._closest(prompt, request.number, shelf)
            for other in shelves.values():
                if found is None and other is not shelf:
                    found = self._closest(prompt, request.number, other)
        shelf.add(reading)
        return Baseline(*found, latest) if found else None

    def _previous_turn(self, reading: Reading, shelf: _Shelf) -> tuple[Reading, PromptComparison] | None:
        prompt, turn = reading.call.prompt, self._family.turns[reading.call.request.number]
        new = len(prompt.blocks) - turn.added
        previous = self._readings[turn.previous]
        # A retry, or another branch of the conversation, has had some of the new turn too.
        if turn.added and (place := shelf.by_block.get(prompt.digests[new])) is not None:
            twin = shelf.readings[place]
            is_of_an_earlier_run = (twin.request.start or 0) < (previous.request.start or 0)
            if not is_of_an_earlier_run and (common := common_blocks(prompt, twin.call.prompt)) > new:
                return twin, same_opening(prompt, twin.call.prompt, common)
        return previous, compare_turns(self._family, reading.call, previous.call, turn)

    def _closest(self, prompt: Prompt, number: int, shelf: _Shelf) -> tuple[Reading, PromptComparison] | None:
        """The one with most in common. In a close call, one with the same system prompt, and then the latest."""
        fresh_from = self._family.fresh_from.get(number, 0)
        if not shelf.readings or not (fresh_from or shelf.readings[-1].call.prompt.digests[:1] == prompt.digests[:1]):
            return None
        if fresh_from and (place := shelf.by_block.get(prompt.digests[fresh_from - 1])) is not None:
            best = shelf.readings[place]
            if (common := common_blocks(prompt, best.call.prompt)) >= fresh_from:
                return _if_enough(prompt, best, same_opening(prompt, best.call.prompt, common))
        system, ranked = _system_prompt(prompt), []
        for place in set(self._candidates(prompt, fresh_from, shelf)):
            earlier = shelf.readings[place].call.prompt
            comparison = compare_starts(self._family, prompt, earlier, fresh_from)
            head_start = LEAST_MOVE if _system_prompt(earlier) == system else 0
            ranked.append((round(comparison.tokens) + head_start, place, comparison))
        *_, place, comparison = max(ranked)
        return _if_enough(prompt, shelf.readings[place], comparison)

    def _candidates(self, prompt: Prompt, fresh_from: int, shelf: _Shelf) -> Iterator[int]:
        yield len(shelf.readings) - 1
        if fresh_from == prompt.tools_end:
            return
        holders = [shelf.by_block.get(digest) for digest in prompt.digests[prompt.tools_end : prompt.system_end]]
        yield from [place for place in holders if place is not None][-_MOST_TRIED:]
        template, by_stretch = self._family.template, shelf.by_stretch(self._family)
        known = [
            stretch
            for digest in prompt.digests[prompt.tools_end : template.front_end(prompt)]
            for stretch in template.cuts[digest]
            if stretch.identity in by_stretch and stretch.filling.slot
        ]
        for stretch in nlargest(_MOST_TRIED, known, key=lambda stretch: stretch.tokens):
            yield by_stretch[stretch.identity]


def _system_prompt(prompt: Prompt) -> tuple[int, ...]:
    return prompt.digests[prompt.tools_end : prompt.system_end]


def _if_enough(
    prompt: Prompt, reading: Reading, comparison: PromptComparison
) -> tuple[Reading, PromptComparison] | None:
    tokens = comparison.tokens
    return (reading, comparison) if tokens >= LEAST_LOSS or 2 * tokens >= prompt.ends[-1] else None
