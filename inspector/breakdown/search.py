"""Finds the requests whose prompts, labels or ids hold a text, reading each distinct stretch of text once."""

from collections.abc import Iterable, Sequence

from inspector.diagnosis.verdict import Verdict
from inspector.prompts.model import Part, Request
from inspector.tokens.passages import Passage, PassageStore


def request_named(verdicts: Sequence[Verdict], name: str) -> Verdict | None:
    """Finds a request by its number or one of its ids. `verdicts` are those of the whole log, in its order."""
    digits = (name := name.strip()).removeprefix("#").replace(",", "")
    if digits.isdecimal() and len(digits) < 12 and 0 < int(digits) <= len(verdicts):
        return verdicts[int(digits) - 1]
    return next((verdict for verdict in verdicts if name in verdict.request.ids), None)


class TextSearch:
    """Ignores case."""

    def __init__(self, store: PassageStore, text: str) -> None:
        self._store = store
        self._wanted = text.casefold()
        self._parts: dict[Part, bool] = {}
        self._pairs: dict[tuple[Passage, ...], bool] = {}

    def matching(self, verdicts: Iterable[Verdict]) -> set[int]:
        return {
            verdict.number
            for verdict in verdicts
            if self._beside_the_prompt(verdict.request)
            or (verdict.reading.prompt and any(map(self._in_part, verdict.reading.prompt.parts)))
        }

    def _beside_the_prompt(self, request: Request) -> bool:
        labels = [f"{name}={value}" for name, value in request.labels.items()]
        return self._wanted in "\n".join([*labels, *request.ids]).casefold()

    def _in_part(self, part: Part) -> bool:
        if part not in self._parts:
            self._parts[part] = any(self._in_text(field.passage) for block in part.blocks for field in block.fields)
        return self._parts[part]

    def _in_text(self, passage: Passage) -> bool:
        pieces = passage.leaves()
        # Two pieces at a time, for text that lies across a cut.
        for index in range(max(len(pieces) - 1, 1)):
            pair = pieces[index : index + 2]
            if pair not in self._pairs:
                self._pairs[pair] = self._wanted in "".join(map(self._store.text, pair)).casefold()
            if self._pairs[pair]:
                return True
        return False
