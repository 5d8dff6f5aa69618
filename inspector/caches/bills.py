"""Which of a request's usage speaks of its own prompt."""

from inspector.caches import margins
from inspector.caches.scheme import Call
from inspector.logs.exchange import Doubt, Tokens

_MORE_THAN_THE_PROMPT = 1.5


def usable_bill(call: Call, scale: float) -> tuple[Tokens | None, Doubt | None]:
    request, prompt = call.request, call.prompt
    usage = request.reply.usage
    if usage is None or not usage.reports_reads:
        return None, None
    if usage.doubt:
        return usage.first_pass, usage.doubt
    total, read, write, long_write = usage.tokens
    if request.prompt is None or total <= _MORE_THAN_THE_PROMPT * prompt.tokens * scale:
        return usage.tokens, None
    if request.uses_server_tools:
        return None, Doubt.PASSES
    plain = total - read - write
    if call.marks and 0 < read + write <= plain and usage.leaves_out_cache and not request.continues:
        # A logger's own total: what it leaves after the cached tokens fits behind the last breakpoint.
        tail = margins.most_billed((prompt.tokens - prompt.ends[call.marks[-1].position]) * scale)
        if plain - read - write <= tail < plain:
            return Tokens(plain, read, write, long_write), Doubt.INCLUSIVE
    return usage.tokens, None
