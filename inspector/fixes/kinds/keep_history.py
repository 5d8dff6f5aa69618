"""Earlier turns stay as they were first sent, and a transcript gets a block for each of them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median_high

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.caches.scheme import Call
from inspector.diagnosis.differences import SIGNED_URL
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.verdict import Spot
from inspector.families.clustering import KEEPS_CHANGING
from inspector.families.histories import InlineHistory
from inspector.families.sharing import LEAST_MOVE
from inspector.families.template import HISTORY
from inspector.fixes import edits
from inspector.fixes.carrying import sent_last
from inspector.fixes.case import Case
from inspector.fixes.edits import Blocks
from inspector.fixes.fix import Advice, Fix, Stage, marker_name
from inspector.fixes.kinds.move_volatile import moving_advice
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block
from inspector.prompts.quoting import Quoting
from inspector.text.changes import Change
from inspector.text.runs import own_spans

MOST_GROWTH = 2  # history that is kept is still trimmed once the prompt has doubled
_SIGN_ONCE = "Sign the URL once for the whole conversation and send that same URL every time, or send the file."
_STOP_EDITING = "Send earlier messages byte for byte as they were first sent, and put anything new at the end."


def propose(case: Case) -> Iterator[Fix]:
    patterns = case.open_patterns((Cause.CHANGED,), (Spot.WINDOW, Spot.HISTORY, Spot.GROWING_BLOCK))
    rewritten = [pattern for pattern in patterns if _is_rewritten_in_place(case, pattern)]
    patterns += case.open_patterns((Cause.NO_BREAKPOINT,), (Spot.GROWING_BLOCK,))
    if patterns:
        yield MoveOutOfHistory(case, patterns, rewritten[0]) if rewritten else KeepHistory(case, patterns)


class KeepHistory(Fix):
    stage = Stage.HISTORY
    _most_left_out: float = LEAST_MOVE  # tokens; a history that gained more has news, which freezing it would lose

    def __init__(self, case: Case, patterns: Sequence[Pattern]) -> None:
        super().__init__(case, patterns)
        self.name = "keep_history" if patterns[0].key.cause == Cause.CHANGED else "split_turns"
        self._troubled = {number for pattern in patterns for number in pattern.requests}
        sizes = [case.diagnosis[number].reading.call.prompt.tokens for number in self._troubled]
        self._most_tokens = MOST_GROWTH * median_high(sizes)
        self._summary_calls = _summary_calls(case, self._troubled)
        self.has_fees = bool(self._summary_calls)

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        family, histories, mended, result = self.case.family, dict[int, Blocks](), set[int](), []
        openings: dict[int, Blocks] = {}
        for call in calls:
            number, turn = call.request.number, family.turns.get(call.request.number)
            earlier = histories.get(turn.previous) if turn and not turn.compacted else None
            if transcript := family.transcripts.get(number):
                call, histories[number] = self._turn_by_turn(call, transcript, earlier)
            else:
                start = self._history_start(call)
                histories[number] = history = call.prompt.blocks[start:]
                openings[number] = call.prompt.blocks[call.prompt.system_end : start]
                if turn and earlier is not None and not openings[number]:  # here the opening counts as history
                    earlier = openings.get(turn.previous, ()) + earlier
                if turn and earlier is not None and (number in self._troubled or turn.previous in mended):
                    kept = earlier[: len(earlier) - turn.dropped] + history[len(history) - turn.added :]
                    whole = edits.freeze(call, start, len(call.prompt.blocks), kept)
                    more = whole.prompt.tokens - call.prompt.tokens
                    if more > -self._most_left_out and self._has_room(call, more, len(kept) > len(history)):
                        call, histories[number] = whole, kept
                        mended.add(number)
            result.append(call)
        return result

    def needless(self, calls: Sequence[Call]) -> set[int]:
        sent = {call.request.number: call.prompt.tokens for call in self.case.calls}
        kept = [call.request.number for call in calls if call.prompt.tokens > sent[call.request.number]]
        return {self._summary_calls[number] for number in kept if number in self._summary_calls}

    def fees(self, readings: Sequence[Reading]) -> float:
        """Only the calls of other families count here, since the replay has this one's."""
        needless = [self.case.diagnosis[number] for number in self.needless([one.call for one in readings])]
        return -sum([verdict.cost_usd or 0 for verdict in needless])

    def advice(self, quoting: Quoting) -> Advice:
        pattern = max(self.patterns, key=lambda one: (one.key.cause == Cause.CHANGED, one.lost_tokens))
        verdict, spots = self.case.example(pattern)[0], {one.key.site.spot for one in self.patterns}
        call, transcript = verdict.reading.call, self.case.family.transcripts.get(verdict.number)
        path = call.prompt.path(transcript.block) if transcript else call.prompt.messages_key
        size = f"~{round(self._most_tokens * verdict.reading.use.scale, -2):,.0f} tokens"
        told = {}
        if any(turn.summarised for number, turn in self.case.family.turns.items() if number in self._troubled):
            told["summarise less often"] = (
                f"Summarise less often. Keep the whole history until the prompt has {size}, and summarise it only then."
                + (" The saving includes the summary calls that are no longer made." if self._summary_calls else "")
            )
        elif transcript and transcript.is_newest_first:
            told[f"send {quoting.path(path)} oldest first"] = (
                f"{quoting.path(path)} has its newest lines first. Send them oldest first, and add new ones at the end."
            )
        elif Spot.WINDOW in spots:
            told["trim history rarely, in large steps"] = (
                f"Stop dropping the oldest turn on each request. Keep the whole history until the prompt has {size}, "
                "and then trim it in one step."
            )
        if Spot.HISTORY in spots and "summarise less often" not in told:
            if pattern.key.site.spot == Spot.HISTORY and self.case.named(pattern).naming.subject == SIGNED_URL:
                path = self.case.named(pattern).place.path
                told["keep the signed URL the same"] = _SIGN_ONCE
            else:
                told["send history as it was first sent"] = _STOP_EDITING
        if transcript and call.scheme.takes_breakpoints:
            told[f"send one block for each turn of {quoting.path(path)}"] = (
                f"Send the transcript in {quoting.path(path)} as one text block for each turn, and put "
                f"{marker_name(call, quoting)} on the newest turn. An entry can end only where a block does."
            )
        titles = list(told)[::-1] if pattern.key.site.spot == Spot.HISTORY and not transcript else list(told)
        return Advice(titles[0], path, " ".join(told.values()))

    def _history_start(self, call: Call) -> int:
        sent = self.case.diagnosis[call.request.number].reading.call.prompt
        opening_blocks = self.case.family.openings.get(call.request.number, sent.system_end) - sent.system_end
        return call.prompt.system_end + opening_blocks

    def _has_room(self, call: Call, more_tokens: int, has_more_turns: bool) -> bool:
        tokens = call.prompt.tokens
        return tokens + more_tokens <= (max(self._most_tokens, tokens) if has_more_turns else MOST_GROWTH * tokens)

    def _turn_by_turn(self, call: Call, transcript: InlineHistory, earlier: Blocks | None) -> tuple[Call, Blocks]:
        """The call with a block for each turn of its transcript, and those blocks."""
        layouts = self.case.layouts
        block = self.case.diagnosis[call.request.number].reading.call.prompt.blocks[transcript.block]
        pieces = layouts.pieces(block)
        at = next((at for at, piece in enumerate(pieces) if piece.stretch.filling is HISTORY), None)
        if at is None or block.digest not in call.prompt.digests:
            return call, ()
        older, newest = (
            (layouts.excerpt(block, [span], block.role),) if span[0] < span[1] else ()
            for span in (transcript.older, transcript.newest)
        )
        more = sum([one.tokens for one in earlier or ()]) - sum([one.tokens for one in older])
        has_slid = any(one.key.site.spot == Spot.WINDOW for one in self.patterns)
        turns = (earlier if earlier is not None and self._has_room(call, more, has_slid) else older) + newest
        front, rest = (
            (layouts.join(own, block.role, ends_message=False, is_trimmed=False),) if own else ()
            for own in (pieces[:at], pieces[at + 1 :])
        )
        *parts, last = front + turns + rest
        index = call.prompt.digests.index(block.digest)
        call = edits.split(call, index, (*parts, last.replace(ends_message=block.ends_message)))
        if call.scheme.takes_breakpoints:
            end = index + len(front) + len(turns)
            call = edits.mark(call, end, is_last=not call.scheme.looks_back_by_messages)
            if call.scheme.looks_back_by_messages:
                call = edits.mark(call, end - len(newest))
        return call, turns


