"""Spells blocks as JSON. One that the log holds is taken from there, and only new text is written anew."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from inspector.caches.scheme import Call
from inspector.logs.exchange import Json
from inspector.logs.paths import Steps, steps_of, value_at, with_value
from inspector.logs.values import unwrap
from inspector.mending.originals import Original, Originals
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block
from inspector.prompts.parts import MARKER_FIELDS
from inspector.tokens.passages import PassageStore

_INNER = ("content", "output")  # the lists in which a result can carry markers of its own


class Marked(NamedTuple):
    block: Block
    marker: Json | None


class Content:
    """Writes the blocks of one call back as JSON. `own` is what its logged body held."""

    def __init__(self, store: PassageStore, originals: Originals, own: Sequence[Original], call: Call) -> None:
        self._store, self._originals, self._spelling = store, originals, call.request.spelling
        self._own = {block.digest: one for one in own for block in one.part.blocks}
        self._sets_markers = call.scheme.takes_breakpoints
        self._is_rendered = bool(call.request.prompt and call.request.prompt.is_rendered)

    def holder_of(self, block: Block) -> Original | None:
        return self._own.get(block.digest) or self._originals.holder_of(block.digest)

    def was_a_message(self, digests: tuple[int, ...]) -> bool:
        """Whether these blocks made up one whole message in any request."""
        holder = self._own.get(digests[0]) or self._originals.holder_of(digests[0])
        return bool(holder and not holder.part.root and digests == tuple([one.digest for one in holder.part.blocks]))

    def field(self, root: str, blocks: Sequence[Marked], home: Original | None) -> Any:
        """The tools, the system prompt, or a prompt that is no list of messages."""
        if root == self._spelling.plain_root:
            texts = [self._store.text(one.block.fields[0].passage) for one in blocks]
            return "".join([text if text[-1].isspace() else f"{text}\n" for text in texts[:-1]]) + texts[-1]
        if home and isinstance(home.value, dict):
            return self.message("", blocks, home)
        found = [self._item(one.block) for one in blocks]
        if declared := [item for steps, item in found if len(steps) > 2]:
            groups = [{next(steps[1] for steps, _ in found if len(steps) > 2): declared}]
            return groups + [item for steps, item in found if len(steps) <= 2]
        return self._list([item for _, item in found], blocks, home, ())

    def message(self, role: str, blocks: Sequence[Marked], home: Original | None) -> Any:
        if home and not blocks:
            return home.value
        key, fields = self._spelling.content_field, dict[str | int, list[tuple[Any, Marked]]]()
        for one in blocks:
            steps, item = self._item(one.block)
            if steps or one.block.kind == "text":
                fields.setdefault(steps[0] if steps and isinstance(steps[0], str) else key, []).append((item, one))
            elif not self._is_rendered or one.block.kind != "thinking":  # that one is the template's own
                return self._with_inner_marker(self._bare(item), one)
        is_a_message = home and isinstance(home.value, dict) and "" not in home.part.paths[-1:]
        speaker = self._spelling.assistant if role == "assistant" else role
        message = self._bare(home.value) if home and is_a_message else {"role": speaker}
        if home and is_a_message:
            for name in {steps_of(path)[0] for path in home.part.paths if path}:
                if name == key or name in fields:
                    message[name] = None
                else:  # its blocks are gone; a value that was empty already is kept
                    old = message.pop(name)
                    message[name] = None if old else old
        for name, found in fields.items():
            items, marked = [item for item, _ in found], [one for _, one in found]
            is_a_list = name == key or isinstance(self._item(marked[0].block)[0][-1], int)
            message[name] = (
                self._list(items, marked, home if is_a_message else None, (name,)) if is_a_list else items[0]
            )
        return {name: value for name, value in message.items() if value is not None or name == key}

    def _list(self, items: list[Any], blocks: Sequence[Marked], home: Original | None, at: Steps) -> Any:
        """Items of the logged list that are no blocks, such as deferred tools, stay at its start or its end."""
        logged = value_at(home.value, at) if home else None
        takes_a_string = self._spelling.text_type or isinstance(logged, str)
        if (
            len(items) == 1
            and isinstance(items[0], str)
            and not blocks[0].marker
            and not isinstance(logged, list)
            and takes_a_string
        ):
            return items[0]
        written = [part for item, one in zip(items, blocks, strict=True) for part in self._marked(item, one)]
        if home is None or not isinstance(logged, list):
            return written
        read = [steps[len(at)] for steps in map(steps_of, home.part.paths) if steps[: len(at)] == at != steps]
        others = [(index, self._bare(item)) for index, item in enumerate(logged) if index not in read]
        first = min(map(int, read), default=0)
        return [
            *[item for index, item in others if item and index < first],
            *written,
            *[item for index, item in others if item and index >= first],
        ]

    def _marked(self, item: Any, one: Marked) -> list[Any]:
        item = self._spelling.text(item, one.block.role) if isinstance(item, str) else self._bare(item)
        if one.marker and self._spelling.marker_stands_alone:
            return [item, one.marker]
        return [item | (one.marker or {})]

    def _with_inner_marker(self, message: Json, one: Marked) -> Json:
        """A result that is a message of its own takes its marker on its last part."""
        key = next((key for key in _INNER if message.get(key)), None)
        if one.marker is None or key is None:
            return message | (one.marker or {})
        *parts, last = message[key] if isinstance(message[key], list) else [message[key]]
        return message | {key: [*parts, *self._marked(last, one)]}

    def _bare(self, item: Any) -> Any:
        """A copy without markers, where the call's breakpoints say which it has."""
        if not isinstance(item, dict):
            return item
        return {
            key: list(map(self._bare, value)) if key in _INNER and isinstance(value, list) else value
            for key, value in item.items()
            if key not in MARKER_FIELDS or not self._sets_markers
        }

    def _item(self, block: Block) -> tuple[Steps, Any]:
        """The path of a block in the part that held it, and its JSON value there."""
        if holder := self.holder_of(block):
            steps = steps_of(holder.part.paths[[one.digest for one in holder.part.blocks].index(block.digest)])
            return steps, value_at(holder.value, steps)
        if text := text_of(block):
            return (), self._store.text(text)
        shape = self._originals.shape_of(block)
        holder = self._originals.holder_of(shape)
        assert holder is not None, "only text and tools are edited"
        steps = steps_of(holder.part.paths[list(map(self._originals.shape_of, holder.part.blocks)).index(shape)])
        tool = value_at(holder.value, steps)
        for field in block.fields:
            value = self._store.text(field.passage)
            tool = with_value(tool, steps_of(field.path), value if field.form == "text" else unwrap(f"[{value}]")[0])
        return steps, tool
