"""Finds the earlier request whose history a request carries."""

from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from inspector.basics.value import Value
from inspector.caches.scheme import Call
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block, Prompt
from inspector.text.blocks import LEAST_ANCHOR_TOKENS
from inspector.text.likeness import Likeness, shared_tokens

_MOST_ASKERS = 4  # remembered for one block, and tried for one request
_MOST_SUMMARY_BLOCKS = 2
_OPENING_BLOCKS = 2  # a greeting alone is the same in many conversations


class Turn(Value, frozen=True, order=True):
    """How a request follows the previous one of its conversation."""

    previous: int
    added: int  # blocks at its end that are new
    dropped: int  # blocks at the previous one's end that never joined the history
    compacted: bool = False
    summarised: bool = False  # as a compaction is, but also where that is done on every turn
    in_one_block: bool = False  # the block in front of those holds the history, and the new turn too


class Predecessor(NamedTuple):
    """An earlier call that a request may continue."""

    turn: Turn
    rank: int  # the earlier call's place, in order of start
    same_cluster: bool = True
    shared_blocks: int = 0

    def likelihood(self) -> tuple[bool, int, int, int, Turn]:
        """A key to sort by. The fewer blocks a request adds to a call, the later that call is in its conversation."""
        return self.same_cluster, -self.turn.added, self.shared_blocks, self.rank, self.turn


