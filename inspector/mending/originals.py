"""What the log holds of each request, kept in a private file that has no name, since an analysis keeps no bodies."""

from collections.abc import Hashable, Iterator
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from inspector.logs.exchange import Exchange, Json
from inspector.logs.values import dumps, parse
from inspector.prompts.builder import outline_of
from inspector.prompts.compare import block_label
from inspector.prompts.model import Block, Part, Prompt
from inspector.tokens.passages import PassageStore

_Extent = tuple[int, int]  # an offset and a size


class Original(NamedTuple):
    """The tools, the system prompt or a message, as it was read and as it was logged."""

    part: Part
    value: Any


def originals_of(prompt: Prompt, body: Json, url: str) -> Iterator[Original]:
    outline = outline_of(body, Exchange(body, url=url))
    head, messages = {root: value for root, value, _ in outline.head}, iter(outline.messages)
    return (Original(part, next(messages) if part.root is None else head[part.root]) for part in prompt.parts)


class Originals:
    def __init__(self, store: PassageStore) -> None:
        self._store, self._file = store, TemporaryFile()  # noqa: SIM115
        self._records: dict[int, _Extent] = {}
        self._holders: dict[Hashable, tuple[Part, _Extent]] = {}

    def close(self) -> None:
        self._file.close()

    def __contains__(self, number: int) -> bool:
        return number in self._records

    def keep(self, number: int, record: Json, prompt: Prompt | None) -> None:
        """Stores a record. If its prompt is given, other requests can borrow its blocks."""
        self._records[number] = self._write(record)
        if not prompt:
            return
        for part, value in originals_of(prompt, record["request"], record.get("url", "")):
            if new := [block for block in part.blocks if block.digest not in self._holders]:
                holder = part, self._write(value)
                for block in new:
                    self._holders[block.digest] = holder
                    if block.kind == "tool":
                        self._holders.setdefault(self.shape_of(block), holder)

    def record(self, number: int) -> Json:
        record: Json = self._read(self._records[number])
        return record

    def holder_of(self, key: Hashable) -> Original | None:
        """Where a block was first sent, by its digest; or a tool, by its shape."""
        found = self._holders.get(key)
        return Original(found[0], self._read(found[1])) if found else None

    def shape_of(self, tool: Block) -> Hashable:
        """A key that is the same for tools that differ only in their values."""
        return block_label(self._store, tool), *[field.path for field in tool.fields]

    def _write(self, value: Any) -> _Extent:
        return self._file.seek(0, 2), self._file.write(dumps(value))

    def _read(self, place: _Extent) -> Any:
        self._file.seek(place[0])
        return parse(self._file.read(place[1]))
