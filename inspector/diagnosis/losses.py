"""How many tokens a request lost against its baseline."""

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.diagnosis.causes import Blame
from inspector.diagnosis.overlap import Overlap
from inspector.diagnosis.verdict import ESTIMATE_ERROR, LEAST_LOSS, NO_LOSS, Loss, Verdict
from inspector.logs.exchange import Doubt
from inspector.prompts.model import Prompt

_FULL_HIT = 0.98  # of the baseline's billed input
_LEAST_AGENT_OVERLAP = 500  # tokens, for models whose minimum is lower


def assess(reading: Reading, baseline: Verdict, overlap: Overlap) -> Loss:
    prompt, earlier, tokens = reading.prompt, baseline.reading.prompt, reading.tokens
    if prompt is None or earlier is None or (overlap.intact <= reading.reach and not overlap.held):
        return NO_LOSS
    if not _can_be_judged(reading):
        return NO_LOSS
    displaced = _displaced(reading, prompt, earlier, overlap)
    lost = round(min(_unread_prefix(reading, baseline.reading, overlap) + displaced, tokens.input - tokens.read))
    # Where the end of the read could only be estimated, the two bills outrank the estimates.
    placed = reading.source is not None and reading.source.exact and reading.request.rules.has_breakpoints
    if reading.measured and baseline.reading.measured and tokens.read and not placed:
        held = baseline.reading.tokens.input
        lost = 0 if tokens.read >= _FULL_HIT * held else min(lost, held - tokens.read)
    if lost < LEAST_LOSS or (not tokens.read and lost < reading.request.rules.minimum):
        return NO_LOSS
    if overlap.common < prompt.system_end and _is_another_agent(reading, prompt, earlier, overlap):
        return Loss({}, another_agent=True)
    return Blame(reading, prompt, baseline, earlier, overlap).share_out(lost, changed=bool(displaced))


def assess_usage_alone(reading: Reading, baseline: Verdict) -> Loss:
    """Without prompts, a conversation should read what its previous call left in the cache."""
    rules, tokens, before = reading.request.rules, reading.tokens, baseline.reading.tokens
    usage = reading.request.reply.usage
    if usage is None or not usage.reports_reads or reading.doubt or baseline.reading.doubt:
        return NO_LOSS
    held = before.read + before.write if rules.has_breakpoints else before.input
    lost = min(held, tokens.input) - tokens.read
    if lost < max(LEAST_LOSS, rules.slack + 1) or lost + tokens.read < rules.minimum:
        return NO_LOSS
    start, previous = reading.request.start, baseline.request.start
    expired = start is not None and previous is not None and start - previous > seconds_held(baseline)
    return Loss({Cause.EXPIRED if expired else Cause.UNEXPLAINED: lost})


def seconds_held(verdict: Verdict) -> float:
    """The TTL of the longest entry that a request left."""
    prompt, rules = verdict.reading.prompt, verdict.request.rules
    if prompt and prompt.marks:
        return prompt.marks[-1].ttl.seconds
    writer: Verdict | None = verdict
    for _ in range(20):  # a call that only read shows no TTL, so ask the ones before it
        if writer and not writer.reading.tokens.write:
            writer = writer.baseline
    tokens = (writer or verdict).reading.tokens
    return (rules.ttls[-1] if tokens.long_write and tokens.long_write == tokens.write else rules.ttl()).seconds


def _can_be_judged(reading: Reading) -> bool:
    request = reading.request
    if request.rules.scheme == "none" or request.stores_for or not reading.complete:
        return False
    if request.continues and request.continues.path == "cachedContent":
        return False
    usage = request.reply.usage
    # Later passes read what the first one wrote, which hides what the first one read.
    hidden = reading.doubt == Doubt.PASSES and usage and usage.tokens.read and not usage.first_pass
    return not hidden and reading.doubt != Doubt.IMPOSSIBLE


def _unread_prefix(reading: Reading, earlier: Reading, overlap: Overlap) -> float:
    rules, tokens = reading.request.rules, reading.tokens
    unread = max(overlap.intact - reading.reach, 0) * reading.scale
    if unread < LEAST_LOSS or reading.first_sighting:
        return 0
    whole = earlier.prompt is not None and overlap.common == len(earlier.prompt.blocks)
    exact = whole and reading.measured and earlier.measured and rules is earlier.request.rules
    if exact:
        unread = max(earlier.tokens.input - tokens.read, 0)
    if rules.has_breakpoints:
        return unread
    intact = tokens.read + unread
    error = 0 if exact or not reading.measured else ESTIMATE_ERROR * max(min(intact, tokens.input - intact), 0)
    if not tokens.read:
        return unread if not reading.measured or unread - error >= rules.minimum or overlap.held else 0
    explained = reading.blocked is not None and unread > rules.step
    return unread if explained or unread > max(rules.slack, rules.step) + error else 0


def _displaced(reading: Reading, prompt: Prompt, earlier: Prompt, overlap: Overlap) -> float:
    """Tokens that were the same but stood behind a difference."""
    if not overlap.held:
        return 0
    end = _start_of_trailer(prompt, earlier, overlap)
    ends, reach = prompt.ends, reading.reach
    displaced = sum(
        [
            min(held, ends[index + 1] - reach)
            for index, held in overlap.held.items()
            if index < end and ends[index + 1] > reach
        ]
    )
    displaced *= reading.scale
    return displaced if displaced >= LEAST_LOSS else 0


def _start_of_trailer(prompt: Prompt, earlier: Prompt, overlap: Overlap) -> int:
    """Text that a growing conversation carries along at its end is meant to stay out of the cache."""

    def end_of_cached(side: Prompt) -> int:
        last = side.marks[-1].position if side.marks else 0
        return last - 1 if last == len(side.blocks) and side.marks[-1].automatic else last

    end = end_of_cached(prompt)
    grew = any(block.role == "assistant" for block in prompt.blocks[overlap.common : end])
    keeps_history = overlap.common >= end_of_cached(earlier) > earlier.system_end
    return end if grew and keeps_history else len(prompt.blocks)


def _is_another_agent(reading: Reading, prompt: Prompt, earlier: Prompt, overlap: Overlap) -> bool:
    """It has its own system prompt and history, and little but tool definitions in common."""
    system = range(prompt.tools_end, prompt.system_end)
    shared_system = sum([held for index, held in overlap.held.items() if index in system])
    shared_system += max(overlap.intact - prompt.ends[prompt.tools_end], 0)
    own_system = prompt.ends[prompt.system_end] - prompt.ends[prompt.tools_end]
    if not own_system or shared_system >= own_system / 2:
        return False
    messages = {index: held for index, held in overlap.held.items() if index >= prompt.system_end}
    if any(
        held >= prompt.blocks[index].tokens and prompt.blocks[index].role == "assistant"
        for index, held in messages.items()
    ):
        return False
    if _continues_the_opening(prompt, earlier):
        return False
    has_own_cache = reading.reach >= prompt.ends[prompt.system_end]
    if has_own_cache or set(prompt.digests[: prompt.tools_end]) != set(earlier.digests[: earlier.tools_end]):
        return True
    return (shared_system + sum(messages.values())) * reading.scale < max(
        reading.request.rules.minimum, _LEAST_AGENT_OVERLAP
    )


def _continues_the_opening(prompt: Prompt, earlier: Prompt) -> bool:
    history = earlier.digests[earlier.system_end :]
    own = prompt.digests[prompt.system_end :]
    return bool(history) and len(own) > len(history) and own[: len(history)] == history