class MoveOutOfHistory(KeepHistory):
    """For a message that holds the current state. What is new in it goes to the end, and the message stays."""

    _most_left_out = math.inf

    def __init__(self, case: Case, patterns: Sequence[Pattern], rewritten: Pattern) -> None:
        super().__init__(case, patterns)
        self.name, self._rewritten = "move_volatile", rewritten
        self._news: dict[int, Blocks] = {}
        firsts: dict[int, Block] = {}
        for verdict, blocker in case.blockers(rewritten):
            if (found := blocker.difference) and found.blocks and found.old_blocks and verdict.baseline:
                block = verdict.reading.call.prompt.blocks[found.blocks.start]
                old = case.diagnosis[verdict.baseline].reading.call.prompt.blocks[found.old_blocks.start]
                text, first = text_of(block), text_of(firsts.setdefault(verdict.conversation, old))
                if text and first and (spans := own_spans(case.family.index, [text, first])[text]):
                    self._news[verdict.number] = (
                        case.layouts.excerpt(block, spans, "user").replace(ends_message=True),
                    )

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        news = [self._news.get(call.request.number, ()) for call in calls]
        return sent_last(super().apply(calls), news, self.case.family.turns, self.case.keeps_what_is_added)

    def advice(self, quoting: Quoting) -> Advice:
        advice = moving_advice(self.case, self._rewritten, quoting)
        if any(one.key.site.spot == Spot.WINDOW for one in self.patterns):
            return advice._replace(change=f"{advice.change} {super().advice(quoting).change}")
        return advice


