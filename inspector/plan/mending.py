"""Rewrites the logged prompts as they would have been with a fault in their content or settings mended.

Each prompt is rebuilt on its mended baseline: where a fix covers a difference, the baseline's version stays.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.diagnosis.differences import DROPPED_THINKING, label, name_edit
from inspector.diagnosis.edits import Edit, edits
from inspector.diagnosis.findings import general_place
from inspector.diagnosis.verdict import Change, Naming, Verdict
from inspector.plan.fixes import Action, Call, Fix
from inspector.prompts.model import Block, Prompt, Section, running_tokens
from inspector.prompts.settings import IMAGES
from inspector.tokens.passages import PassageStore

_MOST_EDITS_NAMED = 4  # later ones in the same section take the action of the last one named
_COMPACTED = 0.8  # of the previous prompt
_MOST_GROWTH = 2  # history that is kept is still trimmed once the prompt has doubled

Slots = list[tuple[Block, ...]]  # what each logged block has become


class Repair(NamedTuple):
    edit: Edit
    action: Action | None
    stable_tokens: float


class Mender:
    def __init__(self, store: PassageStore, calls: Sequence[Call]) -> None:
        self._store = store
        self._calls = calls
        self._repairs: dict[Call, list[Repair]] = {}
        self._tool_names: dict[int, str] = {}
        self.examples: dict[Action, list[Verdict]] = {}
        for call in calls:
            verdict = call.verdict
            if not verdict.lost_tokens or call.baseline is None:
                continue
            actions = {repair.action for repair in self._repairs_of(call)} if Cause.CHANGED in verdict.causes else set()
            actions.add(_pin(verdict))
            for action in sorted(filter(None, actions)):
                self.examples.setdefault(action, []).append(verdict)
        for action, (example, *others) in list(self.examples.items()):
            if not others and _looks_deliberate(action, example):
                del self.examples[action]

    def mended(self, actions: Collection[Action]) -> list[Prompt]:
        prompts: dict[Call | None, Prompt] = {}
        slots = self._with_all_tools(actions)
        for call in self._calls:
            prompt, baseline, verdict = call.prompt, call.baseline, call.verdict
            if call in slots:
                prompt = _rebuild(prompt, slots[call])
            if baseline and not verdict.loss.another_agent and verdict.overlap:
                if baseline in slots or any(repair.action in actions for repair in self._repairs.get(call, ())):
                    earlier = slots.get(baseline) or [(block,) for block in baseline.prompt.blocks]
                    own = self._slots(call, earlier, actions)
                    rebuilt = _rebuild(prompt, own)
                    if rebuilt.digests != prompt.digests and rebuilt.tokens <= _MOST_GROWTH * prompt.tokens:
                        slots[call], prompt = own, rebuilt
                pinned, settings = _pin(verdict) in actions, prompts[baseline].settings
                if settings is not prompt.settings and (pinned or prompt.settings is baseline.prompt.settings):
                    prompt = dataclasses.replace(prompt, settings=settings)
            prompts[call] = prompt
        return list(prompts.values())

    def _with_all_tools(self, actions: Collection[Action]) -> dict[Call | None, Slots]:
        """A fixed tool list must hold every tool that is ever sent. The first request of a line starts with them."""
        if not any(action.fix == Fix.STABLE_ORDER and action.place.startswith("tool") for action in actions):
            return {}
        first: dict[Call | None, Call] = {}
        toolsets: defaultdict[Call, dict[str, Block]] = defaultdict(dict)
        for call in self._calls:
            first[call] = first[call.baseline] if call.baseline and not call.verdict.loss.another_agent else call
            for index, block in enumerate(call.prompt.blocks[: call.prompt.tools_end]):
                if block.digest not in self._tool_names:
                    self._tool_names[block.digest] = label(self._store, block)
                own_size = block.tokens - (index == 0) * call.verdict.request.rules.toolset_tokens
                if self._tool_names[block.digest] not in toolsets[first[call]]:
                    toolsets[first[call]][self._tool_names[block.digest]] = dataclasses.replace(block, tokens=own_size)
        slots: dict[Call | None, Slots] = {}
        for call, tools in toolsets.items():
            if call.prompt.blocks and (missing := tuple(tools.values())[call.prompt.tools_end :]):
                own: Slots = [(block,) for block in call.prompt.blocks]
                slots[call] = own
                own[0] = own[0] + missing if call.prompt.tools_end else missing + own[0]
        return slots

    def _slots(self, call: Call, earlier: Slots, actions: Collection[Action]) -> Slots:
        blocks = call.prompt.blocks
        slots: Slots = []
        carried: tuple[Block, ...] = ()  # kept blocks that this prompt had dropped
        old = 0
        for edit, action, stable_tokens in self._repairs_of(call):
            if same := earlier[old : edit.old.start]:
                slots += [carried + same[0], *same[1:]]
                carried = ()
            old = edit.old.stop
            if action is None or action not in actions:
                slots += [(block,) for block in blocks[edit.new.start : edit.new.stop]]
                continue
            kept = earlier[edit.old.start : edit.old.stop]
            if action.fix == Fix.MOVE_VOLATILE:
                kept = _shrunk(kept, stable_tokens)
            if len(kept) == len(edit.new):
                slots += kept
            elif edit.new:
                slots += [()] * (len(edit.new) - 1) + [tuple(chain.from_iterable(kept))]
            elif slots and edit.new.start == call.prompt.section_start(edit.section + 1):
                slots[-1] += tuple(chain.from_iterable(kept))
            else:
                carried += tuple(chain.from_iterable(kept))
        if same := earlier[old:]:
            slots += [carried + same[0], *same[1:]]
        return slots

    def _repairs_of(self, call: Call) -> list[Repair]:
        if call not in self._repairs:
            self._repairs[call] = self._find_repairs(call) if call.baseline else []
        return self._repairs[call]

    def _find_repairs(self, call: Call) -> list[Repair]:
        assert call.baseline is not None and call.verdict.overlap is not None
        prompt, earlier, verdict, overlap = call.prompt, call.baseline.prompt, call.verdict, call.verdict.overlap
        last_held = max((index for index, held in overlap.held.items() if held), default=-1)
        repairs: list[Repair] = []
        for edit in edits(prompt, earlier):
            if edit.section != Section.TOOLS and (Cause.CHANGED not in verdict.causes or edit.new.start > last_held):
                repairs.append(Repair(edit, None, 0))
                continue
            # The last edit also holds the new turn, which no fix replaces.
            rest = None
            if edit.new.stop > last_held + 1 and edit.section == Section.MESSAGES and not edit.moved:
                paired = edit.old[: last_held + 1 - edit.new.start]
                rest = Edit(range(last_held + 1, edit.new.stop), range(paired.stop, edit.old.stop), edit.section)
                edit = Edit(range(edit.new.start, last_held + 1), paired, edit.section)
            if len(repairs) >= _MOST_EDITS_NAMED and repairs[-1].edit.section == edit.section:
                action = repairs[-1].action
            else:
                known = verdict.difference.naming if verdict.difference and not repairs else None
                action = _action(call, edit, known or name_edit(self._store, prompt, earlier, edit))
            stable = sum(overlap.held.get(index, 0) for index in edit.new)
            opening = overlap.intact - prompt.ends[overlap.common] if overlap.common in edit.new else 0
            repairs.append(Repair(edit, action, stable + opening))
            if rest:
                repairs.append(Repair(rest, None, 0))
        return repairs


def _looks_deliberate(action: Action, verdict: Verdict) -> bool:
    """For a change that happened once: a new release of the prompt, a user's edit or a compaction."""
    if action.fix not in (Fix.MOVE_VOLATILE, Fix.KEEP_HISTORY) or not verdict.difference or not verdict.baseline:
        return False
    change = verdict.difference.naming.change
    if action.fix == Fix.MOVE_VOLATILE:
        return change != Change.VOLATILE_VALUE
    return change == Change.EDITED or verdict.reading.tokens.input < _COMPACTED * verdict.baseline.reading.tokens.input


