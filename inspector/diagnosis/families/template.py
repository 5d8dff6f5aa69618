"""A family's system prompt and opening messages, as constant text with slots."""

from collections import defaultdict
from collections.abc import Container, Sequence

from inspector.diagnosis.families.groups import Groups
from inspector.diagnosis.families.originals import Originals
from inspector.diagnosis.families.presence import Gap, Presence, Sighting, constant_runs
from inspector.diagnosis.families.releases import family_releases, group_releases
from inspector.diagnosis.families.runs import Form, Run, cut_into_runs
from inspector.diagnosis.families.sharing import LEAST_MOVE, Per, grouped_runs, per_of_the_rest, restless_runs
from inspector.diagnosis.text_changes import line_label
from inspector.prompts.compare import block_label, text_of
from inspector.prompts.model import Block, Prompt
from inspector.tokens.passages import PassageStore
from inspector.value import Value

NO_SLOT = 0
_LONGEST_LABELLED = 200  # bytes
_MOST_SLOTS = 4  # of one kind; those behind them count as one, so that the search for fixes stays short

SlotKey = tuple[Per, Gap]
# The latest constant run, the latest gap, the constant tokens since that, and whether this is still the system prompt.
_Walk = tuple[int, Gap | None, float, bool]


class Filling(Value, frozen=True):
    """What is known of one run of text."""

    per: Per
    slot: int = NO_SLOT
    released: bool = False
    by_chance: bool = False  # two requests can both have it for no reason that code could use
    group: frozenset[int] = frozenset()  # the conversations that have a group's text


class Stretch(Value, frozen=True):
    identity: int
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


class Member(Value, frozen=True):
    """A request as the template sees it. Other requests are named by their rank in the family."""

    form: Form
    conversation: int
    previous: int | None


_CONSTANT = Filling(Per.CONSTANT)


