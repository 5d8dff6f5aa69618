"""Chooses among the calls that were found under the different keys of one wrapper."""

import re
from typing import Any, NamedTuple

from inspector.logs.exchange import Exchange, RecordError
from inspector.logs.formats.kinds import Found
from inspector.logs.values import dumps, mapping

_OF_SUMS = re.compile(r"total|summar|aggregat|^(by|per)|_(by|per)_|breakdown|daily|iterations|^models$", re.IGNORECASE)


class UnknownShapeError(RecordError):
    """For a record that is like a call in no known form, and may be a sum or a setting."""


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
    def shape(self) -> set[str]:
        return set(mapping(self.value[0] if isinstance(self.value, list) else self.value))


def holds_calls(member: Member) -> bool:
    """For a key that no format defines. Settings can look like a request, and sums like a call's usage."""
    if any(isinstance(one, RecordError) and not isinstance(one, UnknownShapeError) for _, one in member.found):
        return True
    if isinstance(member.value, list) and not _OF_SUMS.search(member.key):
        return any(call.body or call.model or call.reply.model for call in member.calls)
    return any(_was_sent(call) for call in member.calls)


def _was_sent(call: Exchange) -> bool:
    return bool(call.body and (call.reply.usage or call.status or call.start))


def without_repeats(members: list[Member]) -> list[Found]:
    """A wrapper may list its calls again in another form, and then the fullest counts."""
    if len(members) < 2:
        return [one for member in members for one in member.found]
    lists = [member for member in members if isinstance(member.value, list) and member.calls]
    lists.sort(key=lambda member: (not member.has_prompts, -len(dumps(member.value))))
    repeats = {call for place, one in enumerate(lists) for fuller in lists[:place] for call in _repeats(one, fuller)}
    members = sorted(members, key=lambda member: not member.has_prompts)  # answers follow their requests
    return [(line, one) for member in members for line, one in member.found if one not in repeats]


def _repeats(member: Member, fuller: Member) -> list[Exchange]:
    """Lists of one shape are different runs even where their bills agree, and a few calls can agree by chance."""
    if member.shape == fuller.shape:
        return []
    bills = {(usage.tokens.input, usage.tokens.read) for call in fuller.calls if (usage := call.reply.usage)}
    starts = {call.start for call in fuller.calls if call.start}

    def is_there(call: Exchange) -> bool:
        if (usage := call.reply.usage) is None:
            return call.start in starts
        # A simpler form may put one API's counts under another's names.
        return any((size, usage.tokens.read) in bills for size in (usage.tokens.input, usage.stated_input))

    same = list(filter(is_there, member.calls))
    return same if 2 * len(same) > len(member.calls) else []