def _pin(verdict: Verdict) -> Action | None:
    setting = verdict.loss.setting
    if setting is None or not setting.certain or setting.name == IMAGES:
        return None
    # Sending one prompt to two models is a comparison, not a fault.
    return Action(Fix.PIN_SETTING, setting.path) if verdict.continues or setting.name != "model" else None


def _action(call: Call, edit: Edit, naming: Naming) -> Action | None:
    prompt, change = call.prompt, naming.change
    if naming.subject == DROPPED_THINKING:
        return None
    block = min(edit.new.start, len(prompt.blocks) - 1)
    place = general_place(prompt, block, change)
    if edit.section == Section.TOOLS and change != Change.VOLATILE_VALUE:
        return Action(Fix.STABLE_ORDER, prompt.path(0).partition("[")[0] if prompt.tools_end else "tools")
    in_history = edit.section == Section.MESSAGES and call.verdict.continues
    if change == Change.REORDERED or (change == Change.WHITESPACE and not in_history):
        return Action(Fix.STABLE_ORDER, place)
    if in_history and change != Change.VOLATILE_VALUE:
        return Action(Fix.KEEP_HISTORY, prompt.messages_key)
    return Action(Fix.MOVE_VOLATILE, place)


def _shrunk(slots: Slots, tokens: float) -> Slots:
    """The same blocks without their varying part."""
    share = tokens / max(sum(block.tokens for slot in slots for block in slot), 1)
    if share >= 1:
        return slots
    return [
        tuple(Block(b.digest, b.role, b.kind, (), int(b.tokens * share), b.ends_message) for b in slot)
        for slot in slots
    ]


def _rebuild(prompt: Prompt, slots: Slots) -> Prompt:
    """What a fix took out of the prefix is still sent, behind the last breakpoint, so the total never falls."""
    blocks = tuple(chain.from_iterable(slots))
    moved = list(accumulate(map(len, slots), initial=0))
    ends = running_tokens(blocks, moved[prompt.system_end], prompt.hidden_tokens)
    marks = {moved[mark.position]: mark._replace(position=moved[mark.position]) for mark in prompt.marks}
    return Prompt(
        blocks,
        tuple([block.digest for block in blocks]),
        ends,
        max(prompt.tokens, ends[-1] + prompt.tokens - prompt.ends[-1]),
        moved[prompt.tools_end],
        moved[prompt.system_end],
        tuple(mark for position, mark in marks.items() if position),
        prompt.settings,
        (),
        prompt.messages_key,
    )
