"""What the panes tell the app."""

from dataclasses import dataclass

from textual.message import Message

from inspector.diagnosis.verdict import Verdict
from inspector.fixes.findings import Finding


@dataclass
class RequestChosen(Message):
    verdict: Verdict


@dataclass
class FindingChosen(Message):
    finding: Finding
