"""What the panes tell the app."""

from dataclasses import dataclass

from textual.message import Message

from inspector.diagnosis.findings import Finding
from inspector.diagnosis.verdict import Verdict


@dataclass
class RequestChosen(Message):
    verdict: Verdict


@dataclass
class FindingChosen(Message):
    finding: Finding
