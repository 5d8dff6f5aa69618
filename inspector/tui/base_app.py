"""What every application of the product has in common."""

from datetime import tzinfo
from functools import cached_property
from typing import Any, ClassVar, TypeVar, cast

from textual.app import App
from textual.binding import Binding, BindingType
from textual.theme import ThemeProvider
from textual.widget import Widget
from textual.worker import WorkerFailed

from inspector.basics.display import visible
from inspector.basics.setbacks import Setbacks
from inspector.tui.dialogs import Commands

Answer = TypeVar("Answer")


class _Untold(Exception):
    def __rich__(self) -> str:
        return ""


class ScreenSetbacks(Setbacks):
    """Tells of each part once. They are kept apart from the analysis's, since a report lacks nothing for them."""

    def __init__(self, app: App[Any]) -> None:
        super().__init__()
        self._app = app
        self.latest = ""

    def note(self, part: str, error: Exception) -> None:
        is_new = part not in self._sentences
        super().note(part, error)
        self.latest = visible(self._sentences[part])
        if is_new:
            self._app.notify(self.latest, severity="error", markup=False)


class BaseApp(App[Answer]):
    TITLE = "prompt-diff"
    CSS_PATH = "style.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "interrupt", "Quit", show=False, priority=True)]

    failure: Exception | None = None
    was_interrupted = False
    zone: tzinfo | None = None  # of the times on the screen; None is the machine's

    @cached_property
    def setbacks(self) -> ScreenSetbacks:
        return ScreenSetbacks(self)

    def action_interrupt(self) -> None:
        self.was_interrupted = True
        self.exit()

    def action_theme(self) -> None:
        self.theme = "textual-light" if self.current_theme.dark else "textual-dark"

    def action_command_palette(self) -> None:
        if self.use_command_palette and not isinstance(self.screen, Commands):
            self.push_screen(Commands(id="--command-palette"))

    def search_themes(self) -> None:
        self.push_screen(Commands(providers=[ThemeProvider], placeholder="Search for themes…"))

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print every local variable, which takes minutes and shows the prompts."""
        cause = error.error if isinstance(error, WorkerFailed) else error
        self.failure = self.failure or (cause if isinstance(cause, Exception) else error)
        super()._handle_exception(_Untold(cause))


def setbacks_of(widget: Widget) -> ScreenSetbacks:
    return cast(BaseApp[Any], widget.app).setbacks


def zone_of(widget: Widget) -> tzinfo | None:
    return widget.app.zone if isinstance(widget.app, BaseApp) else None
