"""Names that hold from one log to the next. They derive from constant text alone, since a value could be guessed."""

import re
from collections.abc import Sequence

from xxhash import xxh3_64_hexdigest

from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.patterns import PatternKey
from inspector.diagnosis.variables import Variable
from inspector.diagnosis.verdict import Spot
from inspector.families.family import Family
from inspector.families.sharing import Per
from inspector.prompts.compare import block_label
from inspector.text.changes import heading_in

_DIGITS = 6


def family_id(family: Family) -> str:
    prompt = family.calls[0].prompt
    tools = sorted(block_label(family.store, prompt.blocks[at]) for at in prompt.tools)
    return _digest(max(family.constant_lines, key=len, default=" ".join(tools) or family.calls[0].request.client))


def finding_id(diagnosis: Diagnosis, key: PatternKey, path: str | None, varies: Sequence[Variable]) -> str:
    """The family's id, and one for the cause and the kind of place."""
    family, (spot, name) = diagnosis.families[key.family - 1], key.site
    if spot in (Spot.SLOT, Spot.RELEASE):
        name = f"{re.split(r'[.[]', path or '')[0]} {family.template.slots[int(name)].name}"
        # A label such as "Queue position:" tells two slots apart. Other words in front depend on the log.
        name += next((one.label for one in varies if one.per == Per.REQUEST and heading_in(one.label)), "")
    return f"{family_id(family)}-{_digest(f'{key.cause} {spot} {name}')}"


def _digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())[:_DIGITS]
