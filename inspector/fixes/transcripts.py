"""Takes apart a block that holds a whole transcript."""

from copy import copy

from inspector.caches.scheme import Call
from inspector.fixes.case import Case
from inspector.fixes.editing import new_mark, shifted, with_blocks
from inspector.prompts.model import Block, Field
from inspector.prompts.parts import make_block

Blocks = tuple[Block, ...]


class Transcript:
    def __init__(self, case: Case, call: Call, index_as_sent: int) -> None:
        self._store, self._call = case.diagnosis.store, call
        # Other fixes have changed only what stands in front of it.
        as_sent = case.diagnosis[call.request.number].reading.call.prompt
        self._index = index_as_sent + len(call.prompt.blocks) - len(as_sent.blocks)
        self._block = call.prompt.blocks[self._index]

    def cut(self, start: int, end: int | None = None) -> Blocks:
        """These bytes as one block, or none if there are none."""
        field = self._block.fields[0]
        end = field.passage.size if end is None else end
        if start >= end:
            return ()
        passage = self._store.excerpt([(field.passage, start, end)])
        tokens = round(field.tokens * (end - start) / field.passage.size)
        return (make_block(self._block.role, "text", (Field("text", ".text", passage, tokens, "text"),)),)

    def replaced(self, earlier_turns: Blocks, newest_turn: Blocks, rest: Blocks) -> Call:
        """The call with these blocks in the transcript's place, and a breakpoint on the newest turn."""
        call, prompt, index = self._call, self._call.prompt, self._index
        *parts, last = *earlier_turns, *newest_turn, *rest
        last = copy(last)
        last.ends_message = self._block.ends_message
        marks = [
            shifted(mark, len(parts) * (mark.position > index))
            for mark in call.marks
            if mark.position != index + 1 or mark.automatic
        ]
        # Where the provider looks back only at the ends of messages, the previous turn needs a breakpoint too.
        ends = {len(earlier_turns + newest_turn), len(earlier_turns) * bool(call.scheme.only_explicit())} - {0}
        marks += [new_mark(call, index + 1).replace(position=index + count) for count in ends]
        blocks = (*prompt.blocks[prompt.tools_end : index], *parts, last, *prompt.blocks[index + 1 :])
        system_end = prompt.system_end + len(parts) * (index < prompt.system_end)
        return with_blocks(call, prompt.tools_end, blocks, prompt.tools_end, system_end, marks)
