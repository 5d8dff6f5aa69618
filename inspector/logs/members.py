"""Chooses among the calls that were found under the different keys of one wrapper."""

import re
from collections import Counter
from typing import Any, NamedTuple

from inspector.logs.exchange import Exchange, RecordError, UnknownShapeError
from inspector.logs.formats.kinds import Found
from inspector.logs.values import dumps, mapping

_OF_SUMS = re.compile(r"total|summar|aggregat|^(by|per)|_(by|per)_|breakdown|daily|iterations|^models$", re.IGNORECASE)


class Member(NamedTuple):
    key: str
    value: Any
    found: list[Found]

    @property
    def calls(self) -> list[Exchange]:
        return [one for _, one in self.found if isinstance(one, Exchange)]

    @property
    def has_prompts(self) -> bool:
        return any(call.body for call in self.calls)

    @property
    def inputs(self) -> Counter[int | None]:
        return Counter(call.reply.usage.stated_input if call.reply.usage else None for call in self.calls)

    @property
    def shape(self) -> set[str]:
        return set(mapping(self.value[0] if isinstance(self.value, list) else self.value))


def holds_calls(member: Member) -> bool:
    """For a key that no format defines. Settings can look like a request, and sums like a call's usage."""
    if any(isinstance(one, RecordError) and not isinstance(one, UnknownShapeError) for _, one in member.found):
        return True
    if isinstance(member.value, list) and not _OF_SUMS.search(member.key):
        return any(call.body or call.is_a_row for call in member.calls)
    return any(_was_sent(call) for call in member.calls)


def _was_sent(call: Exchange) -> bool:
    return bool(call.body and (call.reply.usage or call.status or call.start))


def without_repeats(members: list[Member]) -> list[Found]:
    """A wrapper may list its calls again in another form, and then the fullest counts."""
    if len(members) < 2:
        return [one for member in members for one in member.found]
    members = sorted(members, key=lambda member: not member.has_prompts)  # answers follow their requests
    lists = [member for member in members if isinstance(member.value, list) and member.calls]
    lists.sort(key=lambda member: (not member.has_prompts, -len(member.calls), -len(dumps(member.value))))
    repeats = {one.key for place, one in enumerate(lists) if any(_repeats(one, fuller) for fuller in lists[:place])}
    return [one for member in members if member.key not in repeats for one in member.found]


def _repeats(member: Member, fuller: Member) -> bool:
    """Lists of one shape are different runs, even where their bills agree."""
    return member.shape != fuller.shape and None not in member.inputs and member.inputs <= fuller.inputs
