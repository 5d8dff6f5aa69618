"""What a comparison needs of a JSON report. A saved report and a fresh one are read the same way."""

from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from inspector.basics.errors import InputError
from inspector.comparing.first_release import migrated
from inspector.logs.exchange import SHAPE_ERRORS, Json
from inspector.reports.json_report import VERSION
from inspector.results.model import SourceLine, Summary, Variable


@dataclass(frozen=True)
class Seen:
    """A finding."""

    id: str
    kind: str
    cause: str
    path: str | None
    lost_tokens: int
    lost_usd: float | None
    change: str | None = None
    title: str = ""
    evidence: str = ""
    advice: str = ""
    source: tuple[SourceLine, ...] = ()
    varies: tuple[Variable, ...] = ()
    changes: tuple[str | None, ...] = ()  # for a finding of the first release, which may stand for several
    paths: tuple[str | None, ...] = ()  # likewise


@dataclass(frozen=True)
class SavedFamily:
    id: str


@dataclass(frozen=True)
class Planned:
    findings: tuple[str, ...]
    saves_usd: float | None
    hit_rate_after: float


@dataclass(frozen=True)
class Side:
    name: str
    summary: Summary
    findings: tuple[Seen, ...]
    plan: tuple[Planned, ...]
    families: tuple[SavedFamily, ...] | None = None  # the first release had none
    selection: str | None = None
    missing: tuple[str, ...] = ()

    @property
    def is_of_an_earlier_release(self) -> bool:
        """Whether an earlier release wrote it, which saw less and did not split the input into shares."""
        return self.summary.ceiling is None


_SIDE = TypeAdapter(Side)


def side_of(report: Json, name: str) -> Side:
    if report.get("version") != VERSION:
        raise InputError(f"{name}: this report is not of version {VERSION}; a newer prompt-diff may open it")
    try:
        return _SIDE.validate_python((report if "families" in report else migrated(report)) | {"name": name})
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{name}: this report is damaged at {place}; save it again") from None
    except SHAPE_ERRORS:
        raise InputError(f"{name}: this report is damaged; save it again") from None
