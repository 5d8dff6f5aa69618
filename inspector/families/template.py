"""A family's system prompt and opening messages, as constant text with slots."""

import re
from collections import Counter
from collections.abc import Collection, Container, Mapping, Sequence
from itertools import groupby

from inspector.basics.value import Value
from inspector.families.groups import Groups
from inspector.families.presence import Presence, RequestBlocks, TemplateGap, constant_runs
from inspector.families.releases import family_releases, group_releases
from inspector.families.sharing import LEAST_MOVE, Per, grouped_runs, per_of_the_rest, restless_runs
from inspector.families.slots import number_slots
from inspector.prompts.compare import block_label, text_of
from inspector.prompts.model import Block, Prompt
from inspector.text.changes import line_label
from inspector.text.index import ByteRange, Index
from inspector.text.limits import LEAST_CHAIN, LEAST_COPY
from inspector.text.runs import LEFT_OUT, Run, cut_into_runs
from inspector.text.words import bag_of
from inspector.tokens.passages import Passage

NO_SLOT = 0
_LONGEST_LABELLED = 200  # bytes
_CLOCK = re.compile(r":\d\d:\d\d")
# A varying text with this many stock texts in it is a table or a document, and not a row of slots. Such a text has
# at most these tokens, and is at most this many times as long as what varies in front of it.
_LEAST_RECORDS, _LONGEST_CLAUSE, _MOST_STOCK = 3, 2 * LEAST_MOVE, 5

Form = tuple[Block, ...]  # a request's system prompt, and the messages with which its conversation opened
# The latest constant run, the latest gap, the constant tokens since that, and whether this is still the system prompt.
_Walk = tuple[int, TemplateGap | None, float, bool]


class Filling(Value, frozen=True):
    """What is known of one run of text."""

    per: Per
    slot: int = NO_SLOT
    released: bool = False
    by_chance: bool = False  # two requests can both have it for no reason that code could use
    group: frozenset[int] = frozenset()  # the conversations that have a group's text


class Stretch(Value, frozen=True):
    identity: int
    spelling: int
    start: int  # bytes into its block's text
    end: int
    offset: float  # estimated tokens into its block
    tokens: float
    filling: Filling


class Placed(Value, frozen=True):
    """A stretch in one prompt, in estimated tokens."""

    stretch: Stretch
    block: int
    start: float
    end: float


class FamilyMember(Value, frozen=True):
    """A request as the template sees it. Other requests are named by their rank in the family."""

    form: Form
    conversation: int
    previous: int | None
    transcript: tuple[Block, ByteRange] | None  # its history, if that is inside one of these blocks


CONSTANT = Filling(Per.CONSTANT)
HISTORY = Filling(Per.CONVERSATION)  # a transcript, which is in no slot


