"""Content that the provider keeps by id: earlier responses, threads, and Gemini's explicit caches."""

from itertools import chain

from xxhash import xxh3_64_intdigest

from inspector.caches.schemes.explicit import short_name
from inspector.prompts.builder import assemble
from inspector.prompts.model import FOLDED, STORED, Block, Field, Link, Part, Prompt, Request
from inspector.tokens.passages import PassageStore
from inspector.tokens.vocabulary import BYTES_PER_TOKEN

_MOST_INHERITED = 64  # blocks


class StoredContent:
    def __init__(self, store: PassageStore) -> None:
        self._store = store
        self._by_id: dict[tuple[str, str], tuple[Request, Prompt, bool]] = {}

    def keep(self, request: Request, prompt: Prompt, complete: bool) -> None:
        if request.reply.id:
            self._by_id[request.account, short_name(request.reply.id)] = (request, prompt, complete)

    def rebuild(self, request: Request, own: Prompt, link: Link) -> tuple[Prompt, bool]:
        """The prompt as the model saw it, and whether the log holds all of it."""
        found = self._by_id.get((request.account, short_name(link.id)))
        head = tuple(part for part in own.parts if part.root and part.blocks and part.blocks[0].role != "user")
        rest = own.parts[len(head) :]
        if found is None:
            inherited: tuple[Block, ...] = (self._stand_in("user", "stored content that is not in the log", link, 0),)
        else:
            parent, earlier, _ = found
            # OpenAI's instructions and tools are sent anew each time; the others' are kept unless sent again.
            resent = bool(head) or link.path == "previous_response_id"
            skipped = [part for part in earlier.parts if resent and part.root in ("tools", "system", "instructions")]
            inherited = earlier.blocks[sum(len(part.blocks) for part in skipped) :]
            history = earlier.blocks[earlier.system_end :]
            if earlier.is_folded or len(history) > _MOST_INHERITED:
                inherited = (*inherited[: len(inherited) - len(history)], self._folded(earlier))
            if link.is_history:
                output = (
                    parent.reply.usage.output if parent.reply.usage else parent.reply.output_bytes // BYTES_PER_TOKEN
                )
                inherited += (self._stand_in("assistant", f"the reply to #{parent.number}", link, output),)
        parts = (*head, *_split_by_section(link.path, inherited), *rest)
        start = sum(len(part.blocks) for part in head)
        markers = tuple(
            marker._replace(position=marker.position + len(inherited)) if marker.position > start else marker
            for marker in own.asked.markers
        )
        asked = own.asked._replace(markers=markers)
        blocks = tuple(chain.from_iterable(part.blocks for part in parts))
        return assemble(parts, blocks, asked, own.settings, request.rules, own.messages_key), bool(found and found[2])

    def _folded(self, earlier: Prompt) -> Block:
        """Stored history cannot change, and a long chain that repeated it in every prompt would grow as a square."""
        tokens = earlier.ends[-1] - earlier.ends[earlier.system_end] - earlier.hidden_tokens
        field = Field("text", "", self._store.add(b"[the history that the server keeps]"), tokens, "summary")
        return Block(earlier.folded_digest(), "user", FOLDED, (field,), tokens, ends_message=True)

    def _stand_in(self, role: str, label: str, link: Link, tokens: int) -> Block:
        field = Field("text", "", self._store.add(f"[{label}]".encode()), tokens, "summary")
        return Block(xxh3_64_intdigest(link.id.encode()), role, STORED, (field,), tokens, ends_message=True)


def _split_by_section(root: str, blocks: tuple[Block, ...]) -> list[Part]:
    parts = []
    for role in ("tools", "system"):
        count = next((index for index, block in enumerate(blocks) if block.role != role), len(blocks))
        if count:
            parts.append(Part(root, blocks[:count], ()))
            blocks = blocks[count:]
    return [*parts, Part(root, blocks, ())]
