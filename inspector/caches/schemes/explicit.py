"""Gemini's explicit caches, which one call creates and later ones name."""

import dataclasses

from inspector.caches.entries import NOTHING_FOUND, Candidate, Entry, Lookup, Mark, expiry
from inspector.caches.scheme import Call, Kept, Marks, Scheme, Use
from inspector.logs.exchange import Tokens
from inspector.prompts.model import Prompt, Request
from inspector.tokens.passages import PassageStore


class ExplicitCache(Scheme):
    def __init__(self, store: PassageStore) -> None:
        super().__init__(store)
        self._entries: dict[str, Entry] = {}

    @classmethod
    def breakpoints(cls, request: Request, prompt: Prompt) -> Marks:
        ttl = dataclasses.replace(request.rules.ttl(), name="explicit")
        position = len(prompt.blocks)
        if request.stores_for:
            ttl = dataclasses.replace(ttl, seconds=request.stores_for, at_most=request.stores_for)
        elif request.prompt:
            position -= len(request.prompt.blocks)
        return (Mark(position, ttl),) if position else ()

    def look_up(self, call: Call, strict: bool) -> Lookup:
        """The API refuses a cache that has expired, so a request that succeeded has read it."""
        request = call.request
        if request.stores_for or request.continues is None or not call.marks:
            return NOTHING_FOUND
        entry, position = self._entries.get(short_name(request.continues.id)), call.marks[0].position
        return Lookup(Candidate(position, call.prompt.ends[position], entry)) if entry else NOTHING_FOUND

    def expect(self, call: Call, hit: Candidate | None, least: float, scale: float) -> Use:
        end = call.prompt.ends[call.marks[0].position] if call.marks else 0
        return Use(0 if call.request.stores_for else end, end, 0, scale)

    def predict(self, call: Call, hit: Candidate | None, use: Use) -> Tokens:
        read = round(hit.entry.size if hit else use.reach * use.scale)
        rest = max(round((call.prompt.tokens - use.reach) * use.scale), 1)
        return Tokens(read + rest, read, rest if call.request.stores_for else 0)

    def observe(self, call: Call, hit: Candidate | None, billed: Tokens) -> Use:
        return self.expect(call, hit, 0, billed.input / call.prompt.tokens)

    def keep(self, call: Call, lookup: Lookup, use: Use) -> None:
        request = call.request
        if request.stores_for and call.marks:
            expires = request.reply.expires or expiry(request.start, request.stores_for)
            size, number = call.prompt.tokens * use.scale, request.number
            entry = Entry(
                size=size,
                exact=True,
                writer=number,
                user=number,
                used_at=request.start,
                ttl=call.marks[0].ttl,
                expires=expires,
                ready=0,
            )
            self._entries[short_name(request.reply.id)] = entry

    def kept(self, call: Call, lookup: Lookup, use: Use) -> Kept:
        if call.request.stores_for and call.marks:
            return ((call.marks[0].position, self._entries[short_name(call.request.reply.id)]),)
        return ((call.marks[0].position, lookup.hit.entry),) if lookup.hit else ()


def short_name(name: str) -> str:
    """Vertex spells one cache with either the project's name or its number."""
    return name.rpartition("/")[2]
