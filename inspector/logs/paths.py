"""Reads and sets a value in JSON by a path such as `messages[2].content`."""

import re
from functools import lru_cache
from typing import Any

from inspector.logs.values import unwrap

Steps = tuple[str | int, ...]
_STEP = re.compile(r'\[(\d+)\]|\[("(?:[^"\\]|\\.)*")\]|([^.[]+)')


@lru_cache(maxsize=4096)
def steps_of(path: str) -> Steps:
    return tuple(
        int(index) if index else name or unwrap(f"[{quoted}]")[0] for index, quoted, name in _STEP.findall(path)
    )


def value_at(holder: Any, steps: Steps) -> Any:
    """None where the path leads nowhere."""
    for step in steps:
        holder = holder.get(step) if isinstance(holder, dict) else holder[step] if isinstance(step, int) else None
    return holder


def with_value(holder: Any, steps: Steps, value: Any) -> Any:
    """A copy. None leaves the field out, and with it an object that held nothing else."""
    if not steps:
        return value
    step = steps[0]
    if isinstance(step, int):
        return [*holder[:step], with_value(holder[step], steps[1:], value), *holder[step + 1 :]]
    fields = dict(holder) if isinstance(holder, dict) else {}
    fields[step] = with_value(fields.get(step), steps[1:], value)
    if fields[step] is None:
        del fields[step]
    return fields or None
