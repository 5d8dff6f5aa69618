"""Sorts a log's calls into families, and each family's into conversations."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from inspector.caches.scheme import Call
from inspector.diagnosis.families.compactions import compactions
from inspector.diagnosis.families.kinship import KEEPS_CHANGING, Kinship
from inspector.diagnosis.families.originals import Originals, find_originals, with_originals
from inspector.diagnosis.families.restamped import Stamps
from inspector.diagnosis.families.sharing import LEAST_MOVE
from inspector.diagnosis.families.starts import read_starts
from inspector.diagnosis.families.template import Member, Template
from inspector.diagnosis.families.turns import Turn, TurnFinder
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block
from inspector.rules.clients import Client, client_of
from inspector.tokens.passages import PassageStore

_SAMPLED = 12  # requests
_OPENING_BLOCKS = 2


@dataclass(frozen=True, eq=False)
class Family:
    """Requests built by the same code. The mappings are by request number."""

    store: PassageStore
    stamps: Stamps
    originals: Originals
    number: int
    calls: Sequence[Call]  # in order of start
    turns: Mapping[int, Turn]  # of those that continue a conversation
    fresh_from: Mapping[int, int]  # of the others: the block from which on their text is new to the family

    @cached_property
    def trailer_blocks(self) -> int:
        """How many blocks a request usually ends with that the next turn leaves out."""
        counts = Counter([turn.dropped for turn in self.turns.values() if not turn.compacted])
        return counts.most_common(1)[0][0] if counts else 0

    @cached_property
    def turns_before(self) -> dict[int, int]:
        """For those that continue a conversation, how many of its requests came first."""
        counts: dict[int, int] = {}
        for call in self.calls if self.turns else ():
            if turn := self.turns.get(call.request.number):
                counts[call.request.number] = counts.get(turn.previous, 0) + 1
        return counts

    @cached_property
    def template(self) -> Template:
        return Template(self.store, self._members(), self.originals)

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
    def client(self) -> Client | None:
        """The coding agent that sent these requests, if it is a known one."""
        request, prompt = self.calls[0].request, self.calls[0].prompt
        texts = map(text_of, prompt.blocks[prompt.tools_end : prompt.system_end][:_OPENING_BLOCKS])
        openings = (self.store.text(text).lstrip() for text in texts if text)
        return client_of(request.client, request.labels.get("client", ""), openings)

    def _lines(self, block: Block) -> list[str]:
        return [line for field in block.fields for line in self.store.text(field.passage).splitlines()]

    def _members(self) -> list[Member]:
        following = {turn.previous: turn for turn in reversed(list(self.turns.values())) if not turn.compacted}
        ranks = {call.request.number: rank for rank, call in enumerate(self.calls)}
        members: list[Member] = []
        for rank, call in enumerate(with_originals(self.calls, self.originals)):
            prompt, number = call.prompt, call.request.number
            turn = self.turns.get(number)
            previous = ranks.get(turn.previous) if turn else None
            conversation = rank if previous is None else members[previous].conversation
            if turn and previous is not None and not turn.compacted:
                earlier = self.calls[previous].prompt
                opening = members[previous].form[earlier.system_end - earlier.tools_end :]
            else:
                previous, later = None, following.get(number)
                trailer = later.dropped + bool(later.growth) if later else self.trailer_blocks
                opening = prompt.blocks[prompt.system_end : max(len(prompt.blocks) - trailer, 0)]
            members.append(
                Member(prompt.blocks[prompt.tools_end : prompt.system_end] + opening, conversation, previous)
            )
        return members


def find_families(store: PassageStore, calls: Sequence[Call]) -> list[Family]:
    """`calls` are those that were served, in order of start."""
    originals = find_originals(store, calls)
    with_prompts = with_originals([call for call in calls if call.request.prompt], originals)
    kinship, stamps = Kinship(store, with_prompts), Stamps(store, [call.prompt for call in with_prompts])
    heads = kinship.head_of
    turns = _turns(store, stamps, with_prompts, kinship, heads)
    _join_strangers(with_prompts, kinship, heads, turns)

    members: defaultdict[int | str, list[Call]] = defaultdict(list)
    for call in calls:
        head = heads.get(call.request.number)
        members[call.request.client if head is None else kinship.groups.leader(head)].append(call)
    return [
        _family(store, stamps, originals, number, own, turns, kinship.loners)
        for number, own in enumerate(members.values(), 1)
    ]


def _family(
    store: PassageStore,
    stamps: Stamps,
    originals: Originals,
    number: int,
    calls: list[Call],
    every_turn: Mapping[int, Turn],
    loners: Container[int],
) -> Family:
    if calls[0].request.prompt is None:
        return Family(store, stamps, originals, number, calls, _turns_by_session(calls), {})
    numbers = dict.fromkeys([call.request.number for call in calls])
    turns = {own: every_turn[own] for own in numbers if own in every_turn}
    if len(calls) == 1:
        return Family(store, stamps, originals, number, calls, turns, {})
    starts = read_starts(store, with_originals(calls, originals), turns, loners)
    turns |= starts.turns
    turns |= compactions(store, stamps, calls, {own: turn for own, turn in turns.items() if turn.previous in numbers})
    return Family(store, stamps, originals, number, calls, turns, starts.fresh_from)


def _turns(
    store: PassageStore, stamps: Stamps, calls: Sequence[Call], kinship: Kinship, heads: Mapping[int, int]
) -> dict[int, Turn]:
    """A request of another family that carries a conversation's history is a side call, with three exceptions."""
    built_on = {call.request.continues.id for call in calls if call.request.continues}
    finders: defaultdict[str, TurnFinder] = defaultdict(lambda: TurnFinder(store, stamps, built_on))
    by_number = {call.request.number: call for call in calls if call.request.number not in kinship.loners}
    groups, turns, crossings = kinship.groups, {}, {}
    for number, call in by_number.items():
        if link := finders[call.request.account].link(call, groups.leader(heads[number])):
            earlier = by_number[link.turn.previous]
            if link.same_kin or not (_system_tokens(call) or _system_tokens(earlier)):
                # Without a system prompt, the first message was all there was to go by.
                groups.join(heads[link.turn.previous], heads[number])
                kinship.note_turn(heads[number], heads[link.turn.previous])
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


