"""Names for families, and the label that tells a log's requests apart best."""

from collections.abc import Iterable

from inspector.basics.display import family_name, shorten, visible
from inspector.breakdown.labels import LabelIndex
from inspector.families.family import Family

_FEW_VALUES = 50
_LONGEST_OPENING = 40


def family_title(family: Family, labels: LabelIndex) -> str:
    """Its number and the label that fits it most closely, or else its client or the opening of its prompt."""
    first, *others = [call.request.labels for call in family.calls]
    fitting = [
        (labels.count(name)[value], value)
        for name, value in first.items()
        if len(labels.count(name)) > 1 and all(other.get(name) == value for other in others)
    ]
    count, value = min(fitting, default=(0, ""))
    if family.client:
        value = f"{family.client.name}'s subagents" if family.is_of_subagents else family.client.name
    elif not 0 < count < 2 * len(family.calls):
        value = f"“{shorten(family.first_line, _LONGEST_OPENING)}”" if family.first_line else ""
    return visible(f"{family_name(family.number)} {value or family.calls[0].request.rules.model}")


def telling_label(labels: LabelIndex, preferred: Iterable[str]) -> str:
    """The one with the most values, as long as they are few enough to read."""
    sizes = {name: len(values) for name, values in labels.counts.items() if 1 < len(values) <= _FEW_VALUES}
    logged = [name for name in sizes if name not in ("conversation", "file", "session")]
    candidates = [name for name in preferred if name in sizes] or logged or ["model"]
    return max(candidates, key=lambda name: sizes.get(name, 0))
