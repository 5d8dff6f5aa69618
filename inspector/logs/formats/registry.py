"""The formats that a source is tried against."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from inspector.logs.agents import AGENTS
from inspector.logs.formats import FORMAT_NAMES
from inspector.logs.formats.kinds import Database, EachRecord, Format, LinesInOrder, RecordsInOrder, WholeSource
from inspector.logs.sources import Source


class Formats(NamedTuple):
    of_records: list[EachRecord | RecordsInOrder]
    of_lines: list[LinesInOrder]
    of_sources: list[WholeSource]
    of_databases: list[Database]
    parts: list[Callable[[Source], bool]]


@cache
def formats(only: str | None) -> Formats:
    kinds = [kind for name in FORMAT_NAMES if only in (None, name) for kind in _format(name)]
    return Formats(
        [kind for kind in kinds if isinstance(kind, EachRecord | RecordsInOrder)],
        [kind for kind in kinds if isinstance(kind, LinesInOrder)],
        [kind for kind in kinds if isinstance(kind, WholeSource)],
        [kind for kind in kinds if isinstance(kind, Database)],
        [kind.is_a_part for kind in kinds if isinstance(kind, EachRecord | RecordsInOrder) and kind.is_a_part],
    )


def _format(name: str) -> Format:
    folder = "agents" if name in AGENTS else "formats"
    found: Format = import_module(f"inspector.logs.{folder}.{name.replace('-', '_')}").FORMAT
    return found
