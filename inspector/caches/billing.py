"""Places billed reads and writes in a prompt, so that the bill corrects the replayed cache."""

from bisect import bisect_right

from inspector.caches.entries import NEAR_MINIMUM, Entry, Found
from inspector.logs.exchange import Doubt, Tokens
from inspector.prompts.model import Mark, Prompt, Request

_SAME_SIZE = 8  # tokens by which two bills for one prefix can differ
_ESTIMATE_ERROR = 0.35
_TOOL_PREAMBLE = 350  # tokens that a provider adds for tools, in a place that varies by model
_MORE_THAN_THE_PROMPT = 1.5


def usable_bill(request: Request, prompt: Prompt, scale: float) -> tuple[Tokens | None, Doubt | None]:
    """The usage of this prompt alone, if the log has it."""
    usage = request.reply.usage
    if usage is None or not usage.reports_reads:
        return None, None
    if usage.doubt:
        return usage.first_pass, usage.doubt
    total, read, write, long_write = usage.tokens
    if total <= _MORE_THAN_THE_PROMPT * prompt.tokens * scale:
        return usage.tokens, None
    if request.uses_server_tools:
        return None, Doubt.PASSES
    plain = total - read - write
    if prompt.marks and 0 < read + write <= plain and request.rules.scheme == "markers":
        # A logger's own total: what it leaves after the cached tokens fits behind the last breakpoint.
        tail = (prompt.tokens - prompt.ends[prompt.marks[-1].position]) * scale
        if plain - read - write <= 2 * tail + _TOOL_PREAMBLE < plain:
            return Tokens(plain, read, write, long_write), Doubt.INCLUSIVE
    return usage.tokens, None


def locate_read(
    prompt: Prompt, keys: list[int], entries: dict[int, Entry], hit: Found | None, billed: Tokens
) -> tuple[int, float]:
    """The position and the reach at which a billed read ends."""
    read, scale = billed.read, billed.input / prompt.tokens
    if not read:
        return 0, 0
    if hit and hit.entry.exact and abs(hit.entry.size - read) <= _SAME_SIZE:
        return hit.position, hit.reach
    guesses = {mark.position: prompt.ends[mark.position] * scale for mark in prompt.marks}
    for position in range(len(keys) - 1, 0, -1):
        if (entry := entries.get(keys[position])) is None:
            continue
        if entry.exact and abs(entry.size - read) <= _SAME_SIZE:
            return position, prompt.ends[position]
        if entry.exact:
            guesses.pop(position, None)
        else:
            guesses[position] = prompt.ends[position] * scale
    if guesses:
        position = min(guesses, key=lambda place: abs(guesses[place] - read))
        # An estimate is pinned at both ends of the prompt, and is furthest off in the middle.
        leeway = _ESTIMATE_ERROR * min(max(read, guesses[position]), billed.input - min(read, guesses[position]))
        if abs(guesses[position] - read) <= leeway + (_TOOL_PREAMBLE if prompt.tools_end else _SAME_SIZE):
            return position, prompt.ends[position]
    reach = read / scale
    if hit and hit.entry.exact:
        reach = _reach_beside(prompt, hit, billed)
    return bisect_right(prompt.ends, reach) - 1, reach


def _reach_beside(prompt: Prompt, known: Found, billed: Tokens) -> float:
    """Places a read relative to an entry whose size was billed."""
    size = known.entry.size
    if billed.read <= size or billed.input <= size:
        return min(known.reach * billed.read / size, known.reach)
    return known.reach + (prompt.tokens - known.reach) * (billed.read - size) / (billed.input - size)


def written_marks(prompt: Prompt, reach: float, billed: Tokens, minimum: int) -> list[tuple[Mark, float, bool]]:
    """The breakpoints past the read that the bill shows as written, each with its size and whether that is exact."""
    marks = [mark for mark in prompt.marks if prompt.ends[mark.position] > reach] if billed.write else []
    cached, scale = billed.read + billed.write, billed.input / prompt.tokens
    # Far more was billed at full price than follows the last breakpoint: the write stopped earlier.
    while (
        len(marks) > 1 and billed.input - cached > 2 * (prompt.tokens - prompt.ends[marks[-1].position]) * scale + 300
    ):
        marks.pop()
    written = []
    last_long = next((mark for mark in reversed(marks) if mark.ttl.long), None)
    for mark in marks:
        share = (prompt.ends[mark.position] - reach) / (prompt.ends[marks[-1].position] - reach)
        if mark is marks[-1]:
            written.append((mark, float(cached), True))
        elif mark is last_long and billed.long_write:
            written.append((mark, billed.read + billed.long_write, True))
        elif billed.read + billed.write * share >= minimum * (1 - NEAR_MINIMUM):
            written.append((mark, billed.read + billed.write * share, False))
    return written
