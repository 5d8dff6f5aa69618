"""One request's record: where it stands in the log, its labels, its bill and its body."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import msgspec
from rich.cells import chop_cells
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Size

from inspector.analysis.result import Analysis
from inspector.basics.display import clock, visible
from inspector.basics.errors import InputError
from inspector.diagnosis.verdict import Verdict
from inspector.logs.exchange import Json
from inspector.logs.masking import masked_text
from inspector.prompts.model import Request
from inspector.tui.base_app import zone_of
from inspector.tui.dialogs import Dialog
from inspector.tui.rows import Rows
from inspector.wording import evidence

_NAME_WIDTH = 14


class Lines(Rows):
    def __init__(self, title: str) -> None:
        super().__init__(id="lines")
        self._title = title
        self._lines: Sequence[str] = ()
        self._wrapped: Sequence[str] = ()

    def show(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self.fit()

    def fit(self) -> None:
        width = max(self.text_width, 10)
        self._wrapped = [part for line in self._lines for part in chop_cells(visible(line), width) or [""]]
        self.virtual_size = Size(0, len(self._wrapped) + 1)
        self.redraw()

    def heading(self) -> Text:
        return Text(self._title)

    def draw(self, index: int) -> Text:
        return Text(self._wrapped[index] if index < len(self._wrapped) else "")

    def move(self, steps: int) -> None:
        self.reveal(self.scroll_offset.y + steps, above=0)


class RecordPage(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("c,y", "copy")]
    AUTO_FOCUS = "#lines"

    def __init__(self, analysis: Analysis, verdict: Verdict, body_of: Callable[[Request], Json | None]) -> None:
        super().__init__()
        self._analysis, self._verdict, self._body_of = analysis, verdict, body_of
        self._lines = Lines("c copies the body")
        self._body: Json | None = None

    def compose(self) -> ComposeResult:
        with self.box(f"Request #{self._verdict.number}").add_class("-large"):
            yield self._lines

    def on_mount(self) -> None:
        self._show("Reading the body from the log…")
        self.run_worker(self._read())

    def action_copy(self) -> None:
        if self._body is None:
            self.notify("There is no body to copy.")
            return
        self.app.copy_to_clipboard(_indented(_masked(self._body)))
        self.notify("Sent the body to the terminal's clipboard, with keys and passwords masked.")

    async def _read(self) -> None:
        request = self._verdict.request
        try:
            self._body = await asyncio.to_thread(self._body_of, request)
        except InputError:  # the file is gone
            self._body = None
        lacking = "The log has changed since it was read." if request.prompt else "The log holds no body for it."
        self._show(lacking if self._body is None else _indented(self._body))

    def _show(self, body: str) -> None:
        request, place = self._verdict.request, self._verdict.request.endpoint
        labels = {name: value for name, value in self._analysis.labels.of(self._verdict).items() if name != "file"}
        facts = {
            "file": f"{request.file}:{request.line}",
            "ids": ", ".join(request.ids),
            "start": clock(request.start, "%F %H:%M:%S %Z", zone_of(self)),
            "sent to": place.host + place.port + place.path,
            "status": str(request.status or ""),
            "usage": evidence.summary(self._verdict),
        }
        lines = [f"{name:<{_NAME_WIDTH}} {value}" for name, value in (*facts.items(), *labels.items()) if value]
        self._lines.show([*lines, "", *body.split("\n")])


def _indented(body: Json) -> str:
    return msgspec.json.format(msgspec.json.encode(body)).decode()


def _masked(value: Any, name: str = "") -> Any:
    """String by string, since in JSON text an escape such as \\n would hide where a key begins."""
    if isinstance(value, dict):
        return {masked_text(key): _masked(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, name) for item in value]
    if isinstance(value, str):
        named = f'{name}: "'  # a password is known only by its field's name
        return masked_text(named + value)[len(named) :]
    return value
