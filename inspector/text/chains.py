"""The aligner. From one place at which two texts agree, it follows them both ways, across values that differ."""

from rapidfuzz.distance import Postfix, Prefix

from inspector.text.limits import LEAST_CHAIN, LEAST_COPY, LONGEST_VALUE

_PROBE = 16  # bytes that are looked for behind a difference
_SKIPS = (0, 16, 48, 96, 160, 240, LONGEST_VALUE)
_LINE_FEEDS_AS_SPACES = bytes.maketrans(b"\n", b" ")

CommonRun = tuple[int, int, int]  # where it starts in the new text and in the old one, and its size


def unwrapped(text: bytes) -> bytes:
    """A value of another length moves every line break behind it, if the text is wrapped."""
    return text.translate(_LINE_FEEDS_AS_SPACES)


def chain(new: bytes, old: bytes, at: int, old_at: int) -> list[CommonRun]:
    """The matches that follow each other through this place in both texts. Empty if they could be chance."""
    ahead = _onward(new[at:], old[old_at:])
    behind = _onward(new[:at][::-1], old[:old_at][::-1])
    back, size = behind.pop(0)[2], ahead.pop(0)[2]
    matches = [
        *[(at - start - length, old_at - old_start - length, length) for start, old_start, length in reversed(behind)],
        (at - back, old_at - back, back + size),
        *[(at + start, old_at + old_start, length) for start, old_start, length in ahead],
    ]
    # A short text cannot hold a whole chain, so there most of it has to match.
    if sum([match[2] for match in matches]) < min(LEAST_CHAIN, len(new) * 3 // 4):
        return []
    return [_whole_characters(new, *match) for match in matches]


def _onward(new: bytes, old: bytes) -> list[CommonRun]:
    """The first match is at the start of both, and may be empty."""
    matches = [(0, 0, Prefix.similarity(new, old))]
    while link := _next_link(new, old, *matches[-1]):
        matches.append(link)
    while len(matches) > 1 and matches[-1][2] < LEAST_COPY:
        matches.pop()
    return matches


def _next_link(new: bytes, old: bytes, start: int, old_start: int, size: int) -> CommonRun | None:
    at, old_at = start + size, old_start + size
    for skip in _SKIPS:
        probe = new[at + skip : at + skip + _PROBE]
        if len(probe) < _PROBE:
            break
        if (found := old.find(probe, old_at, old_at + LONGEST_VALUE + _PROBE)) >= 0:
            back = Postfix.similarity(new[at : at + skip], old[old_at:found])
            length = back + Prefix.similarity(new[at + skip :], old[found:])
            gap = max(skip, found - old_at) - back
            if 2 * length >= max(gap, LEAST_COPY):
                return at + skip - back, found - back, length
    return None


def _whole_characters(text: bytes, start: int, old_start: int, size: int) -> CommonRun:
    first, end = start, start + size
    while first < end and _continues_a_character(text[first]):
        first += 1
    while first < end < len(text) and _continues_a_character(text[end]):
        end -= 1
    return first, old_start + first - start, end - first


def _continues_a_character(byte: int) -> bool:
    return byte & 0xC0 == 0x80