class Template:
    def __init__(self, index: Index, members: Sequence[FamilyMember]) -> None:
        self._store = index.store
        keys = [tuple([block.digest for block in member.form]) for member in members]
        forms = dict(zip(keys, (member.form for member in members), strict=True))
        blocks = {block.digest: block for form in forms.values() for block in form}
        left_out = {one.transcript[0].fields[0].passage: one.transcript[1] for one in members if one.transcript}
        runs = runs_by_block(index, forms.values(), left_out)
        orders = {
            digest: tuple([run.identity for run in own if run.identity != LEFT_OUT]) for digest, own in runs.items()
        }
        constant = constant_runs(orders, forms) | {LEFT_OUT}

        self._sources: dict[int, tuple[Block, Run]] = {}
        self._tokens: dict[int, float] = {}
        self._gaps: dict[int, TemplateGap] = {}
        self._neighbours: Groups[TemplateGap] = Groups()
        surveyed: dict[tuple[int, _Walk], _Walk] = {}
        tails = set()
        for form in forms.values():
            walk: _Walk = (0, None, 0.0, True)
            for block in form:
                if (step := (block.digest, walk)) not in surveyed:
                    surveyed[step] = self._survey(block, runs[block.digest], constant, walk)
                walk = surveyed[step]
            if walk[1] and not walk[1][0] and walk[2] < LEAST_MOVE:
                tails.add(walk[1])
        requests = [RequestBlocks(key, one.conversation, one.previous) for key, one in zip(keys, members, strict=True)]
        fillings = self._fillings(Presence(requests, orders, self._gaps), tails)
        # A slot that holds both a group's text and a conversation's counts as the group's.
        kinds = {(filling.per, filling.slot) for filling in fillings.values()}
        self.slots = {slot: per for per, slot in sorted(kinds, reverse=True)}
        fillings[LEFT_OUT] = HISTORY
        self.cuts = {digest: _stretches(block, runs[digest], fillings) for digest, block in blocks.items()}

    def front_end(self, prompt: Prompt) -> int:
        return front_end(prompt, self.cuts)

    def describes(self, prompt: Prompt, end: int) -> bool:
        return all(map(self.cuts.__contains__, prompt.digests[prompt.tools_end : end]))

    def placed(self, prompt: Prompt, end: int) -> list[Placed]:
        found, ends = [], prompt.ends
        for index in range(prompt.tools_end, end):
            start, stretches = ends[index], self.cuts[prompt.digests[index]]
            for stretch in stretches[:-1]:
                found.append(Placed(stretch, index, at := start + stretch.offset, at + stretch.tokens))
            found.append(Placed(stretches[-1], index, start + stretches[-1].offset, ends[index + 1]))
        return found

    def extent(self, prompt: Prompt, slot: int) -> tuple[int, float]:
        """How many separate places in a prompt a slot has, and how many tokens."""
        stretches = [item.stretch for item in self.placed(prompt, self.front_end(prompt))]
        places = [own for own, _ in groupby(stretches, lambda one: one.filling.slot)].count(slot)
        return places, sum([one.tokens for one in stretches if one.filling.slot == slot])

    def text(self, identity: int) -> str:
        block, run = self._sources[identity]
        passage = text_of(block)
        if passage is None:
            return block_label(self._store, block)
        return self._store.read_range(passage, run.start, run.end).decode(errors="ignore")

    def text_in_front(self, identity: int) -> str:
        """The constant text that stands nearest in front of a varying run, to be quoted."""
        anchor = self._gaps.get(identity, (False, 0))[1]
        if not anchor or (text := text_of(self._sources[anchor][0])) is None:
            return ""
        run = self._sources[anchor][1]
        return self._store.quoted(text, max(run.start, run.end - _LONGEST_LABELLED), run.end).decode(errors="ignore")

    def _survey(self, block: Block, runs: Sequence[Run], constant: set[int], walk: _Walk) -> _Walk:
        """Notes each run's gap, and joins the gaps that only a label keeps apart or a run drifts between."""
        anchor, latest, between, in_system = walk
        in_system = in_system and block.role == "system"
        counts = Counter([run.identity for run in runs])
        for run in runs:
            identity = run.identity
            if identity not in self._sources:
                self._sources[identity], self._tokens[identity] = (block, run), _tokens(block, run.start, run.end)
            if identity in constant:
                between += LEAST_MOVE if identity == LEFT_OUT else self._tokens[identity]
                if counts[identity] == 1:  # a line such as "</doc>" marks no one place
                    anchor = identity
                continue
            gap = (in_system, anchor)
            if (usual := self._gaps.setdefault(identity, gap)) != gap and usual[0] == in_system:
                self._neighbours.join(usual, gap)
            if latest and latest != gap and latest[0] == gap[0] and between < LEAST_MOVE:
                self._neighbours.join(latest, gap)
            latest, between = gap, 0
        return anchor, latest, between, in_system

    def _fillings(self, presence: Presence, tails: set[TemplateGap]) -> dict[int, Filling]:
        lines = {
            identity: self.text(identity)
            for identity in self._gaps
            if 0 < (source := self._sources[identity][1]).end <= source.start + _LONGEST_LABELLED
        }
        labels = {identity: words for identity, line in lines.items() if (words := line_label(line))}
        # Requests that start in the same second share a clock's reading, and that makes no group.
        clocks = {identity for identity, line in lines.items() if _CLOCK.search(line)}
        periods = family_releases(presence, self.text)
        released = periods | group_releases(presence, self.text)
        restless = restless_runs(presence, presence.changing - released, labels) - periods
        grouped = grouped_runs(presence, restless | periods | clocks, self._tokens)
        per_of = per_of_the_rest(presence, restless, grouped, labels, self._tokens)

        pers = {}
        for run in self._gaps:
            if run in periods or run in restless:
                pers[run] = Per.PERIOD if run in periods else Per.REQUEST
            else:
                pers[run] = Per.GROUP if run in grouped else per_of(run)
        slots = number_slots(presence, pers, self._neighbours.leader, labels, tails)
        fillings = {}
        for run, per in pers.items():
            holders = presence.conversations[run]
            by_chance = per == Per.REQUEST or (per == Per.CONVERSATION and len(holders) > 1)
            group = frozenset(holders if per == Per.GROUP else ())
            fillings[run] = Filling(
                per, slot=slots[run], released=run in released and run not in restless, by_chance=by_chance, group=group
            )
        return fillings


