"""Writes an edited prompt into the body that it was read from. What no edit touches stays as it was logged."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rapidfuzz.distance import LCSseq

from inspector.caches.scheme import Call
from inspector.logs.exchange import Json
from inspector.logs.paths import steps_of, with_value
from inspector.mending.content import Content, Marked
from inspector.mending.originals import Original, Originals, originals_of
from inspector.prompts.model import FOLDED, INHERITED_ROOTS, STORED, Part
from inspector.tokens.passages import PassageStore


@dataclass(slots=True)
class _Group:
    """Blocks that go out together: the tools, the system prompt or one message."""

    blocks: list[Marked]
    home: Original | None = None  # what it stands in the place of

    @property
    def role(self) -> str:
        return self.blocks[0].block.role if self.blocks else ""

    @property
    def digests(self) -> tuple[int, ...]:
        return tuple([one.block.digest for one in self.blocks])


def mended_body(store: PassageStore, originals: Originals, record: Json, sent: Call, call: Call) -> Json:
    body: Json = record["request"]
    if (sent.prompt.digests, sent.marks, sent.request.continues) == (
        call.prompt.digests,
        call.marks,
        call.request.continues,
    ):
        return body
    assert sent.request.prompt is not None
    own = list(originals_of(sent.request.prompt, body, record.get("url", "")))
    markers, fields = call.scheme.spelled(call, sent)
    content = Content(store, originals, own, call)
    groups = _placed(_groups(_own_blocks(sent, call, markers), own), own, content)
    for path, value in (_fields(groups, own, content, call) | fields).items():
        body = with_value(body, steps_of(path), value)
    return body


def _own_blocks(sent: Call, call: Call, markers: dict[int, Json]) -> Iterator[Marked]:
    """The blocks that the call has to send, which leaves out those that the server keeps."""
    stored = [part for part in sent.prompt.parts if part.root in INHERITED_ROOTS and call.request.continues]
    inherited = Counter([block.digest for part in stored for block in part.blocks])
    for position, block in enumerate(call.prompt.blocks, 1):
        if inherited[block.digest]:
            inherited[block.digest] -= 1
        elif block.kind not in (FOLDED, STORED):
            yield Marked(block, markers.get(position))


def _groups(blocks: Iterator[Marked], own: Sequence[Original]) -> list[_Group]:
    systems = [one.part.root for one in own if _role_of(one.part) == "system"]
    in_one_piece = ("tools", "system") if len(systems) == 1 and systems[0] else ("tools",)
    groups: list[_Group] = []
    for one in blocks:
        role = one.block.role
        if (
            groups
            and groups[-1].role == role
            and (role in in_one_piece or not groups[-1].blocks[-1].block.ends_message)
        ):
            groups[-1].blocks.append(one)
        else:
            groups.append(_Group([one]))
    return groups


def _placed(groups: list[_Group], own: Sequence[Original], content: Content) -> Iterator[_Group]:
    """Each group gets the equal part as its home, or else the next one of its role between two equal ones."""
    sent = [hash(tuple([block.digest for block in one.part.blocks])) for one in own]
    equal = LCSseq.editops(sent, [hash(group.digests) for group in groups]).as_matching_blocks()
    old = new = 0
    for match in equal:
        waiting = list(own[old : match.a])
        for group in groups[new : match.b]:
            roles = [_role_of(one.part) for one in waiting]
            if group.role in roles and not content.was_a_message(group.digests):
                *passed, group.home = [waiting.pop(0) for _ in range(roles.index(group.role) + 1)]
                yield from _without_blocks(passed)
            yield group
        yield from _without_blocks(waiting)
        old, new = match.a + match.size, match.b + match.size
        for group, group.home in zip(groups[match.b : new], own[match.a : old], strict=True):
            yield group


def _without_blocks(originals: Sequence[Original]) -> Iterator[_Group]:
    """Such as an empty message, which no edit can have meant."""
    return (_Group([], one) for one in originals if not one.part.blocks)


def _fields(groups: Iterator[_Group], own: Sequence[Original], content: Content, call: Call) -> Json:
    """The prompt's fields of the body, by path."""
    key = call.prompt.messages_key
    fields: Json = {one.part.root: None for one in own if one.part.root}
    messages: list[Any] = []
    joined = _joined(groups, content, call)
    for group in joined:
        home = group.home or content.holder_of(group.blocks[0].block)
        root = home.part.root if home else None
        if group.role == "tools" and root is None:
            root = "tools"
        if root == call.request.spelling.plain_root and any(one.marker for one in group.blocks):
            messages.append(content.message("developer", group.blocks, home=None))
        elif root is None or (root == key and len(joined) > 1 + len(fields.keys() - {key})):
            messages.append(content.message(group.role, group.blocks, None if root else home))
        else:
            fields[root] = content.field(root, group.blocks, home)
    return fields | ({key: messages} if messages else {})


def _joined(groups: Iterator[_Group], content: Content, call: Call) -> list[_Group]:
    """New text joins the user's message in front of it, since some APIs and templates refuse two in a row."""
    joined: list[_Group] = []
    for group in groups:
        is_new = group.home is None and group.role == "user" and not content.was_a_message(group.digests)
        is_one_text = call.prompt.messages_key == call.request.spelling.plain_root
        follows_one = bool(joined) and joined[-1].role == "user" and not call.scheme.looks_back_by_messages
        if follows_one and (is_new or is_one_text):
            joined[-1].blocks += group.blocks
        else:
            joined.append(group)
    return joined


def _role_of(part: Part) -> str:
    return part.blocks[0].role if part.blocks else ""
