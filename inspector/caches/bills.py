"""Which of a request's usage speaks of its own prompt."""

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
    has_more = request.prompt is not None and usage.tokens.input > _MORE_THAN_THE_PROMPT * prompt.tokens * scale
    return (None, Doubt.PASSES) if has_more and request.uses_server_tools else (usage.tokens, None)
