"""Counts each call once, however many records show it."""

import dataclasses
from collections.abc import Hashable

from inspector.prompts.model import Request

_SAME_CALL_SECONDS = 600  # two loggers can stamp one call that far apart: its start and its end


class Sightings:
    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.duplicates = 0
        self._seen: dict[Hashable, int] = {}

    def add(self, request: Request, call_id: str) -> None:
        identities = _identities(request, call_id)
        for identity in identities:
            index = self._seen.get(identity)
            if index is not None and _may_be_one_call(self.requests[index], request):
                self._merge(index, request)
                return
        for identity in identities:
            self._seen[identity] = len(self.requests)
        self.requests.append(request)

    def _merge(self, index: int, again: Request) -> None:
        """Keeps the first sighting, completed by what only the second holds."""
        first = self.requests[index]
        self.duplicates += first.prompt is not None and again.prompt is not None
        if first.prompt is None and again.prompt is not None:
            first, again = dataclasses.replace(again, number=first.number), first
        if first.reply.usage is None and again.reply.usage is not None:
            first = dataclasses.replace(first, reply=again.reply, end=again.end, status=again.status, failed=False)
        self.requests[index] = dataclasses.replace(first, labels={**again.labels, **first.labels})


def _identities(request: Request, call_id: str) -> list[Hashable]:
    """Keys under which a second record of this call would be found."""
    found: list[Hashable] = []
    if call_id:
        found.append(hash((request.account, call_id)))
    if request.reply.id:
        found.append(hash((request.account, request.reply.id, request.reply.usage)))
    elif request.start is not None and request.prompt and (request.end or request.reply.usage or request.start % 1):
        found.append(hash((request.account, request.start, request.end, request.reply.usage, request.prompt.digests)))
    return found


def _may_be_one_call(first: Request, second: Request) -> bool:
    """Mocks and scrubbed logs reuse ids, and a retry keeps its id, so an id alone proves nothing."""
    if first.failed != second.failed or (
        first.reply.usage and second.reply.usage and first.reply.id != second.reply.id
    ):
        return False
    if first.prompt is None or second.prompt is None:
        return True
    if first.prompt.blocks[-1:] and first.prompt.digests[-1:] != second.prompt.digests[-1:]:
        return False
    if first.file == second.file and bool(first.reply.usage) == bool(second.reply.usage):
        return first.start == second.start and first.rules is second.rules
    return abs((first.start or 0) - (second.start or 0)) <= _SAME_CALL_SECONDS or None in (first.start, second.start)
