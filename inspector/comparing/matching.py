"""Decides which findings of two sides are the same one."""

import re
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from inspector.comparing.first_release import loose_id
from inspector.comparing.side import Seen, Side
from inspector.text.changes import heading_in

_STEP = re.compile(r"[^.\[\]]+")
_MUCH = 2  # times the loss for each request


class FindingPair(NamedTuple):
    """A finding that is on one side only has None on the other."""

    old: Seen | None
    new: Seen | None


def matches(old: Side, new: Side) -> list[FindingPair]:
    partners: dict[str, Seen] = {}  # by the new finding's id
    is_loose = old.is_of_an_earlier_release or new.is_of_an_earlier_release
    for same in _ways_to_be_the_same(old, new):
        for later in new.findings:
            free = [one for one in old.findings if is_loose or one not in partners.values()]
            if later.id not in partners and (earlier := next((one for one in free if same(one, later)), None)):
                partners[later.id] = earlier
    pairs = [FindingPair(partners.get(later.id), later) for later in new.findings]
    pairs = [pair if _is_still_the_same(pair, old, new) else FindingPair(old=None, new=pair.new) for pair in pairs]
    lasting = {pair.old.id for pair in pairs if pair.old}
    if is_loose and old.families and new.families:  # several of its findings may now be one
        kept = [pair.new for pair in pairs if pair.old and pair.new]
        lasting |= {one.id for one in old.findings if any(_is_a_part_of(one, later) for later in kept)}
    return pairs + [FindingPair(one, new=None) for one in old.findings if one.id not in lasting]


def was_not_sent(finding: Seen, old: Side, new: Side) -> bool:
    """Whether the new side lacks the finding's family, and has no unknown one that could be it."""
    if old.families is None or new.families is None:
        return False
    return _family(finding) not in _families(new) and _families(new) <= _families(old)


def _ways_to_be_the_same(old: Side, new: Side) -> list[Callable[[Seen, Seen], bool]]:
    """The surest first."""
    if old.families is None or new.families is None:
        return [_loosely_the_same]
    gone, come = _families(old) - _families(new), _families(new) - _families(old)
    ways: list[Callable[[Seen, Seen], bool]] = [
        lambda earlier, later: earlier.id == later.id,
        lambda earlier, later: (_family(earlier), _place(earlier)) == (_family(later), _place(later)),
        # An edit of the prompt can give its family another id.
        lambda earlier, later: _place(earlier) == _place(later) and _family(earlier) in gone and _family(later) in come,
        # A finding is named after the first of the values that change together, and that one may have been mended.
        lambda earlier, later: _family(earlier) == _family(later) and bool(_labels(earlier) & _labels(later)),
    ]
    if old.is_of_an_earlier_release != new.is_of_an_earlier_release:
        ways.append(
            lambda earlier, later: (
                (_family(earlier) == _family(later) or _family(earlier) in gone or _family(later) in come)
                and _is_a_part_of(earlier, later)
            )
        )
    return ways


def was_paid_before(finding: Seen, old: Side, new: Side) -> bool:
    """While nothing could be read, the fee for an entry that nothing needs was paid too, and was no finding."""
    if finding.cause != "never_read" or (
        old.families and _family(finding) in _families(new) - _families(old) and _families(old) <= _families(new)
    ):
        return False
    before, after = (side.summary.write_tokens / max(side.summary.input_tokens, 1) for side in (old, new))
    return after < before


def _labels(finding: Seen) -> set[str]:
    """The labels of the values that change on each request. A redacted report has none."""
    return {one.label for one in finding.varies if one.per == "request" and heading_in(one.label)}


def _is_a_part_of(earlier: Seen, later: Seen) -> bool:
    """Across releases, which cut a prompt into slots differently. A value with a new label is still a new fault."""
    if earlier.cause != later.cause or (earlier.cause == "changed" and not _is_one_place(earlier.path, later.path)):
        return False
    return not (_labels(earlier) and _labels(later)) or bool(_labels(earlier) & _labels(later))


def _loosely_the_same(earlier: Seen, later: Seen) -> bool:
    causes = ["changed" if one.cause == "compacted" else one.cause for one in (earlier, later)]
    if loose_id(causes[0], earlier.path) != loose_id(causes[1], later.path):
        return False
    # Releases name some changes differently, so the same place is enough too.
    changes = set(earlier.changes or [earlier.change]).intersection(later.changes or [later.change])
    places = product(earlier.paths or [earlier.path], later.paths or [later.path])
    return later.kind != "fault" or bool(changes) or any(_is_one_place(*pair) for pair in places)


def _is_one_place(path: str | None, other: str | None) -> bool:
    """`[*]` stands for any index, and a path stands for all that lies inside it."""
    steps = (_STEP.findall(one or "") for one in (path, other))
    return all(step == theirs or "*" in (step, theirs) for step, theirs in zip(*steps, strict=False))


def _is_still_the_same(pair: FindingPair, old: Side, new: Side) -> bool:
    """A loss can cross the bar for a fault by a hair. It is new, or fixed, only if its size changed too."""
    earlier, later = pair
    if (
        earlier
        and later
        and _labels(earlier)
        and _labels(later) > _labels(earlier)
        and not old.is_of_an_earlier_release
    ):
        return False  # one more value changes with it
    if earlier is None or later is None or (earlier.kind == "fault") == (later.kind == "fault"):
        return True
    before, after = earlier.lost_tokens * new.summary.requests, later.lost_tokens * old.summary.requests
    return after <= _MUCH * before if later.kind == "fault" else before <= _MUCH * after


def _families(side: Side) -> set[str]:
    return {family.id for family in side.families or ()}


def family_in(finding_id: str) -> str:
    return finding_id.partition("-")[0]


def _family(finding: Seen) -> str:
    return family_in(finding.id)


def _place(finding: Seen) -> list[str]:
    return finding.id.split("-")[1:2]