def _summary_calls(case: Case, numbers: set[int]) -> dict[int, int]:
    """By turn, the call of another family that quoted its history just before it was summarised."""
    diagnosis, index, found = case.diagnosis, case.family.index, {}
    for number in numbers:
        if (turn := case.family.turns.get(number)) and turn.summarised:
            old = [
                field.passage for block in diagnosis[turn.previous].reading.call.prompt.blocks for field in block.fields
            ]
            history = {index.source(one.origin).text for text in old for one in index.segments(text)[-1:]}
            for other in diagnosis.timeline[diagnosis[turn.previous].rank + 1 : diagnosis[number].rank]:
                texts = [field.passage for block in other.reading.call.prompt.blocks for field in block.fields]
                quoted = {index.source(one.origin).text for text in texts for one in index.segments(text)}
                if other.family != case.family.number and not history.isdisjoint(quoted):
                    found[number] = other.number
    return found


def _is_rewritten_in_place(case: Case, pattern: Pattern) -> bool:
    """Whether it is always the same text message that changes, with a value or turn after turn."""
    turns = [case.family.turns[number] for number in pattern.requests if number in case.family.turns]
    if pattern.key.site.spot != Spot.HISTORY or any(turn.in_one_block or turn.summarised for turn in turns):
        return False
    places: Counter[tuple[int, int]] = Counter()
    for verdict, blocker in case.blockers(pattern):
        prompt, found = verdict.reading.call.prompt, blocker.difference
        if found and found.blocks and found.old_blocks and text_of(prompt.blocks[found.blocks.start]):
            places[verdict.conversation, found.blocks.start - prompt.system_end] += 1
            earlier = case.diagnosis[verdict.baseline or verdict.number].reading.call.prompt
            if len(set(earlier.digests[earlier.system_end :]).difference(prompt.digests)) > KEEPS_CHANGING:
                return False  # the others change with it
    conversations = len({conversation for conversation, _ in places})
    if len(places) > conversations or 2 * places.total() <= len(pattern.requests):
        return False
    return max(places.values()) >= KEEPS_CHANGING or case.change(pattern) == Change.VOLATILE_VALUE
