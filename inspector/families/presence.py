"""When and where each run of a family's text is present."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from inspector.basics.value import Value

TemplateGap = tuple[bool, int]  # whether it is in the system prompt, and the constant run in front of it
Orders = Mapping[int, tuple[int, ...]]  # by block digest, its runs


class RequestBlocks(Value, frozen=True):
    """The blocks of one request. Requests are named by their rank, in order of start."""

    blocks: tuple[int, ...]
    conversation: int  # the rank of its first request
    previous: int | None  # the rank of the turn whose history it carries


def constant_runs(orders: Orders, forms: Iterable[tuple[int, ...]]) -> set[int]:
    first, *others = forms
    constant = {run for block in first for run in orders[block]}
    for blocks in others:
        if constant:
            constant -= constant.difference(*map(orders.__getitem__, blocks))
    return constant


class Presence:
    """Which requests have each run that is not constant. Only such runs have a gap. A run is named by its identity."""

    def __init__(self, requests: Sequence[RequestBlocks], orders: Orders, gaps: dict[int, TemplateGap]) -> None:
        self.requests, self.orders, self.gaps = requests, orders, gaps
        self.conversations: defaultdict[int, set[int]] = defaultdict(set)
        self.first: dict[int, int] = {}
        self.last: dict[int, int] = {}
        # The ranks of the turns at which it came into a conversation, or went out of one.
        self.came: defaultdict[int, list[int]] = defaultdict(list)
        self.went: defaultdict[int, list[int]] = defaultdict(list)
        self.carried: set[int] = set()  # from one turn to the next, at least once
        holders: defaultdict[int, list[int]] = defaultdict(list)
        latest: dict[int, set[int]] = {}  # the runs of each conversation's newest turn, by its rank
        for rank, request in enumerate(requests):
            for block in request.blocks:
                holders[block].append(rank)
            if (previous := request.previous) is not None:
                latest[rank] = self.runs(rank)
                self._note_turn(rank, latest[rank], latest.pop(previous) if previous in latest else self.runs(previous))
        for block, ranks in holders.items():
            conversations = {requests[rank].conversation for rank in ranks}
            for run in filter(gaps.__contains__, orders[block]):
                self.conversations[run] |= conversations
                self.first.setdefault(run, ranks[0])
                if ranks[-1] > self.last.get(run, -1):
                    self.last[run] = ranks[-1]

    @property
    def changing(self) -> set[int]:
        """Within a conversation."""
        return self.came.keys() | self.went.keys()

    def runs(self, rank: int) -> set[int]:
        runs: set[int] = set()
        for block in self.requests[rank].blocks:
            runs.update(self.orders[block])
        return runs

    def in_gap(self, rank: int, gap: TemplateGap) -> list[int]:
        return [run for block in self.requests[rank].blocks for run in self.orders[block] if self.gaps.get(run) == gap]

    def _note_turn(self, rank: int, runs: set[int], before: set[int]) -> None:
        self.carried.update(filter(self.gaps.__contains__, runs & before))
        for run in runs - before:
            self.came[run].append(rank)
        for run in before - runs:
            self.went[run].append(rank)