def runs_by_block(index: Index, forms: Collection[Form], left_out: Mapping[Passage, ByteRange]) -> dict[int, list[Run]]:
    """The runs of each block, by its digest.

    A block that is not text is one run, which it shares with blocks that have the same words in another order.
    """
    cut = cut_into_runs(index, [list(filter(None, map(text_of, form))) for form in forms], left_out)
    blocks = {block.digest: block for form in forms for block in form}
    results = {digest: block for digest, block in blocks.items() if block.kind == "tool_result"}
    sizes = {digest: sum([field.passage.size for field in block.fields]) for digest, block in results.items()}
    alike = Counter(sizes.values())
    bags = {
        digest: sum([bag_of(index.store.read(field.passage)) for field in block.fields])
        for digest, block in results.items()
        if sizes[digest] >= LEAST_CHAIN and alike[sizes[digest]] > 1
    }
    return {
        digest: cut[text] if (text := text_of(block)) else [Run(bags.get(digest, digest), digest, 0, 0)]
        for digest, block in blocks.items()
    }


def front_end(prompt: Prompt, described: Container[int]) -> int:
    """The end of the blocks that a template describes. The history starts there."""
    end = prompt.tools_end
    for digest in prompt.digests[end:]:
        if digest not in described:
            break
        end += 1
    return end


def _tokens(block: Block, start: int, end: int) -> float:
    passage = text_of(block)
    return block.fields[0].tokens * (end - start) / passage.size if passage and passage.size else block.tokens


def _stretches(block: Block, runs: Sequence[Run], known: Mapping[int, Filling]) -> tuple[Stretch, ...]:
    size, stretches = runs[-1].end, []
    whole = block.fields[0].tokens if size else block.tokens
    fillings = _with_whole_parts(runs, [known.get(run.identity, CONSTANT) for run in runs], whole / max(size, 1))
    for run, filling in zip(runs, fillings, strict=True):
        offset, tokens = (whole * run.start / size, whole * (run.end - run.start) / size) if size else (0, whole)
        stretches.append(Stretch(run.identity, run.spelling, run.start, run.end, offset, tokens, filling))
    return tuple(stretches)


def _with_whole_parts(runs: Sequence[Run], fillings: list[Filling], tokens_per_byte: float) -> list[Filling]:
    """The keys of a table and the stock clauses of a document belong to the text that varies around them."""
    groups = [list(group) for _, group in groupby(range(len(runs)), lambda at: fillings[at].per)]
    sizes = [runs[group[-1]].end - runs[group[0]].start for group in groups]
    inner = [
        at
        for at in range(1, len(groups) - 1)
        if fillings[groups[at][0]].per < fillings[groups[at - 1][-1]].per == fillings[groups[at + 1][0]].per
        and fillings[groups[at - 1][-1]].slot
        and all(fillings[one] is not HISTORY for one in groups[at])
    ]
    tokens = [size * tokens_per_byte for size in sizes]
    keys = [at for at in inner if not any(runs[one].is_copied for one in groups[at]) and tokens[at] < LEAST_MOVE]
    clauses = [at for at in inner if tokens[at] < _LONGEST_CLAUSE and sizes[at] < _MOST_STOCK * sizes[at - 1]]
    taken = {at for kind in (keys, clauses) if len(kind) >= _LEAST_RECORDS for at in kind}
    for at in inner:
        is_short = tokens[at] < LEAST_MOVE and sizes[at] < min(sizes[at - 1], sizes[at + 1])
        if at in taken or (is_short and fillings[groups[at][0]] is CONSTANT):
            fillings[groups[at][0] : groups[at][-1] + 1] = [fillings[groups[at - 1][-1]]] * len(groups[at])
    # So does a scrap beside a long text of each request's own, which some requests share by chance.
    for at, group in enumerate(groups):
        if sizes[at] < LEAST_COPY and fillings[group[0]].slot and fillings[group[0]].per > Per.PERIOD:
            for beside in [one for one in (at - 1, at + 1) if 0 <= one < len(groups) and tokens[one] >= LEAST_MOVE]:
                if (filling := fillings[groups[beside][0]]).per == Per.REQUEST:
                    fillings[group[0] : group[-1] + 1] = [filling] * len(group)
    return fillings