class Template:
    def __init__(self, store: PassageStore, members: Sequence[Member], originals: Originals) -> None:
        self._store = store
        keys = [tuple([block.digest for block in member.form]) for member in members]
        forms = dict(zip(keys, (member.form for member in members), strict=True))
        runs = cut_into_runs(store, forms.values())
        orders = {digest: tuple([run.identity for run in own]) for digest, own in runs.items()}
        constant = constant_runs(orders, forms)

        self._sources: dict[int, tuple[Block, Run]] = {}
        self._tokens: dict[int, float] = {}
        self._gaps: dict[int, Gap] = {}
        self._neighbours: Groups[Gap] = Groups()
        surveyed: dict[tuple[int, _Walk], _Walk] = {}
        for form in forms.values():
            walk: _Walk = (0, None, 0.0, True)
            for block in form:
                if (step := (block.digest, walk)) not in surveyed:
                    surveyed[step] = self._survey(block, runs[block.digest], constant, walk)
                walk = surveyed[step]
        sightings = [Sighting(key, one.conversation, one.previous) for key, one in zip(keys, members, strict=True)]
        fillings = self._fillings(Presence(sightings, orders, self._gaps))
        # A slot that holds both a group's text and a conversation's counts as the group's.
        kinds = {(filling.per, filling.slot) for filling in fillings.values()}
        self.slots = {slot: per for per, slot in sorted(kinds, reverse=True)}
        blocks = {block.digest: block for form in forms.values() for block in form}
        self.cuts = {digest: _stretches(block, runs[digest], fillings) for digest, block in blocks.items()}
        self.cuts |= {digest: self.cuts[one.digest] for digest, (one, _) in originals.items() if one.digest in blocks}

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

    def text(self, identity: int) -> str:
        block, run = self._sources[identity]
        passage = text_of(block)
        if passage is None:
            return block_label(self._store, block)
        return self._store.read_range(passage, run.start, run.end).decode(errors="ignore")

    def text_in_front(self, identity: int) -> str:
        """The constant text that stands nearest in front of a varying run."""
        anchor = self._gaps[identity][1]
        return self.text(anchor) if anchor else ""

    def _survey(self, block: Block, runs: tuple[Run, ...], constant: set[int], walk: _Walk) -> _Walk:
        """Notes each run's gap, and joins the gaps that only a label keeps apart or a run drifts between."""
        anchor, latest, between, in_system = walk
        in_system = in_system and block.role == "system"
        for run in runs:
            identity = run.identity
            if identity not in self._sources:
                self._sources[identity], self._tokens[identity] = (block, run), _tokens(block, run.start, run.end)
            if identity in constant:
                anchor, between = identity, between + self._tokens[identity]
                continue
            gap = (in_system, anchor)
            if (usual := self._gaps.setdefault(identity, gap)) != gap and usual[0] == in_system:
                self._neighbours.join(usual, gap)
            if latest and latest != gap and latest[0] == gap[0] and between < LEAST_MOVE:
                self._neighbours.join(latest, gap)
            latest, between = gap, 0
        return anchor, latest, between, in_system

    def _fillings(self, presence: Presence) -> dict[int, Filling]:
        labels = {
            identity: words
            for identity in self._gaps
            if 0 < (source := self._sources[identity][1]).end <= source.start + _LONGEST_LABELLED
            and (words := line_label(self.text(identity)))
        }
        periods = family_releases(presence, self.text)
        released = periods | group_releases(presence, self.text)
        restless = restless_runs(presence, presence.changing - released, labels) - periods
        grouped = grouped_runs(presence, restless | periods, self._tokens)
        per_of = per_of_the_rest(presence, restless, grouped, labels)

        slots: dict[SlotKey, int] = {}
        by_label: dict[tuple[bool, str], int] = {}
        by_kind: defaultdict[tuple[Per, bool], list[int]] = defaultdict(list)
        fillings = {}
        for run, gap in self._gaps.items():
            share = len(presence.conversations[run])
            if run in periods or run in restless:
                per = Per.PERIOD if run in periods else Per.REQUEST
            else:
                per = Per.GROUP if run in grouped else per_of(run)
            kind = Per.GROUP if per == Per.CONVERSATION else per  # one fix orders both
            key, label = (kind, self._neighbours.leader(gap)), labels.get(run) if per == Per.REQUEST else None
            if key not in slots:
                alike = by_kind[kind, gap[0]]
                if label and (gap[0], label) in by_label:  # the same line, in a place that drifts
                    slots[key] = by_label[gap[0], label]
                else:
                    alike += [len(slots) + 1] * (len(alike) < _MOST_SLOTS)
                    slots[key] = alike[-1]
            if label:
                by_label.setdefault((gap[0], label), slots[key])
            by_chance = per == Per.REQUEST or (per == Per.CONVERSATION and share > 1)
            is_released = run in released and run not in restless
            group = frozenset(presence.conversations[run] if per == Per.GROUP else ())
            fillings[run] = Filling(per, slots[key], is_released, by_chance, group)
        return fillings


def front_end(prompt: Prompt, described: Container[int]) -> int:
    """Where the blocks end that a template describes. Behind them is history."""
    end = prompt.tools_end
    for digest in prompt.digests[end:]:
        if digest not in described:
            break
        end += 1
    return end


def _tokens(block: Block, start: int, end: int) -> float:
    passage = text_of(block)
    return block.fields[0].tokens * (end - start) / passage.size if passage and passage.size else block.tokens


def _stretches(block: Block, runs: tuple[Run, ...], fillings: dict[int, Filling]) -> tuple[Stretch, ...]:
    size, stretches = runs[-1].end, []
    whole = block.fields[0].tokens if size else block.tokens
    for run in runs:
        start, end, filling = run.start, run.end, fillings.get(run.identity, _CONSTANT)
        offset, tokens = (whole * start / size, whole * (end - start) / size) if size else (0, whole)
        stretches.append(Stretch(run.identity, start, end, offset, tokens, filling))
    return tuple(stretches)
