"""Sorts a log's calls into families, and each family's into conversations."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from inspector.caches.margins import LEAST_LOSS
from inspector.caches.scheme import Call
from inspector.families.clustering import KEEPS_CHANGING, Clustering
from inspector.families.compactions import compactions
from inspector.families.histories import InlineHistory
from inspector.families.sharing import LEAST_MOVE
from inspector.families.template import FamilyMember, Template, runs_by_block
from inspector.families.transcripts import find_transcripts
from inspector.families.turns import Predecessor, Turn, TurnFinder
from inspector.logs.masking import masked_text
from inspector.prompts.compare import common_bytes, text_of
from inspector.prompts.model import Block
from inspector.rules.clients import Client, client_of
from inspector.text.blocks import LEAST_ANCHOR_TOKENS
from inspector.text.index import Index
from inspector.text.likeness import Likeness, shared_tokens
from inspector.tokens.passages import PassageStore

_SAMPLED = 12  # requests
_OPENING_BLOCKS = 2
_GOOD_PART = 0.1  # of a family's requests; fewer turns say nothing about the others


@dataclass(frozen=True, eq=False)
class Family:
    """Requests built by the same code. The mappings are by request number."""

    likeness: Likeness
    number: int
    calls: Sequence[Call]  # in order of start
    turns: Mapping[int, Turn]  # of those that continue a conversation
    transcripts: Mapping[int, InlineHistory]  # of those whose history is inside one block

    @property
    def index(self) -> Index:
        return self.likeness.index

    @property
    def store(self) -> PassageStore:
        return self.index.store

    @cached_property
    def fresh_from(self) -> dict[int, int]:
        """For each request that continues no conversation, the block from which on its text is new."""
        found, seen = {}, set[int]()
        starts = [call for call in self.calls if call.request.number not in self.turns]
        is_reordered = _has_reordered_text(self.index, starts[:_SAMPLED])
        for call in starts:
            number, prompt = call.request.number, call.prompt
            end = len(prompt.blocks)
            while end > prompt.tools_end and not is_reordered and self._is_fresh(prompt.blocks[end - 1], number, seen):
                end -= 1
            found[number] = end
            seen.update(prompt.digests)
        return found

    def _is_fresh(self, block: Block, number: int, seen: Container[int]) -> bool:
        if block.digest in seen:
            return False
        share = self.index.known_bytes(block, number) / text.size if (text := text_of(block)) and text.size else 0
        return share < 0.5 and share * block.tokens < LEAST_LOSS

    @cached_property
    def trailer_blocks(self) -> int:
        """How many blocks a request usually ends with that the next turn leaves out."""
        counts = Counter([turn.dropped for turn in self.turns.values() if not turn.compacted])
        return counts.most_common(1)[0][0] if counts.total() >= _GOOD_PART * len(self.calls) else 0

    @cached_property
    def turns_before(self) -> dict[int, int]:
        """For each request that continues a conversation, how many of that conversation's requests came first."""
        counts: dict[int, int] = {}
        if not self.turns:
            return counts
        for call in self.calls:
            if turn := self.turns.get(call.request.number):
                counts[call.request.number] = counts.get(turn.previous, 0) + 1
        return counts

    @cached_property
    def template(self) -> Template:
        return Template(self.index, self._members())

    @cached_property
    def constant_lines(self) -> list[str]:
        """The lines of the system prompt that all of a sample of its requests have. They are log text."""
        prompts = [call.prompt for call in (*self.calls[:: len(self.calls) // _SAMPLED + 1], self.calls[-1])]
        systems = {prompt.digests[prompt.tools_end : prompt.system_end]: prompt for prompt in prompts}
        first, *others = (
            [
                line.strip()
                for block in prompt.blocks[prompt.tools_end : prompt.system_end]
                for line in self._lines(block)
                if block.role != "tools"
            ]
            for prompt in systems.values()
        )
        common = set(first).intersection(*others) - {""}
        return [line for line in first if line in common]

    @cached_property
    def first_line(self) -> str:
        """The first of the constant lines, with its secrets masked so that it can be quoted."""
        return masked_text("".join(self.constant_lines[:1]))

    @cached_property
    def client(self) -> Client | None:
        """The coding agent that sent these requests, if it is a known one."""
        request, prompt = self.calls[0].request, self.calls[0].prompt
        texts = map(text_of, prompt.blocks[prompt.tools_end : prompt.system_end][:_OPENING_BLOCKS])
        openings = (self.store.text(text).lstrip() for text in texts if text)
        return client_of(request.client, request.labels.get("client", ""), openings)

    @cached_property
    def is_of_subagents(self) -> bool:
        return all(call.request.is_a_subagents for call in self.calls)

    def _lines(self, block: Block) -> list[str]:
        return [line for field in block.fields for line in self.store.text(field.passage).splitlines()]

    @cached_property
    def openings(self) -> dict[int, int]:
        """By request number, the block at which a first message ends that is built anew for each turn.

        It is then no history, but a part of the template like the system prompt.
        """
        prompts = {call.request.number: call.prompt for call in self.calls}
        ends: dict[int, int] = {}
        rebuilt = 0
        for number, turn in self.turns.items():
            prompt, earlier = prompts[number], prompts.get(turn.previous)
            if earlier is None or turn.compacted or turn.in_one_block or prompt.is_folded:
                continue
            old_end = len(earlier.blocks) - turn.dropped
            old_opening = old_end if turn.previous not in self.turns else ends.get(turn.previous)
            if old_opening is None:
                continue
            history, end = earlier.digests[old_opening:old_end], len(prompt.blocks) - turn.added
            if end - len(history) > prompt.system_end and prompt.digests[end - len(history) : end - 1] == history[:-1]:
                opening = prompt.blocks[prompt.system_end : end - len(history)]
                old = earlier.blocks[earlier.system_end : old_opening]
                if [block.role for block in opening[-1:]] == [block.role for block in old[-1:]]:
                    ends[turn.previous], ends[number] = old_opening, end - len(history)
                    rebuilt += bool(history) and _is_another_version(self.index, opening, old)
        return ends if rebuilt > 1 else {}

    @cached_property
    def kept_parts(self) -> dict[int, Block]:
        """For a request whose newest block ends in text that the next turn leaves out: that block without it."""
        prompts, found = {call.request.number: call.prompt for call in self.calls}, {}
        for number, turn in self.turns.items():
            if (earlier := prompts.get(turn.previous)) and not turn.compacted and not turn.in_one_block:
                block, old = prompts[number].blocks[-1 - turn.added :][0], earlier.blocks[-1 - turn.dropped :][0]
                text, old_text = text_of(block), text_of(old)
                if text and old_text and common_bytes(self.store, text, old_text) == text.size < old_text.size:
                    found[turn.previous] = block
        return found

    def _members(self) -> list[FamilyMember]:
        following = {turn.previous: turn for turn in reversed(list(self.turns.values())) if not turn.compacted}
        ranks = {call.request.number: rank for rank, call in enumerate(self.calls)}
        members: list[FamilyMember] = []
        for rank, call in enumerate(self.calls):
            prompt, number = call.prompt, call.request.number
            turn, transcript = self.turns.get(number), self.transcripts.get(number)
            previous = ranks.get(turn.previous) if turn else None
            conversation = rank if previous is None else members[previous].conversation
            if turn and turn.compacted:
                previous = None
            if transcript:
                opening = prompt.blocks[prompt.system_end : transcript.block + 1]
            elif number in self.openings:
                opening = prompt.blocks[prompt.system_end : self.openings[number]]
            elif turn and previous == conversation and turn.previous in self.kept_parts:
                opening = prompt.blocks[prompt.system_end : len(prompt.blocks) - turn.added]
            elif previous is not None:
                earlier = self.calls[previous].prompt
                opening = members[previous].form[earlier.system_end - earlier.tools_end :]
            else:
                trailer = following[number].dropped if number in following else self.trailer_blocks
                opening = prompt.blocks[prompt.system_end : max(len(prompt.blocks) - trailer, 0)]
            form = prompt.blocks[prompt.tools_end : prompt.system_end] + opening
            history = (prompt.blocks[transcript.block], (transcript.start, transcript.end)) if transcript else None
            members.append(FamilyMember(form, conversation, previous, history))
        return members


def find_families(index: Index, calls: Sequence[Call]) -> list[Family]:
    """`calls` are those that were served, in order of start."""
    with_prompts = [call for call in calls if call.request.prompt]
    clustering, likeness = Clustering(index, with_prompts), Likeness(index)
    heads = clustering.head_of
    turns = _turns(likeness, with_prompts, clustering, heads)
    _join_strangers(with_prompts, clustering, heads, turns)

    members: defaultdict[Hashable, list[Call]] = defaultdict(list)
    for call in calls:
        head = heads.get(call.request.number)
        members[_sender(call) if head is None else clustering.groups.leader(head)].append(call)
    return [_family(likeness, number, own, turns) for number, own in enumerate(members.values(), 1)]


def _sender(call: Call) -> tuple[str, bool]:
    """Subagents are kept apart, since an agent can have other settings for them."""
    return call.request.client, call.request.is_a_subagents


def _family(likeness: Likeness, number: int, calls: list[Call], every_turn: Mapping[int, Turn]) -> Family:
    if calls[0].request.prompt is None:
        return Family(likeness, number, calls, turns=_turns_by_session(calls), transcripts={})
    numbers = {call.request.number: call for call in calls}
    turns = {own: every_turn[own] for own in numbers if own in every_turn}
    linked = {end for own, turn in turns.items() if _adds_blocks(numbers, own, turn) for end in (own, turn.previous)}
    unlinked = [one for one in calls if one.request.number not in linked]
    in_text, transcripts = find_transcripts(likeness.index, unlinked, family_size=len(calls))
    turns |= compactions(likeness, calls, {own: turn for own, turn in turns.items() if turn.previous in numbers})
    turns |= in_text
    return Family(
        likeness, number, calls, turns={own: turns[own] for own in numbers if own in turns}, transcripts=transcripts
    )


def _adds_blocks(calls: Mapping[int, Call], number: int, turn: Turn) -> bool:
    """If not, and the model has never spoken, its history may be a transcript that grew."""
    blocks, earlier = calls[number].prompt.blocks, calls.get(turn.previous)
    return not earlier or len(blocks) != len(earlier.prompt.blocks) or any(one.role == "assistant" for one in blocks)


def _is_another_version(index: Index, blocks: Sequence[Block], old: Sequence[Block]) -> bool:
    digests, old_digests = [block.digest for block in blocks], [block.digest for block in old]
    if not any(
        text_of(block) for block in (*blocks, *old) if (block.digest in digests) != (block.digest in old_digests)
    ):
        return False
    return not set(digests).isdisjoint(old_digests) or shared_tokens(index, blocks[-1], old[-1]) > blocks[-1].lead + 1


def _has_reordered_text(index: Index, calls: Sequence[Call]) -> bool:
    """The index cannot trace short items in ever new orders, so a sample is lined up to look for them."""
    by_block = runs_by_block(index, [call.prompt.blocks for call in calls], {})
    runs = {(run.identity, run.spelling) for own in by_block.values() for run in own}
    return len(runs) > len({identity for identity, _ in runs})


def _turns(
    likeness: Likeness, calls: Sequence[Call], clustering: Clustering, heads: Mapping[int, int]
) -> dict[int, Turn]:
    """A request of another family that carries a conversation's history is a side call, with three exceptions."""
    built_on = {call.request.continues.id for call in calls if call.request.continues}
    prompts = [call.prompt for call in calls]
    finders: defaultdict[str, TurnFinder] = defaultdict(lambda: TurnFinder(likeness, prompts, built_on))
    by_number = {call.request.number: call for call in calls if call.request.number not in clustering.loners}
    groups, turns, crossings, continued = clustering.groups, {}, {}, set[int]()
    has_several = len({call.request.account for call in calls}) > 1
    across_accounts = TurnFinder(likeness, prompts, built_on) if has_several else None
    for number, call in by_number.items():
        link = finders[call.request.account].link(call, groups.leader(heads[number]))
        if across_accounts and (other := across_accounts.link(call, groups.leader(heads[number]))):
            link = other if _has_hopped(call, other, link, continued) else link
        if link:
            continued.add(link.turn.previous)
            earlier = by_number[link.turn.previous]
            if link.same_cluster or not (_system_tokens(call) or _system_tokens(earlier)):
                # Without a system prompt, the first message was all there was to go by.
                groups.join(heads[link.turn.previous], heads[number])
                clustering.note_turn(heads[number], heads[link.turn.previous])
                turns[number] = link.turn
            else:
                crossings[number] = link.turn
    continued = {turn.previous for turn in turns.values()}
    uses = Counter(heads.values() if crossings else ())
    for number, turn in crossings.items():
        models = {by_number[one].request.rules.model for one in (number, turn.previous)}
        before = crossings.get(turn.previous)
        if before and all(uses[heads[one]] == 1 for one in (number, turn.previous, before.previous)):
            # Its system prompt is written anew on every turn.
            turns |= {number: turn, turn.previous: before}
            groups.join(heads[before.previous], heads[turn.previous])
            groups.join(heads[before.previous], heads[number])
        elif number in continued and turn.previous not in continued and len(models) > 1:
            # It moved to another model, which has a system prompt of its own.
            turns[number] = turn
    return turns


def _has_hopped(call: Call, link: Predecessor, in_its_account: Predecessor | None, continued: Container[int]) -> bool:
    """Accounts are different customers, unless one goes on with a history that the other did not go on with."""
    prompt, turn = call.prompt, link.turn
    history = prompt.blocks[prompt.system_end : len(prompt.blocks) - turn.added]
    is_its_own = (
        any(block.role == "assistant" for block in history)
        or sum([one.tokens for one in history]) >= LEAST_ANCHOR_TOKENS
    )
    is_later = in_its_account is None or turn.added < in_its_account.turn.added
    return is_its_own and is_later and turn.previous not in continued


def _join_strangers(
    calls: Sequence[Call], clustering: Clustering, heads: Mapping[int, int], turns: Mapping[int, Turn]
) -> None:
    """Joins the conversations that each have instructions of their own, but the same tools and the same shape."""
    starts: defaultdict[int, list[Call]] = defaultdict(list)
    for call in calls:
        if call.request.number not in turns:
            starts[clustering.groups.leader(heads[call.request.number])].append(call)
    continued = {turn.previous for turn in turns.values()}
    loners = [
        (leader, call)
        for leader, (call, *others) in starts.items()
        # A call that is continued, and has a whole system prompt of its own, comes from another agent.
        if not others and not (call.request.number in continued and _system_tokens(call) >= LEAST_MOVE)
    ]
    if len(loners) < KEEPS_CHANGING:
        return
    quoted = Counter([digest for _, call in loners for digest in call.prompt.digests[call.prompt.system_end :]])
    alike: defaultdict[Hashable, list[int]] = defaultdict(list)
    for leader, call in loners:
        prompt, tools = call.prompt, clustering.heads[leader].tools
        # Those that quote one text are side calls.
        if not [
            one for one in prompt.blocks[prompt.system_end :] if one.tokens >= LEAST_MOVE and quoted[one.digest] > 1
        ]:
            alike[call.request.rules, tools, prompt.system_end, len(prompt.blocks), prompt.asked].append(leader)
    for leaders in alike.values():
        if len(leaders) >= KEEPS_CHANGING:
            for leader in leaders:
                clustering.groups.join(leaders[0], leader)


def _system_tokens(call: Call) -> int:
    return call.prompt.ends[call.prompt.system_end] - call.prompt.ends[call.prompt.tools_end]


def _turns_by_session(calls: Sequence[Call]) -> dict[int, Turn]:
    turns = {}
    latest: dict[tuple[str, str], int] = {}
    for call in calls:
        request = call.request
        if request.session:
            if previous := latest.get((request.account, request.session)):
                turns[request.number] = Turn(previous, 0, 0)
            latest[request.account, request.session] = request.number
    return turns