def _join_strangers(
    calls: Sequence[Call], kinship: Kinship, heads: Mapping[int, int], turns: Mapping[int, Turn]
) -> None:
    """Joins the conversations that each have instructions of their own, but the same tools and the same shape."""
    starts: defaultdict[int, list[Call]] = defaultdict(list)
    for call in calls:
        if call.request.number not in turns:
            starts[kinship.groups.leader(heads[call.request.number])].append(call)
    continued = {turn.previous for turn in turns.values()}
    loners = [
        (leader, call)
        for leader, (call, *others) in starts.items()
        # One that goes on with a whole system prompt of its own is another agent.
        if not others and not (call.request.number in continued and _system_tokens(call) >= LEAST_MOVE)
    ]
    if len(loners) < KEEPS_CHANGING:
        return
    quoted = Counter([digest for _, call in loners for digest in call.prompt.digests[call.prompt.system_end :]])
    alike: defaultdict[Hashable, list[int]] = defaultdict(list)
    for leader, call in loners:
        prompt, tools = call.prompt, kinship.heads[leader].tools
        # Those that quote one text are side calls.
        if not [
            one for one in prompt.blocks[prompt.system_end :] if one.tokens >= LEAST_MOVE and quoted[one.digest] > 1
        ]:
            alike[call.request.rules, tools, prompt.system_end, len(prompt.blocks), prompt.asked].append(leader)
    for leaders in alike.values():
        for leader in leaders if len(leaders) >= KEEPS_CHANGING else ():
            kinship.groups.join(leaders[0], leader)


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