class TurnFinder:
    """Takes one account's calls in order of start.

    `prompts` are all those of the log, and `continued` holds the ids of the responses that others build on.
    """

    def __init__(self, likeness: Likeness, prompts: Sequence[Prompt], continued: Container[str]) -> None:
        self._likeness, self._prompts, self._continued = likeness, prompts, continued
        self._by_history: dict[int, int] = {}
        self._calls: list[tuple[Call, int]] = []
        self._indexed = 0
        self._by_whole_prompt: dict[int, int] = {}
        self._askers: dict[int, tuple[int, ...]] = {}  # by block, who had it in their newest turn
        self._askers_of_the_like: dict[int, tuple[int, ...]] = {}
        self._likened = 0

    def link(self, call: Call, cluster: int) -> Predecessor | None:
        prompt = call.prompt
        reply, question = newest_turn(prompt)
        found, is_folded = None, prompt.is_folded
        if reply < question or is_folded:
            self._catch_up()
        if is_folded and (rank := self._by_history.get(prompt.digests[prompt.system_end])) is not None:
            added = len(prompt.blocks) - prompt.system_end - 1
            found = Predecessor(Turn(self._calls[rank][0].request.number, added, dropped=0), rank, shared_blocks=reply)
        elif reply < question:
            found = self._best(prompt, reply, cluster)
        self._calls.append((call, cluster))
        return found

    def _catch_up(self) -> None:
        """Calls are indexed only once a later turn looks for them, so a log of single calls is spared that."""
        for rank in range(self._indexed, len(self._calls)):
            call = self._calls[rank][0]
            reply, question = newest_turn(prompt := call.prompt)
            self._by_whole_prompt[hash(prompt.digests)] = rank
            if call.request.reply.id in self._continued and prompt.system_end < len(prompt.blocks):
                self._by_history[prompt.folded_digest()] = rank
            for block in prompt.blocks[max(question - 1, reply) :]:
                self._askers[block.digest] = (*self._askers.get(block.digest, ())[1 - _MOST_ASKERS :], rank)
        self._indexed = len(self._calls)

    def _best(self, prompt: Prompt, reply: int, cluster: int) -> Predecessor | None:
        if (rank := self._by_whole_prompt.get(hash(prompt.digests[:reply]))) is not None:
            added = len(prompt.blocks) - reply
            return Predecessor(Turn(self._calls[rank][0].request.number, added, dropped=0), rank, shared_blocks=reply)
        links, own = [], set(prompt.digests)
        for rank in self._candidates(prompt, reply):
            earlier, earlier_cluster = self._calls[rank]
            if ends := self._carried(prompt, reply, earlier.prompt):
                turn, shared = Turn(earlier.request.number, *ends), len(own.intersection(earlier.prompt.digests))
                links.append(Predecessor(turn, rank, same_cluster=cluster == earlier_cluster, shared_blocks=shared))
        # An opening that keeps its text leads to an early turn, however much is restamped behind it.
        if all(link.turn.added > len(prompt.blocks) - reply for link in links):
            links += self._links_by_likeness(prompt, reply, cluster)
        return max(links, key=Predecessor.likelihood, default=None)

    def _links_by_likeness(self, prompt: Prompt, reply: int, cluster: int) -> Iterator[Predecessor]:
        start, like, askers = prompt.system_end, self._likeness, self._askers_of_the_like
        if prompt.ends[reply] - prompt.ends[start] < LEAST_ANCHOR_TOKENS + prompt.hidden_tokens:
            return
        for rank in range(self._likened, len(self._calls)):
            old_reply, question = newest_turn(old := self._calls[rank][0].prompt)
            for digest in map(like.digest, old.blocks[max(question - 1, old_reply) :]):
                askers[digest] = (*askers.get(digest, ())[1 - _MOST_ASKERS :], rank)
        self._likened = len(self._calls)
        for rank in {rank for block in prompt.blocks[start:reply][-2:] for rank in askers.get(like.digest(block), ())}:
            earlier, earlier_cluster = self._calls[rank]
            ends = self._carried(like.prompt(prompt), reply, like.prompt(earlier.prompt))
            if ends and self._opening(prompt) not in self._scripts:
                yield Predecessor(Turn(earlier.request.number, *ends), rank, same_cluster=cluster == earlier_cluster)

    @cached_property
    def _scripts(self) -> set[tuple[int, ...]]:
        """The openings that several conversations have, such as those that differ only in an order number.

        Under those, histories do not just grow, and the values are all that tells one from another.
        """
        latest: dict[tuple[int, ...], tuple[int, ...]] = {}
        found = set()
        for prompt in self._prompts:
            opening, history = self._opening(prompt), prompt.digests[prompt.system_end :]
            before = latest.get(opening, ())
            if len(history) <= len(before) and history != before:
                found.add(opening)
            latest[opening] = history
        return found

    def _opening(self, prompt: Prompt) -> tuple[int, ...]:
        return tuple(map(self._likeness.digest, prompt.blocks[prompt.system_end : prompt.system_end + _OPENING_BLOCKS]))

    def _candidates(self, prompt: Prompt, reply: int) -> Iterator[int]:
        """The ranks of the calls whose question stands just in front of the newest reply, or else nearest to it."""
        seen: set[int] = set()
        run_has_ended = False
        for index in range(reply - 1, prompt.system_end - 1, -1):
            if seen and (run_has_ended or len(seen) > 2 * _MOST_ASKERS):
                return
            run_has_ended = prompt.blocks[index].role == "assistant"
            for rank in self._askers.get(prompt.digests[index], ()):
                if rank not in seen:
                    seen.add(rank)
                    yield rank

    def _carried(self, prompt: Prompt, reply: int, earlier: Prompt) -> tuple[int, int] | None:
        """A turn's `added` and `dropped`, if the prompt holds the earlier one's question and a reply to it."""
        blocks, digests, old = prompt.blocks, prompt.digests, earlier.digests
        old_reply, question = newest_turn(earlier)
        asked = {digest: index for index, digest in enumerate(old[question:], question)}
        before_reply = range(reply - 1, prompt.system_end - 1, -1)
        last = next((index for index in before_reply if digests[index] in asked), None)
        if last is not None:
            old_last = asked[digests[last]]
            if old_last > question and old[old_last - 1] == digests[last] != digests[last - 1]:
                old_last -= 1  # it was sent twice, and the history has it once
        elif old_reply < question and (last := self._reworded(prompt, before_reply, earlier, question)) is not None:
            old_last = question - 1
        else:
            return None
        history = digests[prompt.system_end : last + 1]
        is_unchanged = history == old[earlier.system_end : old_last + 1]
        unknown = 0 if is_unchanged else len(history) - sum(map(set(old).__contains__, history))
        after_a_summary = unknown <= _MOST_SUMMARY_BLOCKS and blocks[last].tokens >= LEAST_ANCHOR_TOKENS
        if 2 * unknown > len(history) and not after_a_summary:
            return None
        answer = next(index for index in range(last + 1, reply + 1) if blocks[index].role == "assistant")
        rewritten = min(answer - last, len(old) - old_last) - 1
        return len(blocks) - last - 1 - rewritten, len(old) - old_last - 1 - rewritten

    def _reworded(self, prompt: Prompt, places: range, earlier: Prompt, question: int) -> int | None:
        """Where the earlier reply stands, if the question behind it was kept in other words."""
        at = next((index for index in places[1:] if prompt.digests[index] == earlier.digests[question - 1]), None)
        if at is not None and any(self._holds(prompt.blocks[at + 1], block) for block in earlier.blocks[question:]):
            return at
        return None

    def _holds(self, kept: Block, sent: Block) -> bool:
        text, other, index = text_of(kept), text_of(sent), self._likeness.index
        if text and other and index.store.read(text).strip() in index.store.read(other):
            return True
        return 2 * shared_tokens(index, kept, sent) >= min(kept.tokens, sent.tokens)


def newest_turn(prompt: Prompt) -> tuple[int, int]:
    """Where the last reply starts, and the question behind it. Both are the same if there is no reply."""
    blocks, first = prompt.blocks, prompt.system_end
    at = len(blocks)
    while at > first and blocks[at - 1].role == "assistant":  # a prefill
        at -= 1
    while at > first and blocks[at - 1].role != "assistant":
        at -= 1
    question = at
    while at > first and blocks[at - 1].role == "assistant":
        at -= 1
    return at, question
