"""What the panes tell the screen."""

from dataclasses import dataclass

from textual.message import Message

from inspector.diagnosis.verdict import Verdict
from inspector.fixes.findings import Finding
from inspector.tui.selection import Facet


@dataclass
class RequestChosen(Message):
    verdict: Verdict
    opens: bool = False  # its diff


@dataclass
class FindingChosen(Message):
    finding: Finding


@dataclass
class FacetChosen(Message):
    facet: Facet


@dataclass
class LabelChosen(Message):
    name: str
