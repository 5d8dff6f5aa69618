"""Counts each call once, however many records show it."""

from collections.abc import Hashable
from typing import NamedTuple

from inspector.prompts.model import Request

_SAME_CALL_SECONDS = 600  # two loggers can stamp one call that far apart: its start and its end


class _Joined(NamedTuple):
    place: int
    request: Request  # as it was before
    answer: Request


class Deduplicator:
    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.duplicates = 0
        self._seen: dict[Hashable, int] = {}
        self.has_prompts = False
        self._waiting: list[int] = []  # requests without an id whose answers may still come
        self._latest_waiting = -1
        self._joined: list[_Joined] = []  # while an older request waited

    def add(self, request: Request) -> None:
        identities = _identities(request)
        for identity in identities:
            index = self._seen.get(identity)
            if index is not None and _may_be_one_call(self.requests[index], request):
                self._merge(index, request)
                return
        for identity in identities:
            self._seen[identity] = len(self.requests)
        if not request.call_id and _is_unanswered(request):
            self._latest_waiting = len(self.requests)
            self._waiting.append(self._latest_waiting)
        if request.prompt is not None:
            self.has_prompts = True
        self.requests.append(request)

    def add_answer(self, answer: Request) -> list[Request]:
        """Returns the answers whose requests cannot be told.

        One without an id goes to the request just before it. If it turns out to be an older request's, calls have
        overlapped, and the answers that were joined since that request are taken back.
        """
        if answer.call_id:
            if (index := self._seen.get(hash((answer.account, answer.call_id)))) is None:
                return [answer]
            self._merge(index, answer)
            return []
        if not self._waiting or not (answer.reply.usage or answer.status or answer.reply.error):
            return [answer]
        index = self._waiting.pop()
        request, overlapped = self.requests[index], list[Request]()
        while self._joined and self._joined[-1].place > index:
            taken_back = self._joined.pop()
            self.requests[taken_back.place] = taken_back.request
            overlapped.insert(0, taken_back.answer)
        is_for_another_model = answer.rules.known and request.rules.known and answer.rules.model != request.rules.model
        if index != self._latest_waiting or (self._waiting and is_for_another_model):
            return [*overlapped, answer]
        if self._waiting:
            self._joined.append(_Joined(index, request, answer))
        self._merge(index, answer)
        return []

    def _merge(self, index: int, again: Request) -> None:
        """Keeps the first record, completed by what only the second holds."""
        first = self.requests[index]
        self.duplicates += first.prompt is not None and again.prompt is not None
        if first.prompt is None and again.prompt is not None:
            first, again = again.replace(number=first.number), first
        if first.reply.usage is None and (again.reply.usage or again.failed):
            answer = {name: getattr(again, name) for name in ("reply", "end", "status", "failed")}
            first = first.replace(**answer)
        self.requests[index] = first.replace(labels={**again.labels, **first.labels})


def _is_unanswered(request: Request) -> bool:
    return request.reply.usage is None and request.status is None and not request.failed


def _identities(request: Request) -> list[Hashable]:
    """Keys under which a second record of this call would be found."""
    found: list[Hashable] = []
    if request.call_id:
        found.append(hash((request.account, request.call_id)))
    if request.reply.id:
        found.append(hash((request.account, request.reply.id, request.reply.usage)))
    elif request.start is not None and request.prompt and (request.end or request.reply.usage or request.start % 1):
        found.append(hash((request.account, request.start, request.end, request.reply.usage, request.prompt.digests)))
    return found


def _may_be_one_call(first: Request, second: Request) -> bool:
    """Mocks and scrubbed logs reuse ids, and a retry keeps its id, so an id alone proves nothing."""
    if (first.prompt is None) != (second.prompt is None) and not (first.reply.usage and second.reply.usage):
        return not (first.failed and first.prompt is None and second.reply.usage)  # a request and its answer
    if first.failed != second.failed or (
        first.reply.usage and second.reply.usage and first.reply.id != second.reply.id
    ):
        return False
    if first.prompt is None or second.prompt is None:
        return True
    if first.prompt.blocks[-1:] and first.prompt.digests[-1:] != second.prompt.digests[-1:]:
        return False
    if first.file == second.file and bool(first.reply.usage) == bool(second.reply.usage):
        # Several samples of one prompt can start and end within a second.
        is_told_apart = second.call_id or first.reply.id or (first.start or 0) % 1 or (first.end or 0) % 1
        return bool(is_told_apart) and first.start == second.start and first.rules is second.rules
    return abs((first.start or 0) - (second.start or 0)) <= _SAME_CALL_SECONDS or None in (first.start, second.start)
