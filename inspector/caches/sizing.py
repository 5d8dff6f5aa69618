"""Scales the stand-in's token counts to the provider's."""

from inspector.caches import margins
from inspector.caches.scheme import Call
from inspector.prompts.model import Accuracy, Block, Prompt, Request
from inspector.rules.model import Rules
from inspector.tokens.close_counter import CloseCounter

_SAMPLE_BYTES = 8000
_LEAST_TO_LEARN_FROM = 200


class Sizer:
    """Learns from earlier bills. `counter` is given only for a log that has none."""

    def __init__(self, counter: CloseCounter | None) -> None:
        self._counter = counter
        self._scales: dict[tuple[str, str], float] = {}

    def learn(self, request: Request, prompt: Prompt, billed_input: int) -> None:
        if prompt.tokens >= _LEAST_TO_LEARN_FROM and prompt.accuracy > Accuracy.BY_SIZE:
            self._scales[request.account, request.rules.model] = billed_input / prompt.tokens

    def scale(self, call: Call) -> float:
        """Provider tokens for each estimated token, from earlier bills.

        Its own is used if the prompt was not counted, or if it gives only a size and so tests no prediction.
        """
        request, prompt, rules = call.request, call.prompt, call.request.rules
        usage = request.reply.usage
        is_only_a_size = usage and call.complete and not (usage.reports_reads or usage.leaves_out_cache or usage.doubt)
        if usage and (prompt.accuracy == Accuracy.BY_SIZE or is_only_a_size):
            return usage.tokens.input / prompt.tokens or 1.0
        scale = self._scales.get((request.account, rules.model))
        if self._counter is None or not rules.ctok:
            return scale or 1.0
        if scale is None:
            scale = _counted_scale(self._counter, prompt.blocks, rules, _SAMPLE_BYTES) or 1.0
            self.learn(request, prompt, round(prompt.tokens * scale))
        for mark in call.marks:
            if margins.is_near(prompt.ends[mark.position] * scale, rules.minimum):
                return _counted_scale(self._counter, prompt.blocks[: mark.position], rules, sample=None) or scale
        return scale


def _counted_scale(counter: CloseCounter, blocks: tuple[Block, ...], rules: Rules, sample: int | None) -> float | None:
    """Counts the blocks' text with ctok: all of it, or evenly spaced pieces of about `sample` bytes in all."""
    pieces = [
        (piece, field.tokens / max(field.passage.tokens, 1))
        for block in blocks
        for field in block.fields
        if field.form != "summary"
        for piece in field.passage.leaves()
    ]
    text_tokens = sum(piece.tokens * weight for piece, weight in pieces)
    stride = max(sum(piece.size for piece, _ in pieces) // sample, 1) if sample else 1
    chosen = sorted(pieces, key=lambda item: item[0].size)[stride // 2 :: stride] or pieces[:1]
    counts = [counter.count(piece, rules.ctok) for piece, _ in chosen]
    estimated = sum(piece.tokens * weight for piece, weight in chosen)
    if None in counts or not estimated:
        return None
    total = sum(block.tokens for block in blocks)
    return (total - text_tokens + text_tokens * sum(filter(None, counts)) / estimated) / max(total, 1)
