"""Each provider's cache rules, written as plainly as possible. Nothing here comes from the product.

A prompt is a list of parts, and a token is a word. A biller takes requests in order of start.
"""

from dataclasses import dataclass

MINIMUM = 1024
FIRST_BYTE = 1


@dataclass(frozen=True)
class Part:
    role: str
    words: tuple
    ttl: str | None = None  # set where it carries a breakpoint
    kind: str = "text"


@dataclass(frozen=True)
class Bill:
    input: int
    read: int
    write: int = 0
    long_write: int = 0


def size(parts):
    return sum(len(part.words) for part in parts)


def content(parts):
    return tuple((part.role, part.kind, part.words) for part in parts)


class AtBreakpoints:
    def __init__(self):
        self.entries = {}

    def bill(self, at, parts, implicit=None):
        marks = {end: part.ttl for end, part in enumerate(parts, 1) if part.ttl}
        looked_at = self.looked_at(parts, marks, implicit)
        if implicit:
            marks.setdefault(len(parts), implicit)
        marks = {end: ttl for end, ttl in marks.items() if size(parts[:end]) >= MINIMUM}
        hit = 0
        for end in sorted(looked_at):
            entry = self.entries.get(content(parts[:end]))
            if entry and entry["ready"] <= at <= entry["expires"]:
                hit = end
        for end in {hit, *marks} - {0}:
            entry = self.entries.get(content(parts[:end]))
            alive = entry and at <= entry["expires"]
            if end <= hit and alive:
                entry.update(ready=0, expires=self.after_a_read(at, entry))
                continue
            ready = 0 if end <= hit else min(entry["ready"], at + FIRST_BYTE) if alive else at + FIRST_BYTE
            seconds = self.SECONDS[marks[end]]
            self.entries[content(parts[:end])] = {"ready": ready, "expires": at + seconds, "seconds": seconds}
        read = size(parts[:hit])
        long = max([hit, *(end for end, ttl in marks.items() if ttl == self.LONG)])
        return Bill(size(parts), read, size(parts[: max([hit, *marks])]) - read, size(parts[:long]) - read)


class Claude(AtBreakpoints):
    SECONDS = {"5m": 300, "1h": 3600}  # noqa: RUF012
    LONG = "1h"

    def looked_at(self, parts, marks, implicit):
        return {end for mark in marks for end in range(max(mark - 19, 1), mark + 1)}

    def after_a_read(self, at, entry):
        return at + entry["seconds"]


class Gpt56(AtBreakpoints):
    """For prompts that end in a user message, and whose parts are messages."""

    SECONDS = {"30m": 1800, "12h": 43200}  # noqa: RUF012
    LONG = "12h"

    def looked_at(self, parts, marks, implicit):
        if not implicit:
            return set(marks)
        user_ends = [end for end, part in enumerate(parts, 1) if part.role == "user"]
        return {*marks, *user_ends[-21:], sum(part.role == "system" for part in parts)} - {0}

    def after_a_read(self, at, entry):
        return max(entry["expires"], at + 1800)


class AnyPrefix:
    """Reads any stored run of opening words, in steps."""

    def __init__(self, step, seconds):
        self.step, self.seconds, self.stored = step, seconds, []

    def shared(self, at, words):
        longest = 0
        for start, earlier, read in self.stored:
            readable = earlier if at >= start + FIRST_BYTE else earlier[:read]
            if at <= start + self.seconds:
                same = next((i for i, (a, b) in enumerate(zip(words, readable, strict=False)) if a != b), None)
                longest = max(longest, min(len(words), len(readable)) if same is None else same)
        return longest

    def bill(self, at, parts, implicit=None):
        words = [(part.role, word) for part in parts for word in part.words]
        shared = self.shared(at, words)
        self.stored.append((at, words, shared))
        read = min(shared, len(words) - 1)
        return Bill(len(words), read // self.step * self.step if read >= MINIMUM else 0)


class WholeUnits:
    """Reads up to the end of an earlier request and its reply, or a prefix that two earlier ones had in common."""

    def __init__(self, step):
        self.step, self.earlier, self.units = step, [], set()

    def bill(self, at, parts, implicit=None):
        prompt = content(parts)
        ends = range(1, len(prompt) + 1)
        common = max((end for end in ends for other in self.earlier if other[:end] == prompt[:end]), default=0)
        end = max((end for end in ends if prompt[:end] in self.units), default=0)
        if end == common and prompt[:end] in self.earlier and end < len(parts) and parts[end].role == "assistant":
            end += 1
        self.earlier.append(prompt)
        self.units |= {prompt, prompt[:common]}
        read = min(size(parts[:end]), size(parts) - 1)
        return Bill(size(parts), read // self.step * self.step if read >= MINIMUM else 0)
