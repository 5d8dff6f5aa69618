"""Tells from its conversations which way a file without times runs."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from inspector.prompts.model import Prompt, Request

_LEAST_BACKWARD = 3  # turns; fewer can be a user who went back


class Direction(NamedTuple):
    """How many requests stand behind the turn that they continue, and how many in front of it."""

    forward: int
    backward: int

    @property
    def is_out_of_order(self) -> bool:
        return self.backward >= _LEAST_BACKWARD

    @property
    def is_reversed(self) -> bool:
        return self.is_out_of_order and self.backward > 2 * self.forward


def oldest_first(requests: Sequence[Request]) -> list[Request]:
    """A file without times is turned round if it runs from the newest request to the oldest."""
    turned = {file: reversed(own) for file, own in untimed_files(requests).items() if direction(own).is_reversed}
    return [next(turned[request.file]) if request.file in turned else request for request in requests]


def untimed_files(requests: Iterable[Request]) -> dict[str, list[Request]]:
    files: defaultdict[str, list[Request]] = defaultdict(list)
    for request in requests:
        files[request.file].append(request)
    return {file: own for file, own in files.items() if all(request.start is None for request in own)}


def direction(requests: Sequence[Request]) -> Direction:
    firsts: dict[Hashable, int] = {}  # by its reply's id and by its messages, where a turn first stands
    continued: list[tuple[int, Hashable]] = []
    for place, request in enumerate(requests):
        if (prompt := request.prompt) is None:
            continue
        firsts.setdefault(request.reply.id, place)
        firsts.setdefault(hash(prompt.digests[prompt.system_end :]), place)
        if request.continues_a_history and request.continues:
            continued.append((place, request.continues.id))
        elif (reply := _newest_reply(prompt)) is not None:
            continued.append((place, hash(prompt.digests[prompt.system_end : reply])))
    backward = [firsts[turn] > place for place, turn in continued if turn in firsts]
    return Direction(backward.count(False), backward.count(True))


def _newest_reply(prompt: Prompt) -> int | None:
    """The block at which the model's last reply starts."""
    blocks = prompt.blocks
    for at in range(len(blocks) - 1, prompt.system_end, -1):
        if blocks[at].role == "assistant" != blocks[at - 1].role:
            return at
    return None
